// Plain JavaScript over the built package, so that a process without the test runner can use it too.
import { Level } from 'level';
import fs, { constants } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { deleteCheckpoints, takeCheckpoint } from '../../dist/history/checkpoint.js';
import { rollBack } from '../../dist/history/apply/rollback.js';
import { settle } from '../../dist/history/apply/settle.js';
import { Engine } from '../../dist/store/engine.js';
import { Collector } from '../../dist/store/gc/collector.js';
import { isDirectory, isFile, ROOT, Store } from '../../dist/store/index.js';
import { replaceFile, syncPath } from '../../dist/system/durable.js';
import { Cancelled } from '../../dist/system/tasks.js';
import { Live } from '../../dist/vfs/live.js';
import { Vfs } from '../../dist/vfs/vfs.js';

export { layouts } from '../../dist/store/index/layout.js';

const CALLER = { uid: 0, gid: 0, pid: 0, request: 0 };

/** The calls of the model, made straight on a store through the vfs, with no kernel between. */
export class Direct {
  /** What the store has logged as a warning or an error. */
  complaints = [];
  #handles = new Map();
  #background;
  #collecting;

  constructor(directory) {
    this.directory = directory;
  }

  /** Opens the store as a server does before it mounts. */
  async start() {
    const complain = (fields, message) => this.complaints.push(`${message} ${fields.err ?? fields.reason}`);
    this.opened = await Engine.open(this.directory, { info() {}, warn: complain, error: complain });
    this.collector = new Collector(this.opened);
    this.door = new Store(this.opened, this.collector);
    this.live = new Live(this.door, this.door.branches.main);
    this.vfs = new Vfs(this.live);
    this.#handles.clear();
    const held = async (inos) => new Set(inos.filter((ino) => this.#isOpen(ino)));
    this.live.caches = {
      flushMappedPages() {},
      lockHolders: async () => new Map(),
      listLocked: async () => [],
      held,
      invalidate: (_entries, _directories, inos) => held(inos),
    };
    await settle(this.live);
    this.door.branches.connect(this.live.branch);
    return this;
  }

  async stop() {
    await this.#quieten();
    await this.door.close();
  }

  async reopen() {
    await this.stop();
    await this.start();
  }

  /** Like a killed server, it leaves the index behind the journal, and the journal unsynced. */
  async abandon() {
    await this.#quieten();
    this.opened.flusher.stop();
    await this.opened.database.close();
    this.opened.journal.close();
    await this.start();
  }

  /** Opening rebuilds it, and says so. */
  async loseIndex() {
    await this.stop();
    fs.rmSync(`${this.directory}/index/CURRENT`);
    await this.start();
    if (!/so it was rebuilt/.test(this.complaints.pop())) throw new Error('the index was not rebuilt');
  }

  /** Takes from the store what format 1 lacks, in steps that each leave a valid store, and opens it. */
  async migrate() {
    await this.stop();
    replaceFile(
      `${this.directory}/format.json`,
      JSON.stringify({ version: 1, salt: this.opened.journal.salt }),
    );
    const index = new Level(`${this.directory}/index`);
    await index.open();
    syncPath(index.location);
    const keys = await index.keys({ gte: 'y' }).all();
    await index.batch(
      keys.map((key) => ({ type: 'del', key })),
      { sync: true },
    );
    await index.close();
    fs.rmSync(`${this.directory}/manifests`, { recursive: true, force: true });
    syncPath(this.directory);
    await this.start();
  }

  /** Waits, for five seconds at most, until the store has synced the journal of its own accord. */
  async idle() {
    for (let waits = 0; waits < 100 && this.opened.journal.unsyncedBytes > 0; waits++) await sleep(50);
  }

  perform = ([name, ...args]) => this[name](...args);
  fsck = () => this.door.upkeep.check({ deep: true });
  flush = () => this.opened.flusher.flush();
  flushMeanwhile = () => void (this.#background = this.flush());
  compact = () => this.opened.database.compact();
  rotate = () => this.opened.journal.rotate();
  release = () => this.live.releaseForgotten();

  collect = (effort) => this.collector.run(effort);

  /** Closing or abandoning the store cuts it short. */
  collectMeanwhile(effort) {
    this.#collecting = this.collect(effort).catch((error) => {
      if (!(error instanceof Cancelled)) this.complaints.push(error.stack);
    });
  }

  prune(...names) {
    return deleteCheckpoints(
      this.door,
      names.map((name) => this.door.checkpoints.named(name)),
    );
  }

  checkpoint = (name) => takeCheckpoint(this.live, { name });
  rollback = (name) => rollBack(this.live, this.door.checkpoints.named(name), false);
  delete = (name) => deleteCheckpoints(this.door, [this.door.checkpoints.named(name)]);

  create = (path, mode) => this.#make(path, constants.S_IFREG | mode);
  mkdir = (path, mode) => this.#make(path, constants.S_IFDIR | mode);
  mkfifo = (path, mode) => this.#make(path, constants.S_IFIFO | mode);
  symlink = (path, target) => this.#make(path, constants.S_IFLNK | 0o777, target);
  link = (source, path) => this.vfs.link(CALLER, this.inoOf(source), ...this.#place(path));
  unlink = (path) => this.vfs.forget(this.vfs.remove(CALLER, ...this.#place(path), false));
  rmdir = (path) => this.vfs.forget(this.vfs.remove(CALLER, ...this.#place(path), true));
  rename = (from, to, flags) => this.vfs.rename(CALLER, ...this.#place(from), ...this.#place(to), flags);
  open = (handle, path, append) => this.#handles.set(handle, { ino: this.inoOf(path), append });
  fsync = () => this.vfs.sync();
  truncate = (target, size) => this.vfs.setAttributes(CALLER, this.inoOf(target), { size });
  chmod = (target, mode) => this.vfs.setAttributes(CALLER, this.inoOf(target), { mode });
  utime = (target, ...mtime) => this.vfs.setAttributes(CALLER, this.inoOf(target), { mtime });
  setxattr = (target, name, text) =>
    this.vfs.setXattr(CALLER, this.inoOf(target), name, Buffer.from(text), 0);
  removexattr = (target, name) => this.vfs.removeXattr(CALLER, this.inoOf(target), name);
  fallocate = (target, flags, ...range) => this.vfs.allocate(CALLER, this.inoOf(target), ...range, flags);
  store = (...args) => this.write(...args);

  tmpfile(handle, mode) {
    const node = { mode: constants.S_IFREG | mode, umask: 0 };
    this.#handles.set(handle, { ino: this.vfs.create(CALLER, ROOT, undefined, node) });
  }

  close(handle) {
    this.vfs.forget(this.inoOf(handle));
    this.#handles.delete(handle);
  }

  read(target, offset, length) {
    const buffer = Buffer.alloc(length, 'stale');
    const count = this.vfs.read(this.inoOf(target), offset, buffer);
    return `${count} ${count && crc32(buffer.subarray(0, count))}`;
  }

  write(target, offset, length, text) {
    const ino = this.inoOf(target);
    if (this.#handles.get(target)?.append) offset = this.vfs.stat(ino).inode.size;
    this.vfs.write(CALLER, ino, offset, Buffer.alloc(length, text), {});
  }

  inoOf(target) {
    return typeof target === 'number'
      ? this.#handles.get(target).ino
      : this.live.head.resolve(target.slice(1));
  }

  /** The tree of an epoch, in the form of the model's descriptions. */
  describe(epoch = this.live.branch.head, path = '.', ino = ROOT, found = {}) {
    const view = this.door.view(epoch);
    const inode = view.inode(ino);
    const data = isFile(inode) ? view.content(ino) : Buffer.from(inode.target, 'latin1');
    const links = isDirectory(inode) ? 2 + inode.subdirectories : inode.links.length;
    const xattrs = inode.xattrs.map(([name, value]) => `${name}=${Buffer.from(value)}`).sort();
    found[path] = `${inode.mode.toString(8)} ${links} ${data.length} ${data.length && crc32(data)} ${xattrs}`;
    for (const { name, ino: child } of isDirectory(inode) ? view.entries(inode) : [])
      this.describe(epoch, `${path}/${name}`, child, found);
    return found;
  }

  /** The live tree, then each checkpoint. Those that the store took by itself have no name here. */
  describeAll() {
    const all = this.door.checkpoints.all();
    const described = all.map(({ kind, name, epoch }) => [
      kind === 'named' ? name : '',
      this.describe(epoch),
    ]);
    return [['live', this.describe()], ...described];
  }

  async #quieten() {
    this.live.close();
    await this.collector.stop();
    await Promise.all([this.#background, this.#collecting]);
  }

  #isOpen(ino) {
    return [...this.#handles.values()].some((handle) => handle.ino === ino);
  }

  #place(path) {
    const slash = path.lastIndexOf('/');
    return [this.inoOf(path.slice(0, slash)), path.slice(slash + 1)];
  }

  #make(path, mode, target) {
    this.vfs.create(CALLER, ...this.#place(path), { mode, umask: 0, target });
  }
}
