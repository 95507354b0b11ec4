import { crc32 } from 'node:zlib';
import { isBelow, isDirectory, nameOf, newNode, type Node, parentOf, Tree } from './tree.js';
import { S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG } from './tree.js';

/** The name of a method of the model and of the real thing, and its arguments. */
export type Call = [name: string, ...args: (string | number | boolean)[]];
/** A path, or the number of an open handle. */
export type Target = string | number;

export const [RENAME_NOREPLACE, RENAME_EXCHANGE] = [1, 2];
export const [KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE] = [1, 2, 16];

interface Handle {
  /** As last seen, which is what stays when it leaves the tree. */
  node: Node;
  append: boolean;
  /** Made with O_TMPFILE, and not yet given a name. */
  temporary: boolean;
}

class Refusal extends Error {}

function refuseIf(condition: unknown, errno: string): void {
  if (condition) throw new Refusal(errno);
}

/** A workspace as simple as it can be: a checkpoint is a copy of the whole tree. */
export class Model {
  live = new Tree();
  /** Oldest first. */
  readonly checkpoints = new Map<string, Tree>();
  readonly handles = new Map<number, Handle>();
  hasMerged = false;
  #line: Tree[] = [];
  readonly #lines = new Map<Tree, Tree[]>();
  /** Every path at which a directory has been, here or in a fork. The model has no moments, but the real ones may show these. */
  directoryPaths = new Set<string>();

