export { Job, killIfAlive, type Result } from './job.js';
export { isRoot, mountsUnder, projectRoot } from './paths.js';
export { mounted, Sandbox, scratch, type RunOptions, type Tree, type TreeDetail } from './sandbox.js';
export { openWorkspace } from './sdk.js';
export { sharedMount } from './shared.js';
export { asUser, DROP_INHERITED_MOUNTS, NOBODY, ordinaryUser } from './users.js';
