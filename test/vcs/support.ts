import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, type TestContext, vi } from 'vitest';
import { HostDirectory } from '../../dist/server/attach/host.js';
import { Importer } from '../../dist/server/attach/importer.js';
import { Edit, ROOT, Store } from '../../dist/store/index.js';
import { Live } from '../../dist/vfs/live.js';

const QUIET = { info() {}, warn() {}, error() {} };

/** `make test-long` installs a git that has reftables, if the system's has none. */
const PATH = [process.env.EPOCHFS_TEST_GIT, process.env.PATH].filter(Boolean).join(':');
const [major, minor] = execFileSync('git', ['--version'], { env: { PATH }, encoding: 'utf8' }).match(/\d+/g)!;
const hasReftable = Number(major) * 1000 + Number(minor) >= 2045;

export function needsReftable({ skip }: TestContext): void {
  skip(!hasReftable, 'needs git 2.45, which `make test-long` installs with micromamba');
}

/** For a script in a sandbox, which then runs the same git as a `Project`. */
export const SAME_GIT = process.env.EPOCHFS_TEST_GIT ? `PATH='${process.env.EPOCHFS_TEST_GIT}':$PATH` : ':';

/** A plain directory `$W` for git to work in, scratch space `$T`, and a store that records states of `$W`. */
export class Project {
  readonly top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'epochfs-test-')));
  readonly dir = join(this.top, 'w');
  readonly env = {
    PATH,
    HOME: join(this.top, 'home'),
    W: this.dir,
    T: join(this.top, 't'),
    GIT_CONFIG_SYSTEM: join(this.top, 'system-config'),
    GIT_CEILING_DIRECTORIES: this.top,
    GIT_EDITOR: 'true',
  };
  #live?: Live;

  /** It lasts as long as the running test, and so do its settings in this process's environment. */
  constructor() {
    for (const path of [this.dir, this.env.HOME, this.env.T]) fs.mkdirSync(path);
    fs.writeFileSync(
      this.env.GIT_CONFIG_SYSTEM,
      `[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\ntemplateDir = ${this.top}/template
      [protocol "file"]\nallow = always\n[core]\nfsync = none\n[maintenance]\nauto = false\n`,
    );
    fs.mkdirSync(join(this.top, 'template/info'), { recursive: true });
    for (const name of [
      'HOME',
      'XDG_CONFIG_HOME',
      'GIT_CONFIG_GLOBAL',
      'GIT_CONFIG_SYSTEM',
      'GIT_CONFIG_NOSYSTEM',
    ])
      vi.stubEnv(name, this.env[name]);
    onTestFinished(async () => {
      vi.unstubAllEnvs();
      await this.#live?.store.close();
      fs.rmSync(this.top, { recursive: true });
    });
  }

  setVariable(name: string, value: string): void {
    vi.stubEnv(name, (this.env[name] = value));
  }

  /** Input and output have one character for each byte. */
  sh(script: string, input = ''): string {
    const options = { cwd: this.dir, env: this.env, input: Buffer.from(input, 'latin1'), timeout: 60_000 };
    return execFileSync('bash', ['-euc', script], { ...options, stdio: 'pipe' }).toString('latin1');
  }

  path(relative: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.dir}/`), Buffer.from(relative, 'latin1')]);
  }

  /** As `after`, but first renames an entry of the top directory, which keeps its inode as in a mount. */
  moved(from: string, to: string, script: string) {
    const { store, branch, head } = this.#live!;
    const ino = head.resolve(from);
    store.edit(branch, new Edit().unlink(ino, ROOT, from).link(ino, ROOT, to));
    return this.after(`mv ${from} ${to}; ${script}`);
  }

  /** Runs a script, and gives the state that it leaves. */
  async after(script = '') {
    if (script) this.sh(script);
    const store = this.#live?.store ?? (await Store.open(join(this.top, 'store'), QUIET));
    const live = (this.#live ??= new Live(store, store.branches.main));
    await HostDirectory.within(this.dir, (top) => new Importer(live, { beforeChange() {} }).run(top));
    return store.view(store.branches.freeze(live.branch));
  }
}
