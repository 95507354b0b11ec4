/** What operations answer. The SDK exports these as they are, so a field is never removed or changed. */
export type * from './changes.js';
export type * from './checkpoints.js';
export type * from './failure.js';
export type * from './files.js';
export type * from './handoff.js';
export type * from './maintenance.js';
export type * from './mounting.js';
export type * from './remotes.js';
export type * from './retention.js';
export type * from './rules.js';
export type * from './sessions.js';
export type * from './space.js';
export type * from './timeline.js';
export type * from './undo.js';
export type * from './verification.js';
export type * from './watch.js';
