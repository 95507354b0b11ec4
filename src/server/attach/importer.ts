import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Progress } from '../../api/results/index.js';
import { sameAttributes } from '../../history/diff/diff.js';
import {
  Edit,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  isSymlink,
  ROOT,
  sameTime,
} from '../../store/index.js';
import { requireAddon } from '../../system/addon.js';
import type { ByteString } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { widenHeap } from './heap.js';
import type { HostDirectory } from './host.js';
import { changedAt, CLOCK_TICK_MS, type HostStat } from './host-stat.js';
import { blockBuffer, READ_FLAGS, readBlocks, readXattrs } from './host-files.js';
import { Listing, type SmallFile } from './listing.js';
import { type HostFile, Mirrors } from './mirrors.js';

const REPORT_EVERY_MS = 100;
const MANY_FILES = 5000;

export interface ImportHooks {
  /** Called once, before the first change to the store. */
  beforeChange(): void;
  progress?: (progress: Progress) => void;
}

async function countEntries(directory: HostDirectory): Promise<number> {
  const entries = fs.readdirSync(directory.path('.'), { withFileTypes: true, encoding: 'latin1' });
  let count = entries.length;
  for (const entry of entries) {
    if (entry.isDirectory()) count += await directory.enter(entry.name, countEntries).catch(() => 0);
  }
  return count;
}

/** Makes the live tree equal to a plain directory, by recording what differs. It only reads the directory. */
export class Importer {
  changed = false;
  readonly #mirrors: Mirrors;
  readonly #buffer = blockBuffer();
  /** The inode that each host file with several names became. */
  readonly #linked = new Map<string, Ino>();
  /** Inodes with several names that already stand for a host file. */
  readonly #claimed = new Set<Ino>();
  readonly #progress: Progress = { files: 0, totalFiles: 0, bytes: 0 };
  #reported = 0;
  #removedAny = false;
  #narrowHeap: (() => void) | undefined;

  /** With `comparesAll`, even a file that has not changed is read, and is imported again if the store's copy is damaged. */
  constructor(
    private readonly live: Live,
    private readonly hooks: ImportHooks,
    readonly comparesAll = false,
  ) {
    this.#mirrors = new Mirrors(live.store);
  }

