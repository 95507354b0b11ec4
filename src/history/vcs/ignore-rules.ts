/** One file of git's ignore rules. */
import type { ByteString } from '../../system/bytes.js';
import { ParsedFiles } from './cache.js';
import type { FileNode } from './files.js';
import { type Budget, foldCase, Glob } from './glob.js';

const MAX_BYTES = 4 << 20;
const cache = new ParsedFiles<IgnoreRules>(32 << 20, ({ bytes }) => bytes * 20);

interface Rule {
  line: number;
  ignores: boolean;
  onlyDirectories: boolean;
  /** Whether it is about the whole path from the rule file's directory, and not just the last name. */
  anchored: boolean;
}

/** A space after a backslash stays. */
function withoutTrailingSpaces(line: ByteString): ByteString {
  let end = 0;
  for (let at = 0; at < line.length; at++) {
    if (line[at] === '\\') end = ++at + 1;
    else if (line[at] !== ' ') end = at + 1;
  }
  return line.slice(0, end);
}

export class IgnoreRules {
  readonly bytes: number;
  /** The last rule without wildcards for each name, and for each path with a slash before it. */
  readonly #forFiles = new Map<ByteString, Rule>();
  readonly #forDirectories = new Map<ByteString, Rule>();
  /** Last first. */
  readonly #globs: (Rule & { glob: Glob })[] = [];

  constructor(
    text: ByteString,
    private readonly ignoreCase: boolean,
  ) {
    this.bytes = text.length;
    for (const [number, line] of text
      .replace(/^\xef\xbb\xbf/, '')
      .split('\n')
      .entries()) {
      if (!line.startsWith('#')) this.#add(withoutTrailingSpaces(line.replace(/\r$|\0[^]*/, '')), number);
    }
    this.#globs.reverse();
  }

  static of(file: FileNode, ignoreCase: boolean): IgnoreRules {
    return cache.get(file, () => new IgnoreRules(file.text(MAX_BYTES), ignoreCase), ignoreCase);
  }

  /** Whether the last rule that matches ignores the path, which starts at the rule file's directory. */
  verdict(given: ByteString, isDirectory: boolean, budget: Budget): boolean | undefined {
    const path = this.ignoreCase ? foldCase(given) : given;
    let names: ByteString[] | undefined;
    const [name, literals] = [
      [path.slice(path.lastIndexOf('/') + 1)],
      isDirectory ? this.#forDirectories : this.#forFiles,
    ];
    const [byName, byPath] = [literals.get(name[0]!), literals.get(`/${path}`)];
    const literal = byName && byName.line > (byPath?.line ?? -1) ? byName : byPath;
    budget.steps -= 1 + (path.length >> 3);
    for (const rule of this.#globs) {
      if (rule.line < (literal?.line ?? -1) || --budget.steps < 0) break;
      if (
        (isDirectory || !rule.onlyDirectories) &&
        rule.glob.matches(rule.anchored ? (names ??= path.split('/')) : name, budget)
      )
        return rule.ignores;
    }
    return literal?.ignores;
  }

  #add(text: ByteString, line: number): void {
    const [ignores, onlyDirectories] = [!text.startsWith('!'), text.endsWith('/')];
    const body = text.slice(ignores ? 0 : 1, onlyDirectories ? -1 : undefined);
    const pattern = body.replace(/^\//, '');
    const rule = { line, ignores, onlyDirectories, anchored: body.includes('/') };
    if (/[*?[\\]/.test(pattern))
      return void this.#globs.push({ ...rule, glob: new Glob(pattern, this.ignoreCase) });
    const key = (rule.anchored ? '/' : '') + (this.ignoreCase ? foldCase(pattern) : pattern);
    this.#forDirectories.set(key, rule);
    if (!onlyDirectories) this.#forFiles.set(key, rule);
  }
}
