/** The door of the remotes' format. All of it runs on a thread of its own, so the server imports only types besides. */
export type { Catalog, Notes, RemoteCheckpoint } from './catalog.js';
export type { Entry, Head } from './entries.js';
export { RemoteThread } from './thread.js';
export type { Step } from './tree-builder.js';
export type { Listing, TreeId } from './trees.js';
