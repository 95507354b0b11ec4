import { setTimeout as sleep } from 'node:timers/promises';
import { isDirectory, ROOT } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { FsError, tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import type { NodeId, Stat } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import { Opcode } from '../kernel/abi.js';
import type { Request } from '../kernel/request.js';
import type { Helper } from './helper.js';
import type { OpenFile, OpenFiles } from './open-files.js';

/** How long a caller is held for the helper, which may itself be waiting for a lock that the caller blocks. */
const MAX_HOLD_MS = 2000;

/** Says which file libfuse means. It speaks in paths, and is not told when a rollback changes what they mean. */
export class Paths {
  readonly #held = new Map<number, Promise<unknown>>();

  constructor(
    private readonly vfs: Vfs,
    private readonly files: OpenFiles,
    private readonly helper: Helper,
  ) {}

  find(path: ByteString): NodeId | undefined {
    let node: NodeId | undefined = ROOT;
    for (const name of path.split('/')) if (name) node &&= this.vfs.lookup(node, name);
    return node;
  }

  resolve(path: ByteString): NodeId {
    const node = this.find(path);
    if (node === undefined) throw new FsError('ENOENT');
    return node;
  }

  /** The directory and the last name of a path. */
  split(path: ByteString): [directory: NodeId, name: ByteString] {
    const slash = path.lastIndexOf('/');
    return [this.resolve(path.slice(0, slash)), path.slice(slash + 1)];
  }

  /** The file behind one of libfuse's nodes. */
  subject(id: number, path: ByteString): NodeId {
    return this.files.withId(id)?.node ?? this.resolve(path);
  }

  /** The file that a look-up finds. An open node cannot stand for a second file, since they would share its cache. */
  lookUp(request: Request, path: ByteString): NodeId {
    const file = this.files.at(path);
    if (!file || file.hidden || !this.isDisplaced(file)) return this.resolve(path);
    // The rollback has not returned yet, and hides this file before it does.
    if (this.vfs.live.former) return file.node;
    return this.#retryAfter(request, this.helper.run('hide', [file]));
  }

  /** Whether its path has come to mean another file, or none. */
  isDisplaced(file: OpenFile): boolean {
    return !file.hidden && this.find(file.path) !== file.node;
  }

  /** libfuse fails every use of a hidden file once its directory is gone, so those move to the root first. */
  liftHiddenFiles(request: Request, directory: ByteString): void {
    const files = this.files.below(directory).filter((file) => file.hidden && !file.stuck);
    if (files.length === 0) return;
    const markStuck = (): void => {
      for (const file of files) file.stuck = isWithin(directory, file.path);
    };
    this.#retryAfter(request, this.helper.run('lift', files).then(markStuck));
  }

  /** A caller that was told to try again starts with GETATTR, and holds no lock then. */
  holdFor(request: Request): Promise<unknown> | undefined {
    return request.opcode === Opcode.getattr ? this.#held.get(request.pid) : undefined;
  }

  /** The way to the helper's file as libfuse knows it, whatever the tree and its modes now say. */
  statForHelper(path: ByteString): Stat {
    const { target } = this.helper;
    if (!isWithin(path, target?.path ?? '/')) throw new FsError('ENOENT');
    const stat = path === target?.path ? this.#statOfOpen(target) : this.#statOfDirectory(path);
    if (process.geteuid!() === 0) return stat;
    return { ...stat, inode: { ...stat.inode, mode: stat.inode.mode | 0o700 } };
  }

  #statOfOpen(file: OpenFile): Stat {
    const stat = tolerating(['ESTALE'], () => this.vfs.stat(file.node)) ?? file.stat;
    // The kernel counts down from this when the helper unlinks it.
    return { ...stat, nlink: Math.max(stat.nlink, 1) };
  }

  #statOfDirectory(path: ByteString): Stat {
    const stat = this.vfs.stat(this.find(path) ?? ROOT);
    return isDirectory(stat.inode) ? stat : this.vfs.stat(ROOT);
  }

  /** On ESTALE the kernel lets go of its locks and makes the system call once more. */
  #retryAfter({ pid }: Request, task: Promise<void>): never {
    const hold = Promise.race([task, sleep(MAX_HOLD_MS, undefined, { ref: false })]);
    this.#held.set(pid, hold);
    void hold.then(() => this.#held.get(pid) === hold && this.#held.delete(pid));
    throw new FsError('ESTALE');
  }
}
