/** The small text files in which Python and git record where a project lies, and how each reads in a fork. */
import { posix } from 'node:path';
import { CONTROL_NAME } from '../../api/names.js';
import { type Ino, type Inode, isSymlink, type Link, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { isWithin } from '../../system/mounts.js';
import { isPlainPath, type Relocation } from './relocation.js';

export type Kind = 'python' | 'git-file' | 'git-record' | 'git-config';

const PACKAGE_PATHS = /\.(?:pth|egg-link)$|^_+editable_.*\.py$/;
const PATH_SETTING = /^[ \t]*(?:worktree|hooksPath)[ \t]*=.*/gim;
const NO_REPOSITORY = `${CONTROL_NAME}/the-repository-is-outside-this-fork`;

function linkOf(view: View, ino: Ino | undefined): Link | undefined {
  return ino === undefined ? undefined : view.find(ino)?.links[0];
}

function childOf(view: View, directory: Ino, name: ByteString): Inode | undefined {
  const ino = view.child(view.inode(directory), name);
  return ino === undefined ? undefined : view.find(ino);
}

/** Some tools write the scripts before `pyvenv.cfg`, but all make the link to the interpreter first. */
function isInEnvironment(view: View, bin: Ino, top: Ino): boolean {
  const python = childOf(view, bin, 'python');
  if (python && isSymlink(python)) return true;
  return (childOf(view, top, 'pyvenv.cfg') ?? childOf(view, top, 'conda-meta')) !== undefined;
}

function kindAt(view: View, [directory, name]: Link): Kind | undefined {
  if (name === '.git') return 'git-file';
  if (name === 'pyvenv.cfg') return 'python';
  if (name === 'config' || name === 'config.worktree') {
    if (childOf(view, directory, 'HEAD')) return 'git-config';
  }
  const above = linkOf(view, directory);
  if (!above) return undefined;
  if (name === 'gitdir' || name === 'commondir')
    return linkOf(view, above[0])?.[1] === 'worktrees' ? 'git-record' : undefined;
  const isPython =
    above[1] === 'bin'
      ? isInEnvironment(view, directory, above[0])
      : above[1] === 'site-packages'
        ? PACKAGE_PATHS.test(name)
        : name === 'direct_url.json' && above[1].endsWith('.dist-info');
  return isPython ? 'python' : undefined;
}

/** Whether a directory with this name can make the files in it of some kind. */
export function givesKinds(name: ByteString): boolean {
  return name === 'bin' || name === 'site-packages' || name.endsWith('.dist-info');
}

export function kindOf(view: View, { links }: Inode): Kind | undefined {
  for (const link of links) {
    const kind = kindAt(view, link);
    if (kind) return kind;
  }
  return undefined;
}

/** The rest of git's configuration, such as a remote's address, means the origin where it names it. */
function rewritten(kind: Kind, text: ByteString, rewrite: (text: ByteString) => ByteString): ByteString {
  if (text.includes('\0')) return text;
  return kind === 'git-config' ? text.replace(PATH_SETTING, rewrite) : rewrite(text);
}

export function shownInFork(kind: Kind, text: ByteString, paths: Relocation): ByteString {
  return rewritten(kind, text, (part) =>
    paths.textInFork(part, kind === 'python' ? paths.plain : paths.fork),
  );
}

/** A `#!` line cannot quote its program, so this hands the script to it through a shell, as pip does. */
function withQuotedInterpreter(text: ByteString, { workspace }: Relocation): ByteString {
  if (!text.startsWith(`#!${workspace}/`) || isPlainPath(workspace)) return text;
  const [, program, rest] = /^(\S*)([^]*)/.exec(text.slice(2 + workspace.length))!;
  const quoted = (workspace + program!).replace(/["$`\\]/g, '\\$&');
  return `#!/bin/sh\n'''exec' "${quoted}"${rest!.replace('\n', () => ` "$0" "$@"\n' '''\n`)}`;
}

export function storedForWorkspace(kind: Kind, text: ByteString, paths: Relocation): ByteString {
  const stored = rewritten(kind, text, (part) => paths.textInWorkspace(part));
  return stored === text ? text : withQuotedInterpreter(stored, paths);
}

/**
 * A `.git`, or the record of a worktree, that leads out of the fork would have git change what lies there. It leads
 * nowhere instead.
 */
export function keptInside(
  kind: Kind,
  text: ByteString,
  directory: ByteString,
  { fork }: Relocation,
): ByteString {
  const [, lead, path] = (kind === 'git-file' ? /^(gitdir: )([^\r\n]+)/ : /^()([^\r\n]+)/).exec(text) ?? [];
  const leadsOut = path !== undefined && !isWithin(fork, posix.resolve(fork, directory, path));
  return leadsOut ? `${lead}${fork}/${NO_REPOSITORY}\n` : text;
}
