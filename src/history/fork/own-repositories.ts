/**
 * A linked worktree's or a submodule's `.git` is a file that may lead out of the workspace. In a fork it becomes a
 * repository, with copies of the refs, the index and the settings, that borrows the objects.
 */
import { constants } from 'node:fs';
import fs from 'node:fs/promises';
import { posix } from 'node:path';
import { Edit, type Ino, isFile, type View } from '../../store/index.js';
import { type ByteString, directoryOf, joinPath, toBuffer } from '../../system/bytes.js';
import { isWithin } from '../../system/mounts.js';
import type { Live } from '../../vfs/live.js';
import { searchTop } from '../vcs/stale-locks.js';
import { LOCK_NAME } from '../vcs/systems.js';
import { unlessUnreadable } from '../vcs/unreadable.js';

const WRITTEN_BYTES = 1 << 20;
const MAX_TEXT_BYTES = 1 << 20;
/** What the worktrees of a repository share, apart from the objects. */
const SHARED = ['config', 'packed-refs', 'refs', 'reftable', 'info', 'hooks', 'shallow', 'logs/refs/stash'];
const NOT_COPIED = /^(?:objects|worktrees|modules|lfs|annex|rr-cache|gitdir|commondir|locked)$/;

type Copies = Map<ByteString, { mode: number; data?: Buffer }>;

export interface Repository {
  /** The `.git` file that it replaces. */
  ino: Ino;
  copies: Copies;
}

function textIn(view: View, path: ByteString): ByteString {
  const ino = view.resolve(path);
  return ino !== undefined && isFile(view.inode(ino))
    ? view.content(ino, MAX_TEXT_BYTES).toString('latin1')
    : '';
}

/** Each `.git` file near the root or of a submodule, with the path that it holds. */
function gitFilesIn(view: View, root: ByteString): [Ino, ByteString][] {
  const withGit = searchTop(view).searched.filter(({ ino }) => view.child(view.inode(ino), '.git'));
  const tops = new Set(withGit.map(({ path }) => path));
  const found: [Ino, ByteString][] = [];
  for (const top of tops) {
    const [, path] = /^gitdir: ([^\r\n]+)/.exec(textIn(view, joinPath(top, '.git'))) ?? [];
    if (path === undefined) continue;
    found.push([view.resolve(joinPath(top, '.git'))!, posix.resolve(root, top, path)]);
    for (const [, below] of textIn(view, joinPath(top, '.gitmodules')).matchAll(/^\s*path\s*=\s*(.*\S)/gm))
      tops.add(joinPath(top, below!));
  }
  return found;
}

/** On other threads: the repository may lie in another workspace, whose server may be waiting for this one. */
async function copy(copies: Copies, from: ByteString, to: ByteString): Promise<void> {
  const link = await fs.lstat(toBuffer(from)).catch(() => undefined);
  const stat = link?.isSymbolicLink() ? await fs.stat(toBuffer(from)).catch(() => undefined) : link;
  if (!stat || LOCK_NAME.test(posix.basename(from))) return;
  if (stat.isFile()) {
    const data = await fs.readFile(toBuffer(from)).catch(() => undefined);
    if (data) copies.set(to, { mode: stat.mode, data });
  }
  if (!stat.isDirectory() || (link !== stat && to.includes('/'))) return;
  copies.set(to, { mode: stat.mode });
  for (const name of await namesIn(from)) await copy(copies, `${from}/${name}`, `${to}/${name}`);
}

function namesIn(directory: ByteString): Promise<ByteString[]> {
  return fs.readdir(toBuffer(directory), 'latin1').catch(() => []);
}

function put(copies: Copies, path: ByteString, text: ByteString): void {
  copies.set(path, { mode: constants.S_IFREG | 0o644, data: toBuffer(text) });
}

async function copiesOf(directory: ByteString): Promise<Copies> {
  const copies: Copies = new Map();
  const named = await fs.readFile(toBuffer(`${directory}/commondir`), 'latin1').catch(() => undefined);
  const common = posix.resolve(directory, named?.trimEnd() ?? '.');
  const shared = await namesIn(common);
  // Two stacks of reftables cannot be made one, so there the shared part stays apart.
  const prefix = named && shared.includes('reftable') ? 'common/' : '';
  for (const name of named ? SHARED : []) await copy(copies, `${common}/${name}`, prefix + name);
  for (const name of await namesIn(directory))
    if (!NOT_COPIED.test(name)) await copy(copies, `${directory}/${name}`, name);
  if (prefix) put(copies, 'commondir', 'common\n');
  put(copies, `${prefix}objects/info/alternates`, `${common}/objects\n`);
  const lfs = shared.includes('lfs') ? `[lfs]\n\tstorage = "${common.replace(/["\\]/g, '\\$&')}/lfs"\n` : '';
  for (const [path, added] of [
    [`${prefix}config`, `[core]\n\tbare = false\n${lfs}`],
    ['config.worktree', ''],
  ] as const) {
    const text = copies.get(path)?.data?.toString('latin1');
    if (text)
      put(copies, path, `${text.replace(/^[ \t]*(?:worktree|bare)[ \t]*=.*\n?/gim, '').trimEnd()}\n${added}`);
  }
  return copies;
}

/** `roots` are the fork's path and those of its origins, ending with the workspace's. */
export async function outsideRepositories({ head }: Live, roots: ByteString[]): Promise<Repository[]> {
  const found: Repository[] = [];
  for (const [ino, named] of unlessUnreadable(() => gitFilesIn(head, roots.at(-1)!)) ?? []) {
    const isInside = (path: ByteString): boolean => roots.some((root) => isWithin(root, path));
    const real = isInside(named) ? named : await fs.realpath(toBuffer(named), 'latin1').catch(() => named);
    const copies = isInside(real) ? undefined : await copiesOf(real);
    if (copies?.has('HEAD')) found.push({ ino, copies });
  }
  return found;
}

/** The directory gets its name last, so after a crash there is either the file or the whole repository. */
export function install({ store, branch, head }: Live, { ino: file, copies }: Repository): void {
  const inode = head.find(file);
  if (!inode) return;
  const {
    uid,
    gid,
    links: [link],
  } = inode;
  const make = (directory: Ino, name: ByteString, mode: number): Ino => {
    const ino = store.nextIno();
    store.edit(branch, new Edit().create(ino, directory, name, { mode, uid, gid, rdev: 0, target: '' }));
    return ino;
  };
  const draft = `.git-${store.nextIno()}`;
  const made = new Map([['', make(link![0], draft, constants.S_IFDIR | 0o755)]]);
  const ensure = (path: ByteString, mode = constants.S_IFDIR | 0o755): Ino => {
    if (!made.has(path)) made.set(path, make(ensure(directoryOf(path)), posix.basename(path), mode));
    return made.get(path)!;
  };
  for (const [path, { mode, data }] of copies) {
    const ino = ensure(path, mode);
    for (let at = 0; data && at < data.length; at += WRITTEN_BYTES)
      store.edit(branch, new Edit().write(ino, at, data.subarray(at, at + WRITTEN_BYTES)));
  }
  const top = made.get('')!;
  store.edit(
    branch,
    new Edit()
      .unlink(top, link![0], draft)
      .unlink(file, ...link!)
      .link(top, ...link!),
  );
}
