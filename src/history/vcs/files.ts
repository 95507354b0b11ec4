/**
 * Files as git would find them: in an epoch where a path leads into the workspace, and on the host where it leads
 * out. The server would wait for itself if it touched its own mount, so paths are followed here, name by name.
 */
import fs from 'node:fs';
import { posix } from 'node:path';
import { type Ino, isDirectory, isFile, isSymlink, ROOT, type View } from '../../store/index.js';
import { type ByteString, fromText, toBuffer } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from '../../system/mounts.js';
import { ABSENT, malformed } from './unreadable.js';

const MAX_LINKS = 40;
const MAX_PATH_BYTES = 4096;
const MAX_FILE_BYTES = 512 << 20;
const MAX_TEXT_BYTES = 1 << 20;
/** No real path holds a zero byte, so none leads here. */
const NOWHERE = '/\0';

interface Status {
  mode: number;
  size: number;
  /** Whole seconds. */
  mtime: number;
  /** Differs whenever the content may. */
  version: string;
}

/** A file, directory or link. */
export abstract class FileNode {
  constructor(
    readonly files: Files,
    /** Absolute, and free of links. */
    readonly path: ByteString,
    readonly status: Status,
  ) {}

  /** Does not follow a link. */
  abstract child(name: ByteString): FileNode | undefined;
  abstract names(): ByteString[];
  abstract target(): ByteString;
  abstract slice(offset: number, length: number): Buffer;

  get isDirectory(): boolean {
    return isDirectory(this.status);
  }

  get isFile(): boolean {
    return isFile(this.status);
  }

  /** What a path leads to from this directory, through any links. */
  at(path: ByteString): FileNode | undefined {
    return this.files.follow(this, path);
  }

  fileAt(path: ByteString): FileNode | undefined {
    const node = this.at(path);
    return node?.isFile ? node : undefined;
  }

  content(): Buffer {
    if (this.status.size > MAX_FILE_BYTES) throw malformed('a file is too large');
    return this.slice(0, this.status.size);
  }

  /** The start of a file that is meant to be small. */
  text(limit = MAX_TEXT_BYTES): ByteString {
    return this.slice(0, Math.min(this.status.size, limit)).toString('latin1');
  }

  /** The paths from here to all that lies below and is no directory. */
  *descendants(prefix = ''): Generator<[path: ByteString, node: FileNode]> {
    for (const name of this.names()) {
      const node = this.child(name);
      if (prefix.length > MAX_PATH_BYTES) throw malformed('directories are nested too deeply');
      if (node?.isDirectory) yield* node.descendants(`${prefix}${name}/`);
      else if (node) yield [prefix + name, node];
    }
  }
}

class ViewNode extends FileNode {
  constructor(
    files: Files,
    path: ByteString,
    private readonly ino: Ino,
  ) {
    const { mode, size, mtime, ctime } = files.view.inode(ino);
    super(files, path, { mode, size, mtime: mtime[0], version: `${ino} ${ctime[0]} ${ctime[1]}` });
  }

  child(name: ByteString): FileNode | undefined {
    const { view } = this.files;
    const ino = view.child(view.inode(this.ino), name);
    return ino === undefined ? undefined : new ViewNode(this.files, `${this.path}/${name}`, ino);
  }

  names(): ByteString[] {
    const { view } = this.files;
    return this.isDirectory ? view.entries(view.inode(this.ino)).map(({ name }) => name) : [];
  }

  target(): ByteString {
    return this.files.view.inode(this.ino).target;
  }

  slice(offset: number, length: number): Buffer {
    const data = Buffer.allocUnsafe(length);
    return data.subarray(0, this.files.view.readAt(this.ino, offset, data));
  }
}

