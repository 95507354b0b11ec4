/** Loaded at the first use of a handoff, so that other commands do not pay for it. */
export { diffHandoffs } from './compare.js';
export { replay } from './replay.js';
export { restore } from './restore.js';
export { resume } from './resume.js';
export { save } from './save.js';
export { doNotPatterns, readHandoff } from './stored.js';
export { verify } from './verify.js';