  async run(top: HostDirectory): Promise<void> {
    if (this.hooks.progress) this.#progress.totalFiles = await countEntries(top);
    await this.#directory(top, ROOT).finally(() => this.#narrowHeap?.());
    if (this.#removedAny) await this.#mirrors.prune(this.live.branch);
    this.hooks.progress?.({ ...this.#progress, totalFiles: this.#progress.files });
  }

  async #directory(directory: HostDirectory, ino: Ino, early?: Listing): Promise<void> {
    const known = this.live.head.entries(this.live.head.inode(ino));
    const listing = early?.isOf(directory) ? early : new Listing(directory, known.length === 0);
    const { stat } = listing;
    const names = new Set(known.length > 0 ? listing.names : []);
    for (const { name, ino: child } of known) if (!names.has(name)) await this.#remove(ino, name, child);
    for await (const batch of listing.batches(directory)) {
      for (const { name, file } of batch) {
        try {
          if (file) this.#createSmall(file, name, ino);
          else await this.#entry(directory, name, ino, await listing.below(directory, name));
        } catch (error) {
          throw directory.explain(error, 'import', name);
        }
        if (++this.#progress.files === MANY_FILES) this.#narrowHeap = widenHeap();
        const pause = this.#pause();
        if (pause) await pause;
      }
    }
    this.#updateAttributes({ directory, name: '.', stat }, ino);
    if (!this.#mirrors.isCurrent(stat, this.live.head, ino)) this.#mirrors.record(stat, this.live.head, ino);
  }

  async #entry(directory: HostDirectory, name: ByteString, parent: Ino, early?: Listing): Promise<void> {
    let stat = directory.stat(name);
    if (stat && !isDirectory(stat) && Math.abs(Date.now() - changedAt(stat)) < CLOCK_TICK_MS) {
      stat = await sleep(CLOCK_TICK_MS).then(() => directory.stat(name));
    }
    let ino = this.live.head.child(this.live.head.inode(parent), name);
    if (ino !== undefined && !(stat && (await this.#canKeep({ directory, name, stat }, ino)))) {
      await this.#remove(parent, name, ino);
      ino = undefined;
    }
    if (!stat) return;
    const file = { directory, name, stat };
    if (isDirectory(stat)) {
      const child = ino ?? (await this.#create(file, parent));
      return directory.enter(name, (below) => this.#directory(below, child, early));
    }
    const twin = this.#linked.get(stat.identity);
    if (ino === undefined && twin !== undefined) this.#apply(new Edit().link((ino = twin), parent, name));
    if (ino === undefined) ino = await this.#create(file, parent);
    else if (this.#mirrors.isCurrent(stat, this.live.head, ino)) return this.#claim(stat, ino);
    else this.#updateAttributes(file, ino);
    this.#claim(stat, ino);
    this.#mirrors.record(stat, this.live.head, ino);
  }

  #canKeep(file: HostFile, ino: Ino): boolean | Promise<boolean> {
    const { head } = this.live;
    if (isDirectory(file.stat) || isDirectory(head.inode(ino)))
      return isDirectory(file.stat) && isDirectory(head.inode(ino));
    const twin = this.#linked.get(file.stat.identity);
    if (twin !== undefined || this.#claimed.has(ino)) return twin === ino;
    const isUnchanged = !this.comparesAll && this.#mirrors.isCurrent(file.stat, head, ino);
    return isUnchanged || this.#mirrors.sameContent(file, head, ino);
  }

  #claim(stat: HostStat, ino: Ino): void {
    if (stat.nlink > 1) this.#linked.set(stat.identity, ino);
    if (this.live.head.inode(ino).links.length > 1) this.#claimed.add(ino);
  }

  #createSmall({ stat, content }: SmallFile, name: ByteString, parent: Ino): void {
    const ino = this.live.store.nextIno();
    const { mode, uid, gid, rdev, atime, mtime, btime } = stat;
    const edit = new Edit().create(ino, parent, name, { mode, uid, gid, rdev, target: '' });
    if (content.length > 0) edit.write(ino, 0, content);
    this.#apply(edit.setAttributes(ino, { atime, mtime, btime }));
    this.#progress.bytes += content.length;
    this.#mirrors.record(stat, this.live.head, ino);
  }

  /** A file of one block is one journal record. */
  async #create(file: HostFile, parent: Ino): Promise<Ino> {
    const { directory, name, stat } = file;
    const ino = this.live.store.nextIno();
    const target = isSymlink(stat) ? fs.readlinkSync(directory.path(name), 'latin1') : '';
    const { mode, uid, gid, rdev, atime, mtime, btime } = stat;
    let edit = new Edit().create(ino, parent, name, { mode, uid, gid, rdev, target });
    let mayHaveXattrs = !isDirectory(stat);
    if (isFile(stat) && stat.size > 0) {
      const fd = directory.open(name, READ_FLAGS);
      try {
        mayHaveXattrs = requireAddon().xattrListLength(fd) !== 0;
        edit = await this.#copyContent(edit, ino, fd, stat);
      } finally {
        fs.closeSync(fd);
      }
    }
    edit.setAttributes(ino, { atime, mtime, btime });
    for (const [key, value] of mayHaveXattrs ? readXattrs(directory.path(name)) : [])
      edit.setXattr(ino, key, value);
    this.#apply(edit);
    return ino;
  }

  /** Applies an edit for each block, starting with `edit`. The last is returned, for the caller to add to. */
  async #copyContent(edit: Edit, ino: Ino, fd: number, stat: HostStat): Promise<Edit> {
    for (const [offset, data] of readBlocks(fd, stat, this.#buffer)) {
      edit.write(ino, offset, data);
      this.#progress.bytes += data.length;
      if (offset + data.length === stat.size) return edit;
      this.#apply(edit);
      edit = new Edit();
      await this.#pause();
    }
    return edit.resize(ino, stat.size);
  }

  #updateAttributes({ directory, name, stat }: HostFile, ino: Ino): void {
    const inode = this.live.head.inode(ino);
    const { mode, uid, gid, atime, mtime, btime } = stat;
    const xattrs = tolerating(['EACCES'], () => readXattrs(directory.path(name)));
    const wanted: Inode = { ...inode, mode, uid, gid, xattrs: xattrs ?? inode.xattrs };
    if (sameAttributes(inode, wanted) && sameTime(inode.mtime, mtime)) return;
    const edit = new Edit().setAttributes(ino, { mode, uid, gid, atime, mtime, btime });
    for (const [key] of inode.xattrs) edit.setXattr(ino, key, null);
    for (const [key, value] of wanted.xattrs) edit.setXattr(ino, key, value);
    this.#apply(edit);
  }

  async #remove(parent: Ino, name: ByteString, ino: Ino): Promise<void> {
    // Waiting first empties the stack, however deep the tree is.
    await this.#pause();
    const inode = this.live.head.inode(ino);
    for (const entry of isDirectory(inode) ? this.live.head.entries(inode) : [])
      await this.#remove(ino, entry.name, entry.ino);
    this.#apply(new Edit().unlink(ino, parent, name));
    this.#removedAny = true;
  }

  #apply(edit: Edit): void {
    if (!this.changed) this.hooks.beforeChange();
    this.changed = true;
    this.live.store.edit(this.live.branch, edit);
  }

  #pause(): Promise<void> | undefined {
    if (this.hooks.progress && performance.now() - this.#reported > REPORT_EVERY_MS) {
      this.#reported = performance.now();
      this.hooks.progress({ ...this.#progress });
    }
    return this.live.store.drain() ?? breathe();
  }
}
