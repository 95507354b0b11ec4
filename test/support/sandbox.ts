import { chmodSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Job, killIfAlive, type Result } from './job.js';
import { isRoot, linkPrograms, mountsUnder, projectRoot } from './paths.js';
import { daemonsOf, isRunning } from './processes.js';
import { until } from './wait.js';

export interface RunOptions {
  /** Where the command stands. Scripts start in `$W`, programs in `$T`. */
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** In milliseconds; two minutes by default. */
  timeout?: number;
}

/** What `tree` records besides names, types, modes, link targets and contents. */
export type TreeDetail = 'mtime' | 'xattrs' | 'owner' | 'links' | 'inode';

/** A description of each path. Bytes outside printable ASCII are escaped, so no two names collide. */
export type Tree = Record<string, string>;

const SHELL_PRELUDE = `set -euo pipefail; ck() { epochfs checkpoint "$@"; }; rb() { epochfs rollback "$@"; }`;
/** Some sandboxes hold 100,000 files, on a disk that other tests keep busy. */
const REMOVAL_TIMEOUT_MS = 150_000;

/**
 * A scratch workspace `$W`, scratch space `$T` beside it, and their own `$EPOCHFS_HOME` and `$HOME`.
 * Everything runs in child processes with timeouts, so a hung mount fails a test and not the runner.
 */
