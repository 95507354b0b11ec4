/**
 * Observes a repository without writing to it or running anything that it configures. In the repository itself,
 * git only resolves names and reads settings. Whatever reads objects or files runs in an empty git directory of
 * ours, which borrows the objects and the index, and so knows no filter, monitor, hook or remote.
 */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { GitHead, GitState } from '../../api/results/index.js';
import { toText } from '../../system/bytes.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { listing } from './changes.js';
import { redact } from './redact.js';

const TIMEOUT_MS = 300_000;
const SUBJECT_LENGTH = 200;
/** These change what counts as modified or ignored, and name no program. */
const BORROWED = '^core\\.(autocrlf|eol|filemode|symlinks|ignorecase|excludesfile|attributesfile)$';
/** A checkpoint's files have other inode numbers than the index knows. */
const OWN_CONFIG =
  '[core]\nrepositoryformatversion = 1\ncheckstat = minimal\ntrustctime = false\n[extensions]\nobjectformat = ';

/** Gives one character for each byte of the output, or nothing if git answers no with the exit code 1. */
type Git = (...args: string[]) => Promise<string>;

function gitIn(cwd: string, own: NodeJS.ProcessEnv, settings: string[] = []): Git {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  const env = {
    ...Object.fromEntries(inherited),
    LC_ALL: 'C',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_ALLOW_PROTOCOL: '',
    ...own,
  };
  const options = { cwd: '/', env, encoding: 'latin1', maxBuffer: Infinity, timeout: TIMEOUT_MS } as const;
  const common = ['-C', cwd, ...settings.flatMap((setting) => ['-c', setting])];
  return (...args) =>
    new Promise((resolve, reject) => {
      execFile('git', [...common, ...args], options, (error, stdout, stderr) =>
        !error || error.code === 1 ? resolve(error ? '' : stdout) : reject(unreadable(error, stderr)),
      );
    });
}

function unreadable(error: unknown, stderr: string): EpochfsError {
  const cause =
    codeOf(error) === 'ENOENT' ? 'git is not installed' : textOf(stderr).split('\n')[0] || messageOf(error);
  return new EpochfsError(
    'IO_ERROR',
    `cannot read the git repository: ${cause}`,
    'see what `git status` says',
  );
}

function textOf(output: string): string {
  return Buffer.from(output, 'latin1').toString().replace(/\n$/, '');
}

function records(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

function filesIn(status: string): Pick<GitState, 'staged' | 'unstaged' | 'untracked' | 'conflicts'> {
  const having = (code: RegExp): GitState['staged'] =>
    listing(records(status).flatMap((row) => (code.test(row) ? toText(row.slice(3)) : [])));
  return {
    staged: having(/^(?!AA|DD)[MTADRC][^U]/),
    unstaged: having(/^(?!AA|DD)[^U][MTADRC]/),
    untracked: having(/^\?\?/),
    conflicts: having(/^(?:U.|.U|AA|DD)/),
  };
}

export class Repository {
  readonly #real: Git;

  private constructor(root: string) {
    this.#real = gitIn(root, { GIT_DIR: join(root, '.git') });
  }

  /** Git does not look above a mount, so only the root can be a repository. */
  static at(root: string): Repository | undefined {
    return fs.existsSync(join(root, '.git')) ? new Repository(root) : undefined;
  }

  async head(): Promise<GitHead> {
    const [ref, commit] = await Promise.all([
      this.#real('symbolic-ref', '--quiet', 'HEAD'),
      this.#real('rev-parse', '--quiet', '--verify', 'HEAD'),
    ]);
    return { branch: textOf(ref).replace(/^refs\/heads\//, '') || null, commit: textOf(commit) || null };
  }

  async has(commit: string): Promise<boolean> {
    return (
      (await this.#borrowing('/', null, (git) =>
        git('rev-parse', '--quiet', '--verify', `${commit}^{commit}`),
      )) !== ''
    );
  }

  async state(tree: string): Promise<GitState> {
    const head = await this.head();
    return this.#borrowing(tree, head.commit, async (git) => {
      const [status, commit] = await Promise.all([
        // To look inside a submodule, git would run with that one's configuration.
        git(
          'status',
          '--porcelain',
          '-z',
          '--no-renames',
          '--untracked-files=all',
          '--ignore-submodules=dirty',
        ),
        head.commit && git('log', '-1', '--no-walk', '--format=%ct %s', head.commit, '--'),
      ]);
      const [, seconds, subject] = /^(\d+) (.*)/s.exec(textOf(commit ?? '')) ?? [];
      return {
        ...head,
        subject: subject === undefined ? null : redact(subject).slice(0, SUBJECT_LENGTH),
        committedAt: new Date(Number(seconds) * 1000).toJSON(),
        ...filesIn(status),
      };
    });
  }

  async #borrowing<T>(tree: string, commit: string | null, use: (git: Git) => Promise<T>): Promise<T> {
    const pathOf = async (name: string): Promise<string> =>
      textOf(await this.#real('rev-parse', '--git-path', name));
    const [index, objects, info, shallow, format, config] = await Promise.all([
      pathOf('index'),
      pathOf('objects'),
      pathOf('info'),
      pathOf('shallow'),
      this.#real('rev-parse', '--show-object-format'),
      this.#real('config', '-z', '--get-regexp', BORROWED),
    ]);
    const own = fs.mkdtempSync(join(tmpdir(), 'epochfs-git-'));
    try {
      fs.mkdirSync(join(own, 'refs'));
      fs.writeFileSync(join(own, 'HEAD'), `${commit ?? 'ref: refs/heads/unborn'}\n`);
      fs.writeFileSync(join(own, 'config'), OWN_CONFIG + format);
      fs.symlinkSync(info, join(own, 'info'));
      fs.symlinkSync(shallow, join(own, 'shallow'));
      // Git touches these whenever it reads them.
      for (const name of fs.readdirSync(dirname(index)).filter((name) => name.startsWith('sharedindex.')))
        fs.copyFileSync(join(dirname(index), name), join(own, name));
      const env = {
        GIT_DIR: own,
        GIT_WORK_TREE: tree,
        GIT_INDEX_FILE: index,
        GIT_OBJECT_DIRECTORY: objects,
        GIT_CONFIG_GLOBAL: '/dev/null',
        GIT_CONFIG_NOSYSTEM: '1',
      };
      return await use(
        gitIn(
          tree,
          env,
          records(config).map((setting) => textOf(setting.replace('\n', '='))),
        ),
      );
    } finally {
      fs.rmSync(own, { recursive: true, force: true });
    }
  }
}
