/** Which paths some lists of rules protect. */
import { constants } from 'node:fs';
import type { Ino, Session, Store, View } from '../../store/index.js';
import { type ByteString, directoryOf, fromText, joinPath } from '../../system/bytes.js';
import { IgnoreRules } from '../vcs/ignore-rules.js';
import { DIRECTORIES } from '../vcs/systems.js';

/** As the last rule of a list, it protects version control and the root too. */
export const EVERYTHING = '*';
const REMEMBERED = 10_000;

type Patterns = readonly string[];

interface Directory {
  isProtected: boolean;
  isVcs: boolean;
}

interface List {
  all: IgnoreRules;
  /** `*.lock` is not meant to lock git, so in version control's directories only the rules that name one count. */
  inVcs: IgnoreRules;
}

const lists = new WeakMap<Patterns, List>();
const protections = new WeakMap<object, [workspace: Patterns | undefined, Protection | undefined]>();

export function namesVcs(pattern: string): boolean {
  return pattern.split(/^!|\//).some((name) => DIRECTORIES.has(name));
}

function listOf(patterns: Patterns): List {
  const compiled = (some: Patterns): IgnoreRules => new IgnoreRules(fromText(some.join('\n')), false);
  if (!lists.has(patterns))
    lists.set(patterns, { all: compiled(patterns), inVcs: compiled(patterns.filter(namesVcs)) });
  return lists.get(patterns)!;
}

function isVcs(parent: Directory, path: ByteString): boolean {
  return parent.isVcs || DIRECTORIES.has(path.slice(path.lastIndexOf('/') + 1));
}

export class Protection {
  readonly #lists: List[];
  readonly #root: Directory;
  readonly #directories = new Map<ByteString, Directory>();

  constructor(given: readonly Patterns[]) {
    this.#lists = given.map(listOf);
    this.#root = { isProtected: given.some((patterns) => patterns.at(-1) === EVERYTHING), isVcs: false };
  }

  /** What holds for a session. Without one, what holds for them all. Undefined if there is no rule. */
  static of({ sessions }: Store, session?: Session): Protection | undefined {
    const [{ rules }, key] = [sessions, session?.rules ?? sessions];
    let known = protections.get(key);
    if (!known || known[0] !== rules) {
      const all = [rules ?? [], ...(session?.rules ?? [])].filter(({ length }) => length > 0);
      protections.set(key, (known = [rules, all.length > 0 ? new Protection(all) : undefined]));
    }
    return known[1];
  }

  covers(path: ByteString, isDirectory: boolean): boolean {
    if (isDirectory) return this.#directory(path).isProtected;
    return this.#matches(this.#directory(directoryOf(path)), path, false);
  }

  /**
   * The first protected path that a directory would hold if it were at `path`. It gives null if it has looked at `limit`
   * entries, and undefined if there is none.
   */
  firstBelow(view: View, ino: Ino, path: ByteString, limit = Infinity): ByteString | null | undefined {
    let found: ByteString | null | undefined;
    for (const stack: [Ino, ByteString][] = [[ino, path]]; stack.length > 0 && found === undefined;) {
      const [directory, above] = stack.pop()!;
      view.list(view.inode(directory), 0, (name, child, type) => {
        const [below, isDirectory] = [joinPath(above, name), type << 12 === constants.S_IFDIR];
        if (this.covers(below, isDirectory)) found = below;
        else if (--limit <= 0) found = null;
        else if (isDirectory) stack.push([child, below]);
        return found === undefined;
      });
    }
    return found;
  }

  #matches(parent: Directory, path: ByteString, isDirectory: boolean): boolean {
    const [inVcs, budget] = [isVcs(parent, path), { steps: Infinity }];
    return (
      parent.isProtected ||
      this.#lists.some((list) => (inVcs ? list.inVcs : list.all).verdict(path, isDirectory, budget))
    );
  }

  #directory(path: ByteString): Directory {
    if (this.#directories.size > REMEMBERED) this.#directories.clear();
    const unknown: ByteString[] = [];
    for (; path !== '' && !this.#directories.has(path); path = directoryOf(path)) unknown.push(path);
    let directory = this.#directories.get(path) ?? this.#root;
    for (const below of unknown.reverse()) {
      directory = { isProtected: this.#matches(directory, below, true), isVcs: isVcs(directory, below) };
      this.#directories.set(below, directory);
    }
    return directory;
  }
}