export class Sandbox {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'epochfs-test-')));
  /** `$W` */
  readonly dir = join(this.root, 'w');
  /** `$T` */
  readonly tmp = join(this.root, 't');
  /** `$EPOCHFS_HOME` */
  readonly home = join(this.root, 'state');
  readonly env: NodeJS.ProcessEnv = {
    PATH: [join(this.root, 'bin'), dirname(process.execPath), process.env.PATH].join(':'),
    HOME: join(this.root, 'home'),
    EPOCHFS_HOME: this.home,
    // All sandboxes share the programs' compiled code, as a user's commands do.
    XDG_CACHE_HOME: join(projectRoot, 'node_modules/.cache'),
    W: this.dir,
    T: this.tmp,
    LC_ALL: 'C.UTF-8',
    PYTHONPATH: join(projectRoot, 'test/support/python'),
    PYTHONDONTWRITEBYTECODE: '1',
  };
  /** Goes before every command; this is how a sandbox runs as another user. */
  launcher: string[] = [];
  readonly #jobs: Job[] = [];

  /** The caller must call `dispose`. Inside a test, `scratch` and `mounted` do that for you. */
  constructor() {
    chmodSync(this.root, 0o755);
    for (const dir of [this.dir, this.tmp, this.env.HOME!]) mkdirSync(dir);
    linkPrograms(join(this.root, 'bin'), projectRoot);
    writeFileSync(
      join(this.env.HOME!, '.gitconfig'),
      '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
    );
  }

  /** Starts a program and returns at once. `dispose` kills it if it still runs. */
  spawn(argv: string[], { cwd = this.tmp, env }: RunOptions = {}): Job {
    const job = new Job([...this.launcher, 'env', '-C', cwd, ...argv], '/', { ...this.env, ...env });
    this.#jobs.push(job);
    return job;
  }

  /** Starts a bash script that stops at its first failure. It has `ck` and `rb` for checkpoint and rollback. */
  start(script: string, options: RunOptions = {}): Job {
    return this.spawn(['bash', '-c', `${SHELL_PRELUDE}\n${script}`], { cwd: this.dir, ...options });
  }

  /** Runs a script and returns its standard output. Throws if it fails. */
  sh(script: string, options: RunOptions = {}): Promise<string> {
    return this.start(script, options).output(options.timeout);
  }

  /** Runs a script that may fail. */
  trySh(script: string, options: RunOptions = {}): Promise<Result> {
    return this.start(script, options).result(options.timeout);
  }

  /** Starts Python code, which may be indented as a whole, with all of `python/syscalls.py` in scope. */
  startPython(code: string, options: RunOptions = {}): Job {
    const program = `from syscalls import *\nif True:\n${code.replace(/^/gm, ' ')}`;
    return this.spawn(['python3', '-S', '-u', '-c', program], { cwd: this.dir, ...options });
  }

  /** Runs Python code and returns the values that it passed to `report`, in order. */
  async python(code: string, options: RunOptions = {}): Promise<unknown[]> {
    const lines = (await this.startPython(code, options).output(options.timeout)).split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Runs `epochfs` from outside the workspace. It may fail. */
  epochfs(...args: string[]): Promise<Result> {
    return this.spawn(['epochfs', ...args]).result();
  }

  /** Runs `epochfs COMMAND -w $W --json ARGS…`, which must succeed, and parses what it prints. */
  async json(command: string, ...args: string[]) {
    return JSON.parse(await this.spawn(['epochfs', command, '-w', this.dir, '--json', ...args]).output());
  }

  /** Like `json`, for a command that may fail. The exit code is added as `code`. */
  async tryJson(command: string, ...args: string[]) {
    const { code, stdout } = await this.epochfs(command, '-w', this.dir, '--json', ...args);
    return { code, ...JSON.parse(stdout) };
  }

  async mount(...flags: string[]): Promise<void> {
    await this.spawn(['epochfs', 'mount', this.dir, ...flags]).output();
  }

  async unmount(...flags: string[]): Promise<void> {
    await this.spawn(['epochfs', 'unmount', this.dir, ...flags]).output();
  }

  /** The workspace's row in `status`. */
  async status() {
    return (await this.json('status')).workspaces[0];
  }

  /** The names of the workspace's checkpoints, oldest first. */
  async checkpoints(): Promise<string[]> {
    return (await this.json('list')).map((checkpoint: { id: string }) => checkpoint.id);
  }

  /** Describes everything below `dir`, for comparing with `toEqual`. */
  async tree(dir = this.dir, details: TreeDetail[] = []): Promise<Tree> {
    return JSON.parse(
      await this.spawn(['python3', '-S', join(this.env.PYTHONPATH!, 'tree.py'), dir, ...details]).output(),
    );
  }

  /** Kills whatever `spawn` and `start` left running. */
  killJobs(): void {
    for (const job of this.#jobs.splice(0)) job.kill();
  }

  /** Kills the keeper and the server of every workspace in this sandbox, as a crash would. */
  async killDaemons(): Promise<void> {
    const pids = daemonsOf(this.env.EPOCHFS_HOME!);
    // The keeper goes first, or it would start another server.
    pids.forEach(killIfAlive);
    await until('the daemons to end', () => !pids.some(isRunning));
  }

  /** Ends every process, detaches every mount and removes the directories, whatever state they are in. */
  async dispose(): Promise<void> {
    this.killJobs();
    daemonsOf(this.env.EPOCHFS_HOME!).forEach(killIfAlive);
    const host = (...argv: string[]) => new Job(argv, '/', process.env).result(REMOVAL_TIMEOUT_MS);
    for (const path of mountsUnder(this.root)) {
      await (isRoot ? host('umount', '-f', '-l', '-c', path) : host('fusermount3', '-uz', path));
    }
    const left = mountsUnder(this.root);
    if (left.length > 0) throw new Error(`could not detach ${left.join(', ')}`);
    if (!isRoot) await host('chmod', '-R', 'u+rwX', this.root);
    await host('rm', '-rf', '--one-file-system', this.root);
  }
}

/** A sandbox, with nothing mounted, that lasts as long as the running test. */
export function scratch(): Sandbox {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  return box;
}

/** Like `scratch`, but runs `prepare` in the plain directory and then mounts it. */
export async function mounted(prepare = '', ...flags: string[]): Promise<Sandbox> {
  const box = scratch();
  if (prepare) await box.sh(prepare);
  await box.mount(...flags);
  return box;
}
