import type { ByteString } from '../../system/bytes.js';
import { Config } from './config.js';
import type { FileNode } from './files.js';
import { GitDirectory } from './git-directory.js';
import { IgnoreRules } from './ignore-rules.js';
import { unlessUnreadable } from './unreadable.js';

/** The files of rules that hold in a directory, from the one that counts most. */
export interface RuleChain {
  /** The directory that the patterns start from. */
  base: ByteString;
  rules: IgnoreRules;
  next: RuleChain | undefined;
}

/** The top of a repository's files, or else the workspace's root, in several views at once. */
export class WorkingTree {
  readonly #gits: GitDirectory[];
  /** Those whose index has not proved unreadable. */
  readonly #tracking: Set<GitDirectory>;
  #config: Config | undefined;

  /** `tops` is the directory at `path`, in each view that has it. */
  constructor(
    readonly path: ByteString,
    private readonly tops: FileNode[],
  ) {
    this.#gits = tops.flatMap((top) => unlessUnreadable(() => GitDirectory.of(top)) ?? []);
    this.#tracking = new Set(this.#gits);
  }

  /** A `.git` file counts even if what it names is out of reach. */
  get isRepository(): boolean {
    return this.#gits.length > 0 || this.tops.some((top) => top.child('.git')?.isFile);
  }

  /** The paths of its repository's directory, where that lies in the workspace. */
  get gitPaths(): ByteString[] {
    return this.#gits.flatMap(({ common }) => common.files.relative(common) || []);
  }

  /** The rules that count less than any `.gitignore`. */
  outerRules(): RuleChain | undefined {
    const { excludesFile } = this.#settings();
    const global = this.withRules(this.path, this.tops, (top) => top.at(excludesFile), undefined);
    return this.withRules(this.path, this.#gits, ({ common }) => common.at('info/exclude'), global);
  }

  /** Puts before `next` the first file of rules that is found in one of `places`. */
  withRules<Place>(
    base: ByteString,
    places: Place[],
    find: (place: Place) => FileNode | undefined,
    next: RuleChain | undefined,
  ): RuleChain | undefined {
    for (const place of places) {
      const rules = unlessUnreadable(() => {
        const file = find(place);
        return file?.isFile ? IgnoreRules.of(file, this.#settings().ignoreCase) : undefined;
      });
      if (rules) return { base, rules, next };
    }
    return next;
  }

  /** `path` starts at the workspace's root. */
  tracks(path: ByteString, isDirectory: boolean): boolean {
    const relative = path.slice(this.path.length && this.path.length + 1);
    for (const git of this.#tracking) {
      if (!unlessUnreadable(() => git.index)) this.#tracking.delete(git);
      else if (unlessUnreadable(() => git.tracks(relative, isDirectory))) return true;
    }
    return false;
  }

  #settings(): Config {
    const [git] = this.#gits;
    return (this.#config ??= new Config(
      this.tops.find(({ files }) => files === git?.node.files) ?? this.tops[0]!,
      git,
    ));
  }
}
