import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';

export const checkout = resolve(import.meta.dirname, '../..');

const TIMEOUT_MS = 20 * 60_000;

/** Runs a bash script, whose `$1`, `$2`… are `args`, and returns its output. Throws if it fails or hangs. */
export async function sh(script: string, ...args: (string | number)[]): Promise<string> {
  const child = spawn('bash', ['-euo', 'pipefail', '-c', script, 'bench', ...args.map(String)], {
    cwd: '/',
    stdio: ['ignore', 'pipe', 'pipe'],
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  if (child.exitCode !== 0)
    throw new Error(`${stderr.trim().slice(-1000) || 'failed'} (in: ${script.trim()})`);
  return stdout.trim();
}

/** The milliseconds that `script` takes in `dir`. The shell reads the clock, so its own start is left out. */
export async function timeScript(dir: string, script: string, ...args: (string | number)[]): Promise<number> {
  const timed = `cd "$1"; shift; start=$EPOCHREALTIME; { ${script}; } >/dev/null; echo $start $EPOCHREALTIME`;
  return elapsedMs(await sh(timed, dir, ...args));
}

/** Between the two values of `$EPOCHREALTIME` that a script printed. */
export function elapsedMs(printed: string): number {
  const [start = NaN, end = NaN] = printed.split(' ').map(Number);
  return (end - start) * 1000;
}

/** The milliseconds that `work` takes. */
export async function timeCall(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs `work` while so many further processes sleep. They end when the pipe that they read is closed. */
export async function amongIdleProcesses(processes: number, work: () => Promise<void>): Promise<void> {
  const script = 'exec 3<&0; for _ in $(seq "$1"); do cat <&3 >/dev/null & done; echo started; wait';
  const parent = spawn('bash', ['-c', script, 'bench', String(processes)], { cwd: '/' });
  await once(parent.stdout, 'data');
  await work().finally(() => {
    parent.stdin.end();
    return once(parent, 'exit');
  });
}

const EVICT = `
import os, sys
for top in sys.argv[1:]:
    for parent, _, names in os.walk(top):
        for name in names:
            try:
                fd = os.open(os.path.join(parent, name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            except OSError:  # a link, a socket, or a file that the server has just removed
                continue
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(fd)
`;

/** Drops the cached pages of the files below `dirs`, and of nothing else on the machine. */
export async function evict(...dirs: string[]): Promise<void> {
  await sh('sync -f "${@:2}"; python3 -c "$@"', EVICT, ...dirs);
}

/** Gives every child process the same settings on any machine, and a scratch state directory. */
export function isolateEnvironment(stateDir: string): void {
  process.umask(0o022);
  Object.assign(process.env, {
    PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
    LC_ALL: 'C',
    MAKEFLAGS: '',
    EPOCHFS_HOME: stateDir,
    GIT_CONFIG_GLOBAL: resolve(checkout, 'bench/gitconfig'),
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_DATE: '2000-01-01T00:00:00Z',
    GIT_COMMITTER_DATE: '2000-01-01T00:00:00Z',
  });
}
