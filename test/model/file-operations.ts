import type { Random } from '../support/index.js';
import { type Call, KEEP_SIZE, type Model, PUNCH_HOLE, type Target, ZERO_RANGE } from './model.js';
import { isDirectory, isFile, nameOf, type Node } from './tree.js';

/** So few that they collide. */
const NAMES = ['a', 'b', 'c', 'd', 'e', 'n\xfe'];
const HANDLES = [0, 1, 2, 3];
/** More than one page of a directory or an extent tree holds. */
const MANY = 140;

class NothingFits extends Error {}

/** Chooses arguments that make sense in the model's present state. */
export class Chooser {
  constructor(
    readonly model: Model,
    readonly random: Random,
  ) {}

  among<T>(items: readonly T[]): T {
    if (items.length === 0) throw new NothingFits();
    return this.random.pick(items);
  }

  /** The members of a crowd are seldom chosen, or little else would be. */
  path(fits: (node: Node) => boolean = () => true): string {
    const crowds = this.random.oneIn(5);
    const all = this.model.live.walk().filter(([path]) => crowds || !nameOf(path).startsWith('crowd'));
    return this.among(all.filter(([, node]) => fits(node)))[0];
  }

  /** It may be taken. */
  newPath = () => `${this.path(isDirectory)}/${this.among(NAMES)}`;
  anyPath = () =>
    this.random.oneIn(8) ? this.newPath() : this.path((node) => node !== this.model.live.root);
  freeHandle = () => this.among(HANDLES.filter((handle) => !this.model.handles.has(handle)));

  file(): Target {
    const open = [...this.model.handles.keys()].filter((handle) => isFile(this.model.nodeAt(handle)));
    return open.length > 0 && this.random.oneIn(2) ? this.among(open) : this.path(isFile);
  }

  fileOrDirectory = () => (this.random.oneIn(4) ? this.path(isDirectory) : this.file());
  /** The owner keeps every right, so that any user can run this. */
  mode = () => 0o700 | this.random.below(0o100);
  text = () => `<${this.random.below(1e6)}>`;
  xattr = () => this.among(['user.a', 'user.b']);
  length = () => 1 + this.random.below(this.among([10, 10, 5000, 5000, 5000, 150_000]));

  offset(target: Target): number {
    const size = this.model.nodeAt(target).data.length;
    return this.among([0, size, size + this.length(), this.random.below(size), this.random.below(size)]);
  }

  range(): [Target, number, number] {
    const target = this.file();
    return [target, this.offset(target), this.length()];
  }
}

interface FileOperation {
  weight: number;
  calls(choose: Chooser): Call[];
}

const row = (weight: number, calls: FileOperation['calls']) => ({ weight, calls });
const many = (call: (i: number) => Call) => Array.from({ length: MANY }, (_, i) => call(i));

/** To add one, give `Model`, `syscall-runner.py` and `Direct` a method of the call's name. */
export const fileOperations: Record<string, FileOperation> = {
  create: row(12, (c) => [['create', c.newPath(), c.mode()]]),
  mkdir: row(8, (c) => [['mkdir', c.newPath(), c.mode()]]),
  mkfifo: row(1, (c) => [['mkfifo', c.newPath(), c.mode()]]),
  symlink: row(2, (c) => [['symlink', c.newPath(), c.newPath().slice(0, 50)]]),
  link: row(5, (c) => [['link', c.random.oneIn(3) ? c.anyPath() : c.file(), c.newPath()]]),
  unlink: row(7, (c) => [['unlink', c.anyPath()]]),
  rmdir: row(3, (c) => [['rmdir', c.anyPath()]]),
  rename: row(10, (c) => [['rename', c.anyPath(), c.newPath(), c.among([0, 0, 0, 1, 2])]]),
  replace: row(5, (c) => [['rename', c.anyPath(), c.anyPath(), c.among([0, 2])]]),
  open: row(6, (c) => [['open', c.freeHandle(), c.path(isFile), c.random.oneIn(2)]]),
  openDirectory: row(2, (c) => [['open', c.freeHandle(), c.path(isDirectory), false]]),
  tmpfile: row(1, (c) => [['tmpfile', c.freeHandle(), c.mode()]]),
  close: row(4, (c) => [['close', c.among([...c.model.handles.keys()])]]),
  fsync: row(3, (c) => [['fsync', c.fileOrDirectory()]]),
  read: row(4, (c) => [['read', ...c.range()]]),
  write: row(20, (c) => [['write', ...c.range(), c.text()]]),
  fallocate: row(4, (c) => {
    const [target, ...range] = c.range();
    return [['fallocate', target, c.among([0, PUNCH_HOLE | KEEP_SIZE, ZERO_RANGE]), ...range]];
  }),
  store: row(3, (c) => {
    const path = c.path((node) => isFile(node) && node.data.length > 0);
    const size = c.model.nodeAt(path).data.length;
    const offset = c.random.below(size);
    return [['store', path, offset, Math.min(c.length(), size - offset), c.text()]];
  }),
  truncate: row(5, (c) => [['truncate', ...c.range().slice(0, 2)]]),
  chmod: row(3, (c) => [['chmod', c.fileOrDirectory(), c.mode()]]),
  utime: row(2, (c) => [['utime', c.fileOrDirectory(), c.random.below(2e9), c.random.below(1e9)]]),
  setxattr: row(3, (c) => [['setxattr', c.fileOrDirectory(), c.xattr(), c.text()]]),
  removexattr: row(2, (c) => [['removexattr', c.fileOrDirectory(), c.xattr()]]),
  removeTree: row(2, (c) => {
    const top = c.path((node) => isDirectory(node) && node !== c.model.live.root);
    const all = c.model.live.walk(top, c.model.nodeAt(top));
    return all.reverse().map(([path, node]) => [isDirectory(node) ? 'rmdir' : 'unlink', path]);
  }),
  crowd: row(1, (c) => {
    const directory = c.path((node) => isDirectory(node) && c.model.live.nodes.size < MANY);
    return many((i) => ['create', `${directory}/crowd${i}`, 0o644]);
  }),
  scatter: row(1, (c) => {
    const target = c.file();
    return many((i) => ['write', target, i * 20 + c.random.below(10), 5, c.text()]);
  }),
};

/** What `choose` gives, or nothing if the state has nothing to apply it to. */
export function ifPossible<T>(choose: () => T): T | undefined {
  try {
    return choose();
  } catch (error) {
    if (error instanceof NothingFits) return undefined;
    throw error;
  }
}
