/** Makes the paths that lead to a fork's origins lead to the fork, and back. */
import fs from 'node:fs';
import { posix } from 'node:path';
import { type ByteString, directoryOf, fromText, toBuffer } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { isWithin, mountTable } from '../../system/mounts.js';

const MAX_LINKS = 40;
const REMEMBERED = 10_000;
const NOT_A_LINK = ['EINVAL', 'ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG', 'EIO', 'ESTALE'];
const NAME_BYTE = String.raw`[\w.+@~\x80-\xff-]`;
const PLAIN_PATH = String.raw`(?:/${NAME_BYTE}+)+`;

/** Whether it means the same to a shell, to Python and in a `#!` line, quoted or not. */
export function isPlainPath(path: ByteString): boolean {
  return new RegExp(`^${PLAIN_PATH}$`).test(path);
}

/** Finds these paths in text, where they are no part of a longer name. `rest` is a pattern for any other path. */
function finderOf(paths: ByteString[], rest: string[] = []): RegExp {
  const literals = paths
    .toSorted((a, b) => b.length - a.length)
    .map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(`(?<!${NAME_BYTE})(?:${[...literals, ...rest].join('|')})(?!${NAME_BYTE})`, 'g');
}

export class Relocation {
  readonly workspace: ByteString;
  readonly #anyPath: RegExp;
  readonly #ownPath: RegExp;
  /** What the host has at each path: a link's target, or whether a walk may go on there. */
  readonly #host = new Map<ByteString, ByteString | boolean>();

  /** `origins` end with the workspace. `plain` leads to the fork too, and is a plain path if one can be had. */
  constructor(
    readonly fork: ByteString,
    readonly plain: ByteString,
    private readonly origins: ByteString[],
  ) {
    this.workspace = origins.at(-1)!;
    this.#anyPath = finderOf([fork, plain, ...origins], [PLAIN_PATH]);
    this.#ownPath = finderOf([fork, plain]);
  }

  /** Where a symbolic link leads in the fork. `directory` gives the link's own, from the root. */
  targetInFork(target: ByteString, directory: () => ByteString): ByteString {
    const isAbsolute = target.startsWith('/');
    if (!isAbsolute && !target.includes('..')) return target;
    const path = isAbsolute ? target : posix.join(directory(), target);
    if (!isAbsolute && !path.startsWith('../')) return target;
    const rest = this.#restInOrigin(isAbsolute ? path : `${this.fork}/${path}`);
    return rest === undefined ? target : this.fork + rest;
  }

  targetInWorkspace(target: ByteString): ByteString {
    return isWithin(this.fork, target) ? this.workspace + target.slice(this.fork.length) : target;
  }

  /** `root` is one of the fork's two paths. */
  textInFork(text: ByteString, root: ByteString): ByteString {
    return text.replace(this.#anyPath, (path) => {
      const rest = this.#restInOrigin(path);
      return rest === undefined ? path : root + rest;
    });
  }

  textInWorkspace(text: ByteString): ByteString {
    return text.replace(this.#ownPath, () => this.workspace);
  }

  /** What is left of a path once it has entered an origin, perhaps through links of the host's. */
  #restInOrigin(path: ByteString): ByteString | undefined {
    let [at, names, links] = ['', path.split('/'), 0];
    for (let name = names.shift(); name !== undefined && links <= MAX_LINKS; name = names.shift()) {
      const next = name === '..' ? directoryOf(at) : name === '' || name === '.' ? at : `${at}/${name}`;
      if (next !== at && (next === this.fork || this.origins.includes(next))) {
        const inside = posix.normalize(`./${names.join('/')}`).split('/');
        if (inside[0] !== '..') return next === this.fork ? undefined : ['', ...names].join('/');
        [at, names] = [next, inside];
        continue;
      }
      const found = next.length <= at.length || this.#onHost(next);
      if (found === false) return undefined;
      if (found === true) at = next;
      else [at, names, links] = [found.startsWith('/') ? '' : at, [...found.split('/'), ...names], links + 1];
    }
    return undefined;
  }

  /** It enters no FUSE mount, whose server may be this one or be waiting for it. In `/proc`, links depend on who asks. */
  #onHost(path: ByteString): ByteString | boolean {
    const known = this.#host.get(path);
    if (known !== undefined) return known;
    const isClosed = (): boolean =>
      path === '/proc' ||
      path.includes('\0') ||
      mountTable(' - fuse').some((mount) => fromText(mount.path) === path);
    const found =
      !isClosed() && (tolerating(NOT_A_LINK, () => fs.readlinkSync(toBuffer(path), 'latin1')) ?? true);
    if (this.#host.size >= REMEMBERED) this.#host.clear();
    this.#host.set(path, found);
    return found;
  }
}
