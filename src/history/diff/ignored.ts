import ignore, { type Ignore } from 'ignore';
import { isFile, type View } from '../../store/index.js';
import { type ByteString, directoryOf, joinPath, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';

const MAX_RULE_BYTES = 1 << 20;

/** Git's ignore rules, as an epoch holds them: each `.gitignore`, and `.git/info/exclude` at the root. */
export class IgnoreRules {
  readonly #rules = new Map<ByteString, Ignore | undefined>();
  readonly #roots = new Map<ByteString, ByteString | undefined>();

  /** A rule file is read from the first view that has it. */
  constructor(private readonly views: View[]) {}

  /** The topmost directory that is ignored or is a `.git`, among `directory` and those above it. */
  foldedRootOf(directory: ByteString): ByteString | undefined {
    if (directory === '') return undefined;
    if (!this.#roots.has(directory)) {
      const folds = (): boolean => /(^|\/)\.git$/.test(directory) || this.matches(directory, true);
      this.#roots.set(
        directory,
        this.foldedRootOf(directoryOf(directory)) ?? (folds() ? directory : undefined),
      );
    }
    return this.#roots.get(directory);
  }

  /** Whether a rule names this path itself. The nearest rule file that has an opinion decides. */
  matches(path: ByteString, isDirectory: boolean): boolean {
    for (let directory = path; directory !== '';) {
      directory = directoryOf(directory);
      const relative =
        toText(path.slice(directory.length && directory.length + 1)) + (isDirectory ? '/' : '');
      const verdict = this.#rulesIn(directory)?.test(relative);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }

  #rulesIn(directory: ByteString): Ignore | undefined {
    if (!this.#rules.has(directory)) {
      const texts = [
        ...(directory === '' ? ['.git/info/exclude'] : []),
        joinPath(directory, '.gitignore'),
      ].flatMap((path) => this.#read(path) ?? []);
      this.#rules.set(
        directory,
        texts.length > 0
          ? ignore({ ignorecase: false, allowRelativePaths: true }).add(texts.join('\n'))
          : undefined,
      );
    }
    return this.#rules.get(directory);
  }

  #read(path: ByteString): string | undefined {
    for (const view of this.views) {
      const ino = view.resolve(path);
      if (ino !== undefined && isFile(view.inode(ino))) {
        return tolerating(['STORE_DAMAGED'], () =>
          new TextDecoder().decode(view.content(ino, MAX_RULE_BYTES)),
        );
      }
    }
    return undefined;
  }
}
