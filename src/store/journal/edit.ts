import type { ByteString } from '../../system/bytes.js';
import type { Attributes, ChunkAt, Epoch, Ino, Link, SessionNumber } from '../types.js';
import { type Mutation, writeMutation } from './records.js';

/** The door does not export these, so only the store can look into an edit. */
export const MUTATIONS = Symbol('mutations');
export const PAYLOAD = Symbol('payload');

export interface NewInode {
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  target: ByteString;
}

/** What one mutation does to an inode. */
export type Touch = { ino: Ino } & (
  | { kind: 'create'; link: Link; mode: number }
  | { kind: 'link' | 'unlink'; link: Link }
  | { kind: 'content' | 'attributes' }
);

/** A file that loses a name, or its bytes from an offset on. */
export type Displaced = { ino: Ino } & ({ by: 'unlink'; directory: Ino; name: ByteString } | { by: number });

function touchOf(mutation: Mutation): Touch {
  const ino = mutation[1];
  switch (mutation[0]) {
    case 'create':
      return { kind: 'create', ino, link: [mutation[2], mutation[3]], mode: mutation[4] };
    case 'link':
    case 'unlink':
      return { kind: mutation[0], ino, link: [mutation[2], mutation[3]] };
    case 'attributes':
    case 'xattr':
      return { kind: 'attributes', ino };
    default:
      return { kind: 'content', ino };
  }
}

/** Mutations of a live tree that are applied together, in order, or not at all. Its maker checks that they are valid. */
export class Edit {
  readonly [MUTATIONS]: Mutation[] = [];
  [PAYLOAD]: Buffer | undefined = undefined;

  get length(): number {
    return this[MUTATIONS].length;
  }

  get isEmpty(): boolean {
    return this[MUTATIONS].length === 0;
  }

  /** Calls `visit` with the inode that each mutation changes, but not with one that it creates. */
  forEachChanged(visit: (ino: Ino, losesName: boolean) => void): void {
    for (const mutation of this[MUTATIONS])
      if (mutation[0] !== 'create') visit(mutation[1], mutation[0] === 'unlink');
  }

  /** The file that it takes from a name, or cuts or overwrites from an offset on. Of a rename's two, it is the replaced one. */
  displaces(): Displaced | undefined {
    let unlink;
    for (const mutation of this[MUTATIONS]) {
      const ino = mutation[1];
      if (mutation[0] === 'resize' || (mutation[0] === 'write' && mutation[2] === 0))
        return { ino, by: mutation[2] };
      if (mutation[0] !== 'unlink') continue;
      unlink = mutation;
      if (!this[MUTATIONS].some((other) => other[0] === 'link' && other[1] === ino)) break;
    }
    return unlink && { ino: unlink[1], by: 'unlink', directory: unlink[2], name: unlink[3] };
  }

  touches(): Touch[] {
    return this[MUTATIONS].map(touchOf);
  }

  /** `ino` is the store's `nextIno`. With `NO_INO` as its directory, the inode starts in limbo. */
  create(ino: Ino, directory: Ino, name: ByteString, { mode, uid, gid, rdev, target }: NewInode): this {
    return this.#add(['create', ino, directory, name, mode, uid, gid, rdev, target]);
  }

  link(ino: Ino, directory: Ino, name: ByteString): this {
    return this.#add(['link', ino, directory, name]);
  }

  /** An inode that the edit leaves with no name goes to limbo. */
  unlink(ino: Ino, directory: Ino, name: ByteString): this {
    return this.#add(['unlink', ino, directory, name]);
  }

  setAttributes(ino: Ino, attributes: Attributes): this {
    return this.#add(['attributes', ino, attributes]);
  }

  /** Null removes it. */
  setXattr(ino: Ino, name: ByteString, value: Uint8Array | null): this {
    return this.#add(['xattr', ino, name, value]);
  }

  /** An edit has at most one write. `data` is not copied, and must stay as it is until the edit is applied. */
  write(ino: Ino, offset: number, data: Buffer): this {
    if (this[PAYLOAD]) throw new Error('an edit has at most one write');
    this[PAYLOAD] = data;
    return this.#add(writeMutation(ino, offset, data));
  }

  /** Fills holes of a file with chunks, which may still be on a remote. */
  putChunks(ino: Ino, chunks: readonly ChunkAt[]): this {
    return this.#add(['chunks', ino, chunks]);
  }

  /** In a graft, says who made the change that this edit has made to an inode. */
  addWriter(ino: Ino, session: SessionNumber): this {
    return this.#add(['writer', ino, session]);
  }

  resize(ino: Ino, size: number): this {
    return this.#add(['resize', ino, size]);
  }

  /** Makes `[start, end)` a hole. */
  punch(ino: Ino, start: number, end: number): this {
    return this.#add(['punch', ino, start, end]);
  }

  /**
   * Gives an inode the content and attributes that `source` has in another epoch, and makes it if need
   * be. Its names, and a directory's entries, stay as they are.
   */
  restore(ino: Ino, from: Epoch, source: Ino): this {
    return this.#add(['restore', ino, from, source]);
  }

  /** Gives an inode all the times that it has in another epoch, which says that it does not differ from that. */
  restoreTimes(ino: Ino, from: Epoch): this {
    return this.#add(['times', ino, from]);
  }

  /** Replaces a file's content with that of `source`, a file in limbo that was written from start to end. That then goes. */
  fill(ino: Ino, source: Ino): this {
    return this.#add(['fill', ino, source]).release(source);
  }

  /** Copies into limbo an inode that a rollback took away. */
  adopt(ino: Ino, from: Epoch): this {
    return this.#add(['adopt', ino, from]);
  }

  /** Drops an inode from limbo. */
  release(ino: Ino): this {
    return this.#add(['release', ino]);
  }

  #add(mutation: Mutation): this {
    this[MUTATIONS].push(mutation);
    return this;
  }
}
