/** Git's configuration for one working tree: the system's, the user's and the repository's, with their includes. */
import { posix } from 'node:path';
import { type ByteString, fromText } from '../../system/bytes.js';
import { isTrue, type Setting, settingsIn } from './config-file.js';
import type { FileNode } from './files.js';
import type { GitDirectory } from './git-directory.js';
import { foldCase, Glob } from './glob.js';
import { unlessUnreadable } from './unreadable.js';

const MAX_DEPTH = 10;
/** Files that include each other several times would multiply. */
const MAX_INCLUDES = 100;
const MAX_STEPS = 1_000_000;

function variable(name: string): ByteString | undefined {
  const value = process.env[name];
  return value && fromText(value);
}

/** A file in the user's directory for git's settings. */
function userFile(name: string): ByteString {
  return `${variable('XDG_CONFIG_HOME') || '~/.config'}/git/${name}`;
}

function outerFiles(): ByteString[] {
  const global = variable('GIT_CONFIG_GLOBAL');
  return [
    ...(isTrue(variable('GIT_CONFIG_NOSYSTEM')) ? [] : [variable('GIT_CONFIG_SYSTEM') ?? '/etc/gitconfig']),
    ...(global === undefined ? [userFile('config'), '~/.gitconfig'] : [global]),
  ];
}

function escaped(path: ByteString): ByteString {
  return path.replace(/[*?[\\]/g, '\\$&');
}

/** A pattern that ends in a slash stands for all that is below. */
function withAllBelow(pattern: ByteString): ByteString {
  return pattern.replace(/\/$/, '/**');
}

export class Config {
  readonly #values: Map<ByteString, ByteString | null>;
  readonly #budget = { steps: MAX_STEPS };
  #includesLeft = MAX_INCLUDES;
  /** The remotes' addresses, from a first reading. */
  #urls: ByteString[] = [];

  /** `top` is the working tree, which may have no repository. */
  constructor(
    private readonly top: FileNode,
    private readonly git: GitDirectory | undefined,
  ) {
    const read = (): Setting[] => this.#paths().flatMap((path) => this.#read(path, 0));
    let settings = read();
    if (settings.some(([key]) => key.startsWith('includeif.hasconfig:'))) {
      this.#urls = settings.flatMap(([key, value]) => (/^remote\.[^]*\.url$/.test(key) ? (value ?? []) : []));
      settings = read();
    }
    this.#values = new Map(settings);
  }

  get ignoreCase(): boolean {
    return isTrue(this.#values.get('core.ignorecase'));
  }

  /** Absolute, or from the top of the working tree. */
  get excludesFile(): ByteString {
    return this.#expanded(this.#values.get('core.excludesfile') ?? userFile('ignore'));
  }

  #paths(): ByteString[] {
    const { git } = this;
    const own = git ? [`${git.common.path}/config`] : [];
    if (git && isTrue(git.setting('extensions.worktreeconfig'))) own.push(`${git.node.path}/config.worktree`);
    return [...outerFiles().map((path) => this.#expanded(path)), ...own];
  }

  #expanded(path: ByteString): ByteString {
    return path.replace(/^~([^/]*)/, (tilde, user: ByteString) => this.#homeOf(user) ?? tilde);
  }

  #homeOf(user: ByteString): ByteString | undefined {
    if (user === '') return variable('HOME');
    const accounts = this.top.fileAt('/etc/passwd')?.text().split('\n');
    return accounts?.find((line) => line.startsWith(`${user}:`))?.split(':')[5];
  }

  #read(path: ByteString, depth: number): Setting[] {
    const file = unlessUnreadable(() => this.top.fileAt(path));
    return (unlessUnreadable(() => settingsIn(file)) ?? []).flatMap(([key, value]): Setting[] => {
      if (!value || !this.#includes(key, file!)) return [[key, value]];
      if (depth === MAX_DEPTH || this.#includesLeft-- <= 0) return [];
      const included = this.#expanded(value);
      return this.#read(
        posix.isAbsolute(included) ? included : `${posix.dirname(path)}/${included}`,
        depth + 1,
      );
    });
  }

  #includes(key: ByteString, file: FileNode): boolean {
    if (key === 'include.path') return true;
    const [, kind, pattern] = /^includeif\.(hasconfig:remote\.\*\.url|[^:]*):([^]*)\.path$/.exec(key) ?? [];
    if (pattern === undefined || !this.git) return false;
    if (kind === 'hasconfig:remote.*.url') return this.#urls.some((url) => this.#matches(pattern, url));
    if (kind === 'onbranch') return this.#isOn(withAllBelow(pattern), this.git);
    const [, place, caseless] = /^(gitdir|worktree)(\/i)?$/.exec(kind!) ?? [];
    const { path } = place === 'gitdir' ? this.git.node : this.top;
    return (
      place !== undefined && this.#matches(this.#pathPattern(pattern, file), path, caseless !== undefined)
    );
  }

  #isOn(pattern: ByteString, git: GitDirectory): boolean {
    const [, branch] =
      /^ref: refs\/heads\/([^]*)/.exec(unlessUnreadable(() => git.refs.get('HEAD')?.value) ?? '') ?? [];
    return branch !== undefined && this.#matches(pattern, branch);
  }

  #pathPattern(given: ByteString, file: FileNode): ByteString {
    const pattern = withAllBelow(given);
    if (pattern.startsWith('./')) return escaped(posix.dirname(file.path)) + pattern.slice(1);
    const home = /^~[^/]*/.exec(pattern)?.[0];
    if (home) return (this.top.at(this.#expanded(home))?.path ?? home) + pattern.slice(home.length);
    return posix.isAbsolute(pattern) ? pattern : `**/${pattern}`;
  }

  #matches(pattern: ByteString, text: ByteString, ignoreCase = false): boolean {
    return new Glob(pattern, ignoreCase).matches(
      (ignoreCase ? foldCase(text) : text).split('/'),
      this.#budget,
    );
  }
}
