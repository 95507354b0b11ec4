import fs from 'node:fs';
import { checked, type CString, requireAddon } from '../../system/addon.js';
import { type ByteString, joinPath, toBuffer, toText } from '../../system/bytes.js';
import { codeOf, EpochfsError, isOutOfSpace, messageOf } from '../../system/errors.js';
import { type HostStat, statAt } from './host-stat.js';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW } = fs.constants;
export const OWNER_ALL = 0o700;

/** Below this depth a walk holds only its innermost descriptors, so no tree is too deep for the limit on open files. */
const HELD_LEVELS = 32;

function openDirectory(path: string | Buffer): number {
  return fs.openSync(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

function identityOf(fd: number): string {
  return statAt(fd, terminated(''))!.identity;
}

function terminated(name: ByteString): CString {
  return toBuffer(`${name}\0`) as CString;
}

function checkedName(name: ByteString): ByteString {
  if (name !== '' && name !== '..' && !/[/\0]/.test(name)) return name;
  throw new EpochfsError('STORE_DAMAGED', `'${toText(name)}' is not a file name`, 'run `epochfs fsck`');
}

/**
 * An open directory of the host's filesystem. Its entries are named through its descriptor, so no
 * symbolic link on the way can lead elsewhere, and a tree may be deeper than a path may be long.
 */
export class HostDirectory {
  readonly #depth: number;
  #fd: number | undefined;

  private constructor(
    fd: number,
    private readonly above?: [parent: HostDirectory, name: ByteString],
  ) {
    this.#fd = fd;
    this.#depth = above ? above[0].#depth + 1 : 0;
  }

  static async within<T>(
    path: string | Buffer,
    use: (directory: HostDirectory) => T | Promise<T>,
  ): Promise<T> {
    return new HostDirectory(openDirectory(path)).#lend(use);
  }

  /** A directory that is open already, and may lie underneath a mount. */
  static async at<T>(fd: number, use: (directory: HostDirectory) => T | Promise<T>): Promise<T> {
    return HostDirectory.within(`/proc/self/fd/${fd}/.`, use);
  }

  get fd(): number {
    if (this.#fd !== undefined) return this.#fd;
    throw new EpochfsError('IO_ERROR', 'a directory was moved while it was being read', 'try again');
  }

  /** Whether a walk that has come this far should hold as little as it can for each level. */
  get isDeep(): boolean {
    return this.#depth >= HELD_LEVELS;
  }

  /** From the top of the tree, for messages. */
  get relative(): ByteString {
    const names: ByteString[] = [];
    for (let at = this.above; at; at = at[0].above) names.push(at[1]);
    return names.reverse().join('/');
  }

  /** `use` starts on an empty stack, so it may enter further directories without end. */
  async enter<T>(name: ByteString, use: (directory: HostDirectory) => T | Promise<T>): Promise<T> {
    const below = new HostDirectory(openDirectory(this.path(name)), [this, name]);
    const restore = this.#depth > HELD_LEVELS ? this.#closeParent() : undefined;
    return below.#lend(use).finally(restore);
  }

  /** Like `enter`, but paths in messages start there. */
  async enterAsTop<T>(name: ByteString, use: (directory: HostDirectory) => T | Promise<T>): Promise<T> {
    return HostDirectory.within(this.path(name), use);
  }

  path(name: ByteString): Buffer {
    return toBuffer(`/proc/self/fd/${this.fd}/${checkedName(name)}`);
  }

  open(name: ByteString, flags: number): number {
    return checked(requireAddon().openAt(this.fd, terminated(checkedName(name)), flags), 'open');
  }

  nameOf(name: ByteString): ByteString {
    return joinPath(this.relative, name);
  }

  names(): ByteString[] {
    return fs.readdirSync(this.path('.'), 'latin1');
  }

  stat(name: ByteString): HostStat | undefined {
    return statAt(this.fd, terminated(checkedName(name)));
  }

  sync(): void {
    fs.fsyncSync(this.fd);
  }

  /** Lets `use` read and change a subdirectory whose mode would shut its owner out. */
  async unlocked<T>(name: ByteString, { mode }: HostStat, use: () => Promise<T>): Promise<T> {
    if ((mode & OWNER_ALL) === OWNER_ALL) return use();
    fs.chmodSync(this.path(name), mode | OWNER_ALL);
    return use().finally(() => fs.chmodSync(this.path(name), mode));
  }

  /** A system call's error, with the path that the user knows in place of the descriptor's. */
  explain(error: unknown, verb: string, name: ByteString): unknown {
    if (error instanceof EpochfsError ? error.code !== 'STORE_DAMAGED' : !codeOf(error)) return error;
    const message = `cannot ${verb} ${toText(this.nameOf(name))}: ${messageOf(error).split(',')[0]}`;
    if (error instanceof EpochfsError) return new EpochfsError('IO_ERROR', message, error.hint);
    if (isOutOfSpace(error))
      return new EpochfsError(
        'NO_SPACE',
        `insufficient disk space: ${message}`,
        'free some space and try again',
      );
    const hint =
      verb === 'write' && codeOf(error) === 'EACCES'
        ? "another user's directory cannot be changed or moved: put it back as it was, then try again"
        : 'check its owner and permissions, then try again';
    return new EpochfsError('IO_ERROR', message, hint);
  }

  #lend<T>(use: (directory: HostDirectory) => T | Promise<T>): Promise<T> {
    return Promise.resolve(this)
      .then(use)
      .finally(() => this.#close());
  }

  #close(): void {
    if (this.#fd !== undefined) fs.closeSync(this.#fd);
    this.#fd = undefined;
  }

  /** Returns the function that opens it again. That leaves it closed if `..` has come to lead elsewhere. */
  #closeParent(): () => void {
    const [parent] = this.above!;
    const identity = identityOf(parent.fd);
    parent.#close();
    return () => {
      parent.#fd = openDirectory(`/proc/self/fd/${this.fd}/..`);
      if (identityOf(parent.#fd) !== identity) parent.#close();
    };
  }
}
