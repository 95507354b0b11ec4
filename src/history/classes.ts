/** Sorts paths into the classes that diff, undo and merge treat differently. */
import { NotFetched, type View } from '../store/index.js';
import { type ByteString, directoryOf } from '../system/bytes.js';
import { type FileNode, Files } from './vcs/files.js';
import { DIRECTORIES, FILES, GIT, type System } from './vcs/systems.js';
import { unlessUnreadable } from './vcs/unreadable.js';
import { type RuleChain, WorkingTree } from './vcs/working-tree.js';

export type PathClass =
  /** All that is nothing else, and whatever git tracks, with the directories that lead to it. */
  | { kind: 'source' }
  /** `root` is the topmost directory above it that is ignored and holds nothing tracked, or else the path itself. */
  | { kind: 'ignored'; root: ByteString }
  /** `root` is the `.git` or the like, and `record` the innermost record in it of a linked worktree or a submodule. */
  | { kind: 'vcs'; root: ByteString; record?: ByteString; isLock: boolean };

type VcsClass = Extract<PathClass, { kind: 'vcs' }>;

/** What is known of a directory, and holds for all that is in it. */
interface Directory {
  class: PathClass;
  /** The directory in each view that has it. */
  nodes: FileNode[];
  tree: WorkingTree;
  rules: RuleChain | undefined;
  /** Whether a rule names it or a directory above it. Then no rule can include anything in it again. */
  isExcluded: boolean;
  system?: System;
}

const SOURCE: PathClass = { kind: 'source' };
/** Real rules take some hundred comparisons for a path. This bounds hostile ones to milliseconds. */
const MAX_STEPS = 500_000;

function nameOf(path: ByteString): ByteString {
  return path.slice(path.lastIndexOf('/') + 1);
}

function childrenOf(nodes: FileNode[], name: ByteString): FileNode[] {
  return nodes.flatMap((node) => unlessUnreadable(() => node.child(name)) ?? []);
}

function isExcluded({ isExcluded, rules }: Directory, path: ByteString, isDirectory: boolean): boolean {
  const budget = { steps: MAX_STEPS };
  for (let file = rules; file && !isExcluded && budget.steps > 0; file = file.next) {
    const verdict = file.rules.verdict(
      path.slice(file.base.length && file.base.length + 1),
      isDirectory,
      budget,
    );
    if (verdict !== undefined) return verdict;
  }
  return isExcluded;
}

/** Git follows no link to a `.gitignore`. */
function withOwnRules(directory: Directory, path: ByteString): Directory {
  const { tree, nodes, rules, isExcluded } = directory;
  if (isExcluded) return directory;
  return { ...directory, rules: tree.withRules(path, nodes, (node) => node.child('.gitignore'), rules) };
}

function classInside(parent: Directory, above: VcsClass, path: ByteString, nodes?: FileNode[]): VcsClass {
  const relative = path.slice((above.record ?? above.root).length + 1);
  if (nodes && parent.system === GIT) {
    const isSubmodule = relative.startsWith('modules/') && childrenOf(nodes, 'HEAD').length > 0;
    const isRecord = isSubmodule || /^worktrees\/[^/]+$/.test(relative);
    return isRecord ? { ...above, record: path } : above;
  }
  return { ...above, isLock: parent.system!.locks?.test(relative) ?? false };
}

/** It remembers what it has read of each directory, so after a live view has changed, make a new one. */
export class Classifier {
  readonly #directories = new Map<ByteString, Directory>();
  /** Directories of any name that a `.git` file has led to. */
  readonly #gitPaths = new Set<ByteString>();

  /**
   * A file of rules is read from the first view that has it, and what any view tracks is source.
   * `root` is the absolute path of the mount. Without it, no rules or repositories outside the workspace count.
   */
  constructor(
    private readonly views: View[],
    private readonly root?: string,
  ) {}