class HostNode extends FileNode {
  static at(files: Files, path: ByteString): HostNode | undefined {
    const stat = tolerating(ABSENT, () => fs.lstatSync(toBuffer(path), { throwIfNoEntry: false }));
    if (!stat) return undefined;
    const { mode, size, dev, ino, ctimeMs, mtimeMs } = stat;
    const version = `host ${dev} ${ino} ${ctimeMs} ${size}`;
    return new HostNode(files, path, { mode, size, mtime: Math.floor(mtimeMs / 1000), version });
  }

  child(name: ByteString): FileNode | undefined {
    return this.files.enter(posix.join(this.path, name));
  }

  names(): ByteString[] {
    return tolerating(ABSENT, () => fs.readdirSync(toBuffer(this.path), 'latin1')) ?? [];
  }

  target(): ByteString {
    return fs.readlinkSync(toBuffer(this.path), 'latin1');
  }

  slice(offset: number, length: number): Buffer {
    const { O_NOFOLLOW, O_NONBLOCK } = fs.constants;
    const [fd, data] = [
      fs.openSync(toBuffer(this.path), O_NOFOLLOW | O_NONBLOCK),
      Buffer.allocUnsafe(length),
    ];
    try {
      return data.subarray(0, fs.readSync(fd, data, 0, length, offset));
    } finally {
      fs.closeSync(fd);
    }
  }
}

/** For each epochfs mount, whether it belongs to the workspace that is mounted at `root`. */
function mountsAround(root: ByteString): Map<ByteString, boolean> {
  const mounts = mountTable(FILESYSTEM_TYPE).filter(({ type }) => type === FILESYSTEM_TYPE);
  const own = mounts.findLast(({ path }) => fromText(path) === root)?.source;
  return new Map(mounts.map(({ path, source }) => [fromText(path), source === own]));
}

export class Files {
  readonly root: FileNode;
  #mounts: Map<ByteString, boolean> | undefined;

  /** `mountPath` is where the view is mounted. Without it, nothing outside the view exists. */
  constructor(
    readonly view: View,
    private readonly mountPath?: string,
  ) {
    this.root = new ViewNode(this, mountPath === undefined ? NOWHERE : fromText(mountPath), ROOT);
  }

  get isPlaced(): boolean {
    return this.mountPath !== undefined;
  }

  /** A node's path from the workspace's root, unless it lies outside. */
  relative({ path }: FileNode): ByteString | undefined {
    return isWithin(this.root.path, path) ? path.slice(this.root.path.length + 1) : undefined;
  }

  /**
   * The node at a path whose parent is known to be on the host. A fork's files still name their origin, so every
   * mount of this workspace stands for the view. Other workspaces stay closed: their servers may be waiting for this one.
   */
  enter(path: ByteString): FileNode | undefined {
    if (path === this.root.path) return this.root;
    if (!this.isPlaced) return undefined;
    const isOwn = (this.#mounts ??= mountsAround(this.root.path)).get(path);
    if (isOwn === undefined) return HostNode.at(this, path);
    return isOwn ? this.root : undefined;
  }

  parentOf(node: FileNode): FileNode | undefined {
    return this.follow(this.root, posix.dirname(node.path));
  }

  follow(from: FileNode, path: ByteString, links = { left: MAX_LINKS }): FileNode | undefined {
    const [start, rest] = this.#startOf(from, path);
    let node = start;
    for (const name of rest.split('/')) {
      if (name === '' || name === '.') continue;
      if (!node?.isDirectory) return undefined;
      const next: FileNode | undefined = name === '..' ? this.parentOf(node) : node.child(name);
      if (!next || !isSymlink(next.status)) node = next;
      else node = links.left-- > 0 ? this.follow(node, next.target(), links) : undefined;
    }
    return node;
  }

  #startOf(from: FileNode, path: ByteString): [FileNode | undefined, ByteString] {
    if (!path.startsWith('/')) return [from, path];
    if (isWithin(this.root.path, path)) return [this.root, path.slice(this.root.path.length)];
    return [this.enter('/'), path];
  }
}
