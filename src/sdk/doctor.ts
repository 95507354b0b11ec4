import fs from 'node:fs';
import { release } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import type { WorkspaceRecord } from '../home/registry.js';
import { requireAddon } from '../system/addon.js';
import { codeOf, toEpochfsError, tolerating } from '../system/errors.js';
import { FILESYSTEM_TYPE, mountTable } from '../system/mounts.js';
import { isRoot } from '../system/processes.js';
import { runProgram } from '../system/programs.js';
import { shellQuote } from '../system/shell.js';
import type { OpenOptions } from './options.js';
import { registryOf } from './places.js';
import { Workspace } from './workspace.js';

export interface DoctorCheck {
  name: string;
  /** With a `warning` epochfs works, but something that you may want does not. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  fix: string | null;
}

export interface DoctorResult {
  /** Whether no check failed. */
  ok: boolean;
  checks: DoctorCheck[];
}

type Verdict = [status: DoctorCheck['status'], detail: string, fix?: string];

const MB = 1e6;
/** Below the first, writers are about to be refused. */
const [TOO_LITTLE, LITTLE] = [20 * MB, 1000 * MB];
/** Each with the kernel that brought it, and what its lack costs. */
const KERNEL_FEATURES = [
  ['6.1', 'O_TMPFILE fails'],
  ['6.2', 'a rollback that moves large directories is slower'],
  ['6.9', 'programs get errors when the server is restarted'],
] as const;

function device(): Verdict {
  try {
    fs.closeSync(fs.openSync('/dev/fuse', 'r+'));
    return ['ok', 'can be opened'];
  } catch (error) {
    const fix =
      codeOf(error) === 'EACCES'
        ? 'run `sudo chmod 666 /dev/fuse`, which is its usual mode'
        : 'run `sudo modprobe fuse`; start a container with `--device /dev/fuse --cap-add SYS_ADMIN`';
    return ['failed', `cannot be opened (${codeOf(error)})`, fix];
  }
}

function helper(): Verdict {
  const candidates = (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, 'fusermount3'));
  const path = candidates.find((candidate) => fs.existsSync(candidate));
  if (!path)
    return [
      isRoot() ? 'warning' : 'failed',
      'is not installed, so only root can mount',
      'install the fuse3 package',
    ];
  if (isRoot() || fs.statSync(path).mode & 0o4000) return ['ok', path];
  return ['failed', `${path} is not set-uid root`, `run \`sudo chmod u+s ${shellQuote(path)}\``];
}

function allowOther(): Verdict {
  if (isRoot()) return ['ok', 'root does not need it'];
  const config = tolerating(['ENOENT', 'EACCES'], () => fs.readFileSync('/etc/fuse.conf', 'utf8')) ?? '';
  if (/^\s*user_allow_other\s*(#|$)/m.test(config)) return ['ok', 'is set in /etc/fuse.conf'];
  return [
    'warning',
    'is not set, so --allow-other is refused',
    'add the line user_allow_other to /etc/fuse.conf',
  ];
}

function kernel(): Verdict {
  const isBefore = (version: string): boolean =>
    release().localeCompare(version, 'en', { numeric: true }) < 0;
  if (isBefore('5.15')) return ['failed', `Linux ${release()} is too old`, 'upgrade to Linux 5.15 or later'];
  const lacking = KERNEL_FEATURES.filter(([since]) => isBefore(since)).map(([, cost]) => cost);
  if (lacking.length === 0) return ['ok', `Linux ${release()} has all that epochfs uses`];
  return ['warning', `on Linux ${release()} ${lacking.join('; ')}`, 'upgrade to Linux 6.9 or later'];
}

function nativeAddon(): Verdict {
  try {
    requireAddon();
    return ['ok', 'is loaded'];
  } catch (error) {
    const { message, hint } = toEpochfsError(error);
    return ['failed', message.replace('the native addon ', ''), hint];
  }
}

function space(home: string): Verdict {
  if (!fs.existsSync(home)) return space(dirname(home));
  const { bavail, bsize } = fs.statfsSync(home);
  const free = bavail * bsize;
  const detail = `${Math.floor(free / MB)} MB free in ${home}`;
  if (free >= LITTLE) return ['ok', detail];
  return [free < TOO_LITTLE ? 'failed' : 'warning', detail, 'free some space on that disk'];
}

/** Asked in another process, which can be ended if the mount hangs. */
async function isDead(path: string): Promise<boolean> {
  const { complaint } = await runProgram('timeout', [
    '--signal=KILL',
    '2',
    'stat',
    '--file-system',
    '--',
    path,
  ]);
  return complaint.includes('not connected');
}

/** A mount whose store is elsewhere or gone may be someone else's business, so it is only a warning. */
async function strayMounts(known: WorkspaceRecord[]): Promise<Verdict> {
  const strays = mountTable(FILESYSTEM_TYPE).filter(({ source }) => !known.some(({ id }) => id === source));
  const dead = await Promise.all(strays.map(async ({ path }) => ((await isDead(path)) ? [path] : [])));
  const paths = dead.flat().map(shellQuote);
  if (paths.length === 0) return ['ok', 'none is stale'];
  return [
    'warning',
    `nothing serves ${paths.join(', ')}`,
    'run `epochfs mount` on each with the EPOCHFS_HOME that it was mounted with, or `fusermount3 -uz` to clear it',
  ];
}

async function workspaceVerdicts(
  { id, path, allowOther }: WorkspaceRecord,
  home: string,
): Promise<Verdict[]> {
  const workspace = await Workspace.open(id, { home });
  const { state, problem, mounted } = await workspace.status().finally(() => workspace.close());
  // A problem ends with its next step.
  const [, cause = problem, fix = 'see `epochfs status`'] = /^(.*); (.*)$/s.exec(problem ?? '') ?? [];
  const health: Verdict = cause ? [mounted ? 'warning' : 'failed', `${state}: ${cause}`, fix] : ['ok', state];
  if (!mounted || allowOther) return [health];
  const remount = `epochfs unmount ${shellQuote(path)} && epochfs mount ${shellQuote(path)} --allow-other`;
  return [
    health,
    ['warning', 'containers and other users cannot reach it', `if they should, run \`${remount}\``],
  ];
}

/** Checks what epochfs needs of this machine, and every workspace. It changes no setting. */
export async function doctor(options: OpenOptions = {}): Promise<DoctorResult> {
  const registry = registryOf(options);
  const records = registry.all().map(({ record }) => record);
  const verdicts: [string, Verdict][] = [
    ['/dev/fuse', device()],
    ['fusermount3', helper()],
    ['user_allow_other', allowOther()],
    ['kernel', kernel()],
    ['native addon', nativeAddon()],
    ['free space', space(registry.home)],
    ['other mounts', await strayMounts(records)],
  ];
  for (const record of records)
    for (const verdict of await workspaceVerdicts(record, registry.home))
      verdicts.push([record.path, verdict]);
  const checks = verdicts.map(([name, [status, detail, fix = null]]) => ({ name, status, detail, fix }));
  return { ok: checks.every(({ status }) => status !== 'failed'), checks };
}
