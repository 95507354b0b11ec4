/** One git directory: a repository's own, a submodule's, or the record of a linked worktree. */
import type { ByteString } from '../../system/bytes.js';
import { settingsIn } from './config-file.js';
import type { FileNode } from './files.js';
import type { Index } from './index-file.js';
import { Objects } from './objects.js';
import { readIndex } from './read-index.js';
import { FileRefs } from './refs/files.js';
import type { RefStore } from './refs/store.js';
import { TableRefs } from './refs/tables.js';

const MAX_SYMBOLIC_DEPTH = 5;

/** The path that a file such as `commondir` holds. */
export function pathIn(file: FileNode | undefined): ByteString | undefined {
  return file?.text(8192).split(/[\r\n]/)[0] || undefined;
}

export class GitDirectory {
  /** What all worktrees share: the objects, the configuration and most refs. */
  readonly common: FileNode;
  #refs: RefStore | undefined;
  #main: GitDirectory | undefined;
  #index: Index | undefined;
  #objects: Objects | undefined;

  private constructor(readonly node: FileNode) {
    this.common = node.at(pathIn(node.fileAt('commondir')) ?? '.') ?? node;
  }

  static at(node: FileNode | undefined): GitDirectory | undefined {
    return node?.isDirectory && node.child('HEAD') ? new GitDirectory(node) : undefined;
  }

  /** The one that a working tree's `.git` is, or names. */
  static of(top: FileNode): GitDirectory | undefined {
    const node = top.at('.git');
    if (!node?.isFile) return GitDirectory.at(node);
    const [, path] = /^gitdir: ([^]+)/.exec(pathIn(node) ?? '') ?? [];
    if (path === undefined) return undefined;
    return (
      GitDirectory.at(top.at(path)) ?? (top.files.isPlaced ? undefined : GitDirectory.#inside(top, path))
    );
  }

  /**
   * Git notes a linked worktree's directory by its absolute path. If the place of the mount is not known, this
   * looks for the end of that path in the workspace. A worktree's record must name the `.git` in return.
   */
  static #inside({ files, path: topPath }: FileNode, path: ByteString): GitDirectory | undefined {
    const gitFile = `${topPath.slice(files.root.path.length)}/.git`;
    for (const { index } of path.startsWith('/') ? path.matchAll(/\/(?=[^/])/g) : []) {
      const git = GitDirectory.at(files.root.at(path.slice(index + 1)));
      const expected = path.slice(0, index) + gitFile;
      if (git && (pathIn(git.node.fileAt('gitdir')) ?? (gitFile === '/.git' && expected)) === expected)
        return git;
    }
    return undefined;
  }

  /** The repository's own git directory. */
  get main(): GitDirectory {
    return (this.#main ??= this.common.path === this.node.path ? this : new GitDirectory(this.common));
  }

  get idBytes(): number {
    return this.setting('extensions.objectformat') === 'sha256' ? 32 : 20;
  }

  /** In a linked worktree's record, only HEAD and the other refs that are its own. */
  get refs(): RefStore {
    this.#refs ??= this.node.fileAt('reftable/tables.list')
      ? new TableRefs(this.node, this.idBytes)
      : new FileRefs(this.node);
    return this.#refs;
  }

  get index(): Index {
    return (this.#index ??= readIndex(this.node, this.idBytes));
  }

  get objects(): Objects {
    return (this.#objects ??= new Objects(this.common.at('objects'), this.idBytes));
  }

  /** From the repository's own file alone, as git reads the settings that concern its format. */
  setting(key: string): ByteString | null | undefined {
    return settingsIn(this.common.fileAt('config')).findLast(([name]) => name === key)?.[1];
  }

  /** The git directory that stores a ref for this worktree. */
  ownerOf(name: ByteString): GitDirectory {
    return /^refs\/(?!(?:worktree|bisect|rewritten)\/)/.test(name) ? this.main : this;
  }

  /** The object that a ref leads to. `read` may stand in for the stores. */
  resolve(
    name: ByteString,
    read = (owner: GitDirectory, name: ByteString): ByteString | undefined => owner.refs.get(name)?.value,
  ): string | undefined {
    for (let depth = 0; depth < MAX_SYMBOLIC_DEPTH; depth++) {
      const value = read(this.ownerOf(name), name);
      if (!value?.startsWith('ref: ')) return value;
      name = value.slice('ref: '.length);
    }
    return undefined;
  }

  /** Whether the index has this file, or for a directory anything below it. */
  tracks(path: ByteString, isDirectory: boolean): boolean {
    const { index } = this;
    const position = index.seek(path);
    if (index.nameAt(position) === path) return true;
    if (isDirectory && index.nameAt(index.seek(`${path}/`))?.startsWith(`${path}/`)) return true;
    const sparse = index.nameAt(position - 1);
    if (!sparse?.endsWith('/') || !path.startsWith(sparse)) return false;
    let entry: { mode: number; id: string } | undefined = index.entryAt(position - 1);
    for (const name of path.slice(sparse.length).split('/'))
      entry = entry?.mode === 0o40000 ? this.objects.tree(entry.id).get(name) : undefined;
    return entry !== undefined;
  }
}
