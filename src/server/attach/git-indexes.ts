/**
 * A file has another inode number and ctime in the mount than in the plain directory, so git would take every file
 * as changed. This translates the statuses in git's indexes from one side to the other. `git update-index --refresh`
 * would read every file, and run whatever programs the repository's configuration names.
 */
import fs from 'node:fs';
import { posix } from 'node:path';
import { type FileNode, Files } from '../../history/vcs/files.js';
import { GitDirectory } from '../../history/vcs/git-directory.js';
import { type FileStatus, IndexStatuses } from '../../history/vcs/index-status.js';
import { ABSENT, unlessUnreadable } from '../../history/vcs/unreadable.js';
import { blankInode, Edit, type Ino, type Inode, ROOT, type View } from '../../store/index.js';
import { type ByteString, joinPath, toBuffer, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { breathe } from '../../system/tasks.js';
import { DIRECTORY_TYPE } from '../../vfs/control.js';
import type { Live } from '../../vfs/live.js';
import { applyAttributes, readXattrs } from './host-files.js';
import { type HostStat, statOf } from './host-stat.js';
import { Mirrors } from './mirrors.js';

type Side = 'mount' | 'plain';

const NOT_SEARCHED = ['.git', 'node_modules'];
/** Git cannot work below this. */
const MAX_PATH_BYTES = 4096;
const WRITE_BYTES = 1 << 20;

function hostStat(path: ByteString): HostStat | undefined {
  return tolerating(ABSENT, () => statOf(toBuffer(path)));
}

function hostStatus(stat: HostStat): FileStatus {
  return { ...stat, ino: parseInt(stat.id.slice(-8), 16) };
}

/** The directories that hold a `.git`. */
async function workingTreesIn(view: View): Promise<ByteString[]> {
  const found: ByteString[] = [];
  for (const pending: [ByteString, Ino][] = [['', ROOT]]; pending.length > 0; await breathe()) {
    const [path, ino] = pending.pop()!;
    const directory = view.inode(ino);
    if (view.child(directory, '.git') !== undefined) found.push(path);
    if (directory.subdirectories === 0 || path.length > MAX_PATH_BYTES) continue;
    view.list(directory, 0, (name, child, type) => {
      if (type === DIRECTORY_TYPE && !NOT_SEARCHED.includes(name))
        pending.push([joinPath(path, name), child]);
      return true;
    });
  }
  return found;
}

/** The working tree that holds this directory, which may begin above the workspace. */
function workingTreeAround(node: FileNode | undefined): FileNode | undefined {
  if (!node || node.child('.git')) return node;
  return node.path === '/' ? undefined : workingTreeAround(node.files.parentOf(node));
}

function attributesOf(path: Buffer): Inode {
  const { mode, uid, gid, mtime } = statOf(path);
  return { ...blankInode(mode, uid, gid, mtime), xattrs: readXattrs(path) };
}

/**
 * Replaces an index under git's lock, unless it has changed since `before`. It keeps its mtime, by which git knows
 * whose statuses are too new to trust. The lock is taken only when the content is on the disk, so a kill leaves none.
 */
function replaceIndex(path: ByteString, before: HostStat, content: Buffer): void {
  const [index, lock, draft] = [toBuffer(path), toBuffer(`${path}.lock`), toBuffer(`${path}.epochfs`)];
  const directory = toBuffer(posix.dirname(path));
  const directoryAttributes = attributesOf(directory);
  try {
    fs.rmSync(draft, { force: true });
    fs.writeFileSync(draft, content, { flag: 'wx', flush: true });
    applyAttributes(draft, attributesOf(index));
    fs.linkSync(draft, lock);
    if (hostStat(path)?.identity === before.identity) fs.renameSync(lock, index);
    else fs.unlinkSync(lock);
  } finally {
    fs.rmSync(draft, { force: true });
    applyAttributes(directory, directoryAttributes, hostStat(posix.dirname(path)));
  }
}

class Translator {
  readonly #mirrors: Mirrors;

  constructor(
    private readonly live: Live,
    private readonly files: Files,
    private readonly to: Side,
  ) {
    this.#mirrors = new Mirrors(live.store);
  }

  /** The index of a linked worktree, or of a repository around the workspace, lies outside it. */
  async translate(top: FileNode): Promise<void> {
    const git = GitDirectory.of(top);
    const file = git?.node.fileAt('index');
    const before = file && hostStat(file.path);
    if (!git || !file || !before) return;
    const ino = this.#inoAt(file.path);
    if (ino !== undefined && !this.#mirrors.isCurrent(before, this.live.head, ino)) return;
    const index = new IndexStatuses(file.content(), git.idBytes);
    if (!(await this.#translateEntries(index, top.path))) return;
    const content = index.content();
    if (ino !== undefined && this.to === 'mount') this.#rewrite(ino, content);
    else if (!content.equals(fs.readFileSync(toBuffer(file.path)))) replaceIndex(file.path, before, content);
    // The two now differ only in what each says of its own side, so neither must replace the other.
    if (ino !== undefined) this.#mirrors.record(hostStat(file.path)!, this.live.head, ino);
  }

  /** Only an entry that is clean on one side becomes so on the other. Says whether any did. */
  async #translateEntries(index: IndexStatuses, top: ByteString): Promise<boolean> {
    const { head } = this.live;
    let changed = false;
    for (const [name, at] of index.entries()) {
      await breathe();
      const path = `${top}/${name}`;
      const ino = this.#inoAt(path);
      if (ino === undefined) continue;
      const mounted = { ...head.inode(ino), ino };
      if (index.has(at, mounted) !== (this.to === 'plain')) continue;
      const stat = hostStat(path);
      if (!stat || !this.#mirrors.isCurrent(stat, head, ino)) continue;
      if (this.to === 'mount' && !index.has(at, hostStatus(stat))) continue;
      index.set(at, this.to === 'mount' ? mounted : hostStatus(stat));
      changed = true;
    }
    return changed;
  }

  #inoAt(path: ByteString): Ino | undefined {
    const root = this.files.root.path;
    return isWithin(root, path) ? this.live.head.resolve(path.slice(root.length + 1)) : undefined;
  }

  #rewrite(ino: Ino, content: Buffer): void {
    const { store, branch, head } = this.live;
    const { mtime } = head.inode(ino);
    for (let at = 0; at < content.length; at += WRITE_BYTES) {
      const part = content.subarray(at, at + WRITE_BYTES);
      store.edit(branch, new Edit().write(ino, at, part).setAttributes(ino, { mtime }));
    }
  }
}

/**
 * Call it while the directory at `path` is plain and equal to the live tree: after an import, or at the end of an
 * unmount. It never fails, because git mends an index that is left as it was, at its next `status`.
 */
export async function translateGitIndexes(live: Live, path: string, to: Side): Promise<void> {
  const files = new Files(live.head, path);
  const translator = new Translator(live, files, to);
  const inside = await workingTreesIn(live.head).catch(() => []);
  for (const tree of new Set(['', ...inside])) {
    const top = unlessUnreadable(() => workingTreeAround(files.root.at(tree)));
    if (!top) continue;
    await translator
      .translate(top)
      .catch((err: unknown) =>
        live.store.log.warn({ err, path: toText(top.path) }, "left git's index as it is"),
      );
  }
}
