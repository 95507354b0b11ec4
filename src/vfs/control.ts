import { isUtf8 } from 'node:buffer';
import { constants } from 'node:fs';
import {
  blankInode,
  type Checkpoint,
  type Ino,
  INO_LIMIT,
  ROOT,
  SLOT_LIMIT,
  type Time,
  type View,
} from '../store/index.js';
import { type ByteString, fromText, toBuffer } from '../system/bytes.js';
import { FsError } from '../system/errors.js';
import type { Live } from './live.js';
import type { Lister, NodeId, Stat } from './types.js';

export const CONTROL: NodeId = SLOT_LIMIT * INO_LIMIT + 1;
export const CHECKPOINTS: NodeId = CONTROL + 1;
/** This node and the next stand for a directory and a file that do not exist. */
export const PHANTOM: NodeId = CONTROL + 2;
export const CHECKPOINTS_NAME = 'checkpoints';
const SPARE_PREFIX = '.epochfs-gone-';
export const DIRECTORY_TYPE = constants.S_IFDIR >>> 12;
/** The offsets of `.` and `..` come first. */
const FIRST_OFFSET = 3;

export function isLive(node: NodeId): node is Ino {
  return node < INO_LIMIT;
}

export function isControl(node: NodeId): boolean {
  return node >= CONTROL;
}

export function inoOf(node: NodeId): Ino {
  return isLive(node) ? node : ((node % INO_LIMIT) as Ino);
}

/** The node that shows an inode below `checkpoints/`. */
export function nodeIn({ slot }: Checkpoint, ino: Ino): NodeId {
  return slot * INO_LIMIT + ino;
}

/** A name under which the helper that raises inotify events, and nobody else, finds an inode in any directory. */
export function spareName(ino: Ino): ByteString {
  return SPARE_PREFIX + ino;
}

export function inoOfSpareName(name: ByteString): Ino | undefined {
  return name.startsWith(SPARE_PREFIX) ? (Number(name.slice(SPARE_PREFIX.length)) as Ino) : undefined;
}

export function checkpointName(name: ByteString): string | undefined {
  return isUtf8(toBuffer(name)) ? toBuffer(name).toString() : undefined;
}

/** `.epochfs/` and `.epochfs/checkpoints/`. Node ids are computed, so they outlive the server. */
export class ControlDirectory {
  #revision = -1;
  #mtime: Time = [0, 0];

  constructor(private readonly live: Live) {}

  /** The checkpoint that a node below `checkpoints/` belongs to. */
  viewOf(node: NodeId): View {
    const checkpoint = this.live.store.checkpoints.inSlot(Math.floor(node / INO_LIMIT));
    if (!checkpoint) throw new FsError('ESTALE');
    return this.live.store.view(checkpoint.epoch);
  }

  /** Whoever may write to the workspace's root may take a checkpoint. A new mtime makes the kernel list
   * afresh, and a link count of 1 tells `find` that it is not known. */
  stat(node: NodeId): Stat {
    const { store, head } = this.live;
    const { revision } = store.checkpoints;
    if (this.#revision !== revision) [this.#revision, this.#mtime] = [revision, store.now()];
    const { mode, uid, gid } = head.inode(ROOT);
    const inode = blankInode(
      constants.S_IFDIR | (mode & (node === CONTROL ? 0o555 : 0o777)),
      uid,
      gid,
      this.#mtime,
    );
    return { node, inode, nlink: 1, generation: 0, cacheable: false };
  }

  child(node: NodeId, name: ByteString): NodeId | undefined {
    if (node === CONTROL) return name === CHECKPOINTS_NAME ? CHECKPOINTS : undefined;
    const checkpoint = this.live.store.checkpoints.namedOn(this.live.branch, checkpointName(name) ?? '');
    return checkpoint && this.#shows(checkpoint) ? nodeIn(checkpoint, ROOT) : undefined;
  }

  list(node: NodeId, after: number, lister: Lister): void {
    if (node === CONTROL) {
      if (after < FIRST_OFFSET) lister(CHECKPOINTS_NAME, CHECKPOINTS, DIRECTORY_TYPE, FIRST_OFFSET);
      return;
    }
    const rest = this.live.store.checkpoints
      .on(this.live.branch)
      .filter((checkpoint) => checkpoint.epoch + FIRST_OFFSET > after && this.#shows(checkpoint));
    for (const checkpoint of rest.sort((a, b) => a.epoch - b.epoch)) {
      if (
        !lister(
          fromText(checkpoint.name),
          nodeIn(checkpoint, ROOT),
          DIRECTORY_TYPE,
          checkpoint.epoch + FIRST_OFFSET,
        )
      )
        return;
    }
  }

  /** A fork's ancestors may hold what was deleted so that the fork would not have it. */
  #shows({ branch, epoch }: Checkpoint): boolean {
    const { id, fork } = this.live.branch;
    return branch === id || epoch === (fork?.start ?? fork?.base);
  }
}