  classify(path: ByteString, isDirectory: boolean): PathClass {
    if (isDirectory) return this.#directory(path).class;
    const parent = this.#directory(directoryOf(path));
    if (parent.class.kind === 'vcs') return classInside(parent, parent.class, path);
    if (FILES.test(nameOf(path)) && !this.#isTrackedSample(parent, path, false))
      return { kind: 'vcs', root: path, isLock: false };
    return this.#byRules(parent, path, false, isExcluded(parent, path, false));
  }

  /** For a directory, whether git tracks anything in it. */
  isTracked(path: ByteString, isDirectory: boolean): boolean {
    return this.#directory(directoryOf(path)).tree.tracks(path, isDirectory);
  }

  /** For work that cannot wait for a remote and start again. Without git's index, a path may be tracked, and so is a source. */
  classifyAtOnce(path: ByteString, isDirectory: boolean): PathClass {
    try {
      return this.classify(path, isDirectory);
    } catch (error) {
      if (error instanceof NotFetched) return SOURCE;
      throw error;
    }
  }

  #directory(path: ByteString): Directory {
    if (this.#directories.size === 0) this.#directories.set('', this.#top());
    const unknown: ByteString[] = [];
    for (; !this.#directories.has(path); path = directoryOf(path)) unknown.push(path);
    let directory = this.#directories.get(path)!;
    for (const below of unknown.reverse())
      this.#directories.set(below, (directory = this.#enter(directory, below)));
    return directory;
  }

  #top(): Directory {
    const nodes = this.views.map((view) => new Files(view, this.root).root);
    return this.#start(new WorkingTree('', nodes), nodes);
  }

  /** A repository has its own rules, even where those of the one around it ignore it. */
  #start(tree: WorkingTree, nodes: FileNode[]): Directory {
    for (const path of tree.gitPaths) if (path.startsWith(tree.path)) this.#gitPaths.add(path);
    return withOwnRules(
      { class: SOURCE, nodes, tree, rules: tree.outerRules(), isExcluded: false },
      tree.path,
    );
  }

  #enter(parent: Directory, path: ByteString): Directory {
    const nodes = childrenOf(parent.nodes, nameOf(path)).filter((node) => node.isDirectory);
    if (parent.class.kind === 'vcs')
      return { ...parent, nodes, class: classInside(parent, parent.class, path, nodes) };
    const system = this.#systemAt(parent, path, nodes);
    if (system) return { ...parent, nodes, system, class: { kind: 'vcs', root: path, isLock: false } };
    const nested = childrenOf(nodes, '.git').length > 0 ? new WorkingTree(path, nodes) : undefined;
    if (nested?.isRepository) return this.#start(nested, nodes);
    const excluded = isExcluded(parent, path, true);
    const sorted = this.#byRules(parent, path, true, excluded);
    return withOwnRules({ ...parent, nodes, class: sorted, isExcluded: excluded }, path);
  }

  #systemAt(parent: Directory, path: ByteString, nodes: FileNode[]): System | undefined {
    const system = this.#gitPaths.has(path) ? GIT : DIRECTORIES.get(nameOf(path));
    if (system?.marker && childrenOf(nodes, system.marker).length === 0) return undefined;
    return system && !this.#isTrackedSample(parent, path, true) ? system : undefined;
  }

  /** Git can track the files of another system, such as those that a test needs. */
  #isTrackedSample({ tree }: Directory, path: ByteString, isDirectory: boolean): boolean {
    return nameOf(path) !== '.git' && !this.#gitPaths.has(path) && tree.tracks(path, isDirectory);
  }

  #byRules(parent: Directory, path: ByteString, isDirectory: boolean, isExcluded: boolean): PathClass {
    if (parent.class.kind === 'ignored') return parent.class;
    return isExcluded && !parent.tree.tracks(path, isDirectory) ? { kind: 'ignored', root: path } : SOURCE;
  }
}
