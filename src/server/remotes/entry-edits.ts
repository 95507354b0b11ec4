import { RESERVED_NAMES } from '../../api/names.js';
import { exchangedWith } from '../../history/owners.js';
import type { Entry } from '../../remote/index.js';
import {
  type ChunkId,
  Edit,
  type Ino,
  type Inode,
  type Link,
  type Owner,
  ROOT,
  type Store,
} from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { inChunks } from '../../system/tasks.js';

const [BATCH_MUTATIONS, CHUNKS_AT_ONCE] = [2000, 2000];

function malformed(what: string): EpochfsError {
  return new EpochfsError(
    'REMOTE_DAMAGED',
    `a checkpoint on the remote ${what}`,
    'take it off with `epochfs remote prune --delete`',
  );
}

/** Turns a remote's entries into edits, and refuses those that would make the store inconsistent. */
export class EntryEdits {
  edit = new Edit();
  readonly #lengths = new Map<ChunkId, number>();
  readonly #groups = new Map<string, [Ino, mode: number]>();

  /** `owner` is to own what the owner of the tree's root did. */
  constructor(
    private readonly store: Store,
    private readonly owner: Owner,
  ) {}

  get isFull(): boolean {
    return this.edit.length >= BATCH_MUTATIONS;
  }

  /** Gives the edit so far, and begins another. */
  take(): Edit {
    const { edit } = this;
    this.edit = new Edit();
    this.#lengths.clear();
    return edit;
  }

  checkName([directory, name]: Link): void {
    if (directory === ROOT && RESERVED_NAMES.includes(name))
      throw malformed(`has ${name}, a name that epochfs needs`);
  }

  /** The inode that stands for another name of the same file, if one has been noted. */
  twinOf({ group, mode }: Entry): Ino | undefined {
    const twin = this.#groups.get(group);
    if (twin && twin[1] !== mode) throw malformed('has a file whose names disagree');
    return twin?.[0];
  }

  note(ino: Ino, { group, mode }: Entry): void {
    if (group) this.#groups.set(group, [ino, mode]);
  }

  create(ino: Ino, [directory, name]: Link, entry: Entry): void {
    const [{ mode, rdev, target }, { uid, gid }] = [entry, exchangedWith(this.owner, entry)];
    this.edit.create(ino, directory, name, { mode, uid, gid, rdev, target });
  }

  setContent(ino: Ino, { size, content }: Entry, isRewrite: boolean): void {
    for (const [, length, id] of content) {
      if ((this.#lengths.get(id) ?? this.store.absent.lengthOf(id) ?? length) !== length)
        throw malformed('gives a chunk the wrong length');
      this.#lengths.set(id, length);
    }
    if (isRewrite) this.edit.resize(ino, 0);
    for (const chunks of inChunks(content, CHUNKS_AT_ONCE)) this.edit.putChunks(ino, chunks);
    const [offset = 0, length = 0] = content.at(-1) ?? [];
    if (offset + length < size) this.edit.resize(ino, size);
  }

  /** `inode` is what it has been so far. */
  setAttributes(ino: Ino, entry: Entry, inode?: Inode): void {
    const [{ mode, mtime, btime, xattrs }, { uid, gid }] = [entry, exchangedWith(this.owner, entry)];
    for (const [name] of inode?.xattrs ?? [])
      if (!xattrs.some(([kept]) => kept === name)) this.edit.setXattr(ino, name, null);
    for (const [name, value] of xattrs) this.edit.setXattr(ino, name, value);
    this.edit.setAttributes(ino, { mode: mode & 0o7777, uid, gid, atime: mtime, mtime, btime });
  }
}
