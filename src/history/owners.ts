/** A project's files belong to whoever has cloned it. The owner of the root stands for that user. */
import type { Owner } from '../store/index.js';

function exchanged(id: number, own: number): number {
  return id === own ? 0 : id === 0 ? own : id;
}

/** Exchanges the owner's ids with 0, which turns a machine's ids into a remote's, and back. No two become the same. */
export function exchangedWith(
  [ownUid, ownGid]: Owner,
  { uid, gid }: { uid: number; gid: number },
): { uid: number; gid: number } {
  return { uid: exchanged(uid, ownUid), gid: exchanged(gid, ownGid) };
}

export function ownerOf({ uid, gid }: { uid: number; gid: number }): Owner {
  return [uid, gid];
}