  /** The call's result, 'ok' if it has none, or the name of its errno. */
  perform([name, ...args]: Call): unknown {
    try {
      return this[name](...args) ?? 'ok';
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
  }

  nodeAt(target: Target): Node {
    const handle = typeof target === 'number' ? this.handles.get(target)! : undefined;
    if (handle) return (handle.node = this.live.nodes.get(handle.node.id) ?? handle.node);
    const node = this.live.find(target as string);
    refuseIf(!node, 'ENOENT');
    return node!;
  }

  checkpoint(name: string, state = this.live): void {
    const tree = state.copy();
    this.checkpoints.set(name, tree);
    this.#lines.set(tree, (this.#line = [tree, ...this.#line]));
  }

  /** The checkpoints that undo goes back through, nearest first. */
  get line(): string[] {
    const names = new Map([...this.checkpoints].map(([name, tree]) => [tree, name]));
    return this.#line.flatMap((tree) => names.get(tree) ?? []);
  }

  /** Makes `tree` the live tree. Undo goes on from the checkpoint `follows`, if one is named. */
  become(tree: Tree, follows?: string): void {
    for (const handle of this.handles.keys()) this.nodeAt(handle);
    this.live = tree;
    this.#noteDirectories();
    for (const handle of this.handles.keys()) this.nodeAt(handle);
    if (follows) this.#line = this.#lines.get(this.checkpoints.get(follows)!)!;
  }

  /** It has no checkpoints until it hands its last state back with `receive`. */
  forkFrom(name: string): Model {
    const fork = new Model();
    fork.live = this.checkpoints.get(name)!.copy();
    fork.#line = this.#lines.get(this.checkpoints.get(name)!)!;
    fork.directoryPaths = this.directoryPaths;
    return fork;
  }

  receive(name: string, fork: Model): void {
    fork.checkpoint(name);
    this.checkpoints.set(name, fork.#line[0]);
    this.#lines.set(fork.#line[0], fork.#line);
  }

  delete(name: string): void {
    this.checkpoints.delete(name);
  }

  /** `saveAs` names the checkpoint that is taken of the present state first, if any is. */
  rollback(name: string, saveAs?: string | null): void {
    if (saveAs) this.checkpoint(saveAs);
    this.become(this.checkpoints.get(name)!.copy(), name);
  }

  create(path: string, mode: number): void {
    this.#enter(path, newNode(S_IFREG | mode));
  }

  mkdir(path: string, mode: number): void {
    this.#enter(path, newNode(S_IFDIR | mode));
    this.directoryPaths.add(path);
  }

  mkfifo(path: string, mode: number): void {
    this.#enter(path, newNode(S_IFIFO | mode));
  }

  symlink(path: string, target: string): void {
    this.#enter(path, newNode(S_IFLNK | 0o777, Buffer.from(target, 'latin1')));
  }

  link(source: Target, path: string): void {
    const node = this.nodeAt(source);
    const handle = this.handles.get(source as number);
    refuseIf(this.live.find(path), 'EEXIST');
    refuseIf(isDirectory(node), 'EPERM');
    refuseIf(!this.live.links().has(node.id) && !handle?.temporary, 'ENOENT');
    if (handle) handle.temporary = false;
    this.#enter(path, node);
  }

  unlink(path: string): void {
    refuseIf(isDirectory(this.nodeAt(path)), 'EISDIR');
    this.#bind(path, undefined);
  }

  rmdir(path: string): void {
    refuseIf(!isDirectory(this.nodeAt(path)), 'ENOTDIR');
    refuseIf(this.nodeAt(path).entries.size > 0, 'ENOTEMPTY');
    this.#bind(path, undefined);
  }

  rename(from: string, to: string, flags: number): void {
    const exchange = flags === RENAME_EXCHANGE;
    const [node, other] = [this.nodeAt(from), exchange ? this.nodeAt(to) : this.live.find(to)];
    refuseIf(other && flags === RENAME_NOREPLACE, 'EEXIST');
    refuseIf(isBelow(to, from), 'EINVAL');
    refuseIf(isBelow(from, to), exchange ? 'EINVAL' : 'ENOTEMPTY');
    if (node === other) return;
    if (other && !exchange) {
      refuseIf(isDirectory(node) !== isDirectory(other), isDirectory(node) ? 'ENOTDIR' : 'EISDIR');
      refuseIf(other.entries.size > 0, 'ENOTEMPTY');
    }
    this.#bind(from, exchange ? other : undefined);
    this.#bind(to, node);
    this.#noteDirectories();
  }

  open(handle: number, path: string, append: boolean): void {
    this.handles.set(handle, { node: this.nodeAt(path), append, temporary: false });
  }

  tmpfile(handle: number, mode: number): void {
    this.handles.set(handle, { node: newNode(S_IFREG | mode), append: false, temporary: true });
  }

  close(handle: number): void {
    this.handles.delete(handle);
  }

  fsync(): void {}

  read(target: Target, offset: number, length: number): string {
    const data = this.nodeAt(target).data.subarray(offset, offset + length);
    return `${data.length} ${data.length && crc32(data)}`;
  }

  /** Writes `text` over and over. */
  write(target: Target, offset: number, length: number, text: string): void {
    const node = this.nodeAt(target);
    if (this.handles.get(target as number)?.append) offset = node.data.length;
    this.#resize(node, Math.max(node.data.length, offset + length)).fill(text, offset, offset + length);
  }

  /** Through a shared mapping, which is synced and unmapped afterwards. */
  store(target: Target, offset: number, length: number, text: string): void {
    const node = this.nodeAt(target);
    this.#resize(node, node.data.length).fill(text, offset, offset + length);
  }

  truncate(target: Target, size: number): void {
    this.#resize(this.nodeAt(target), size);
  }

  fallocate(target: Target, flags: number, offset: number, length: number): void {
    const node = this.nodeAt(target);
    const data = this.#resize(node, Math.max(node.data.length, flags & KEEP_SIZE ? 0 : offset + length));
    if (flags & (PUNCH_HOLE | ZERO_RANGE)) data.subarray(offset, offset + length).fill(0);
  }

  chmod(target: Target, mode: number): void {
    const node = this.nodeAt(target);
    node.mode = (node.mode & S_IFMT) | mode;
  }

  utime(target: Target, seconds: number, nanoseconds: number): void {
    this.nodeAt(target).mtime = String(BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds));
  }

  setxattr(target: Target, name: string, value: string): void {
    const node = this.nodeAt(target);
    node.xattrs = { ...node.xattrs, [name]: value };
  }

  removexattr(target: Target, name: string): void {
    const node = this.nodeAt(target);
    refuseIf(!(name in node.xattrs), 'ENODATA');
    node.xattrs = { ...node.xattrs };
    delete node.xattrs[name];
  }

  #noteDirectories(): void {
    for (const [path, node] of this.live.walk()) if (isDirectory(node)) this.directoryPaths.add(path);
  }

  #enter(path: string, node: Node): void {
    refuseIf(this.live.find(path), 'EEXIST');
    this.live.nodes.set(node.id, node);
    this.#bind(path, node);
  }

  #bind(path: string, node: Node | undefined): void {
    const directory = this.nodeAt(parentOf(path));
    if (node) directory.entries.set(nameOf(path), node.id);
    else directory.entries.delete(nameOf(path));
    directory.mtime = undefined;
  }

  #resize(node: Node, size: number): Buffer {
    node.mtime = undefined;
    return (node.data = Buffer.concat([node.data], size));
  }
}
