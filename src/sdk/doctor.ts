import fs from 'node:fs';
import { release } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import type { WorkspaceStatus } from '../api/results/index.js';
import { CannotConnect } from '../home/connection.js';
import { currentDirectory } from '../home/paths.js';
import type { WorkspaceRecord } from '../home/folder.js';
import type { Registered, Registry } from '../home/registry.js';
import { requireWholeAddon } from '../system/addon.js';
import { appArmorFinding, confinesFusermount, profileAllows } from '../system/apparmor.js';
import { codeOf, toEpochfsError, tolerating } from '../system/errors.js';
import { epochfsMountAt, FILESYSTEM_TYPE, isWithin, mountTable } from '../system/mounts.js';
import { isRoot } from '../system/processes.js';
import { runProgram } from '../system/programs.js';
import { shellQuote } from '../system/shell.js';
import { Namespace, namespaceFinding } from './namespace.js';
import type { OpenOptions } from './options.js';
import { registryOf } from './places.js';
import { lostStoreFinding } from './rescue.js';
import { projectAround } from './surroundings/git.js';
import { findingsFor } from './surroundings/index.js';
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
  ['6.6', 'birth times are not reported'],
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

/** It covers the workspaces that are not mounted, and what `run` would mount from here. */
function appArmor(registry: Registry): Verdict {
  if (!confinesFusermount()) return ['ok', 'does not limit where you may mount'];
  const [known, here] = [registry.places().map(({ path }) => path), currentDirectory()];
  const next = known.some((path) => isWithin(path, here)) ? undefined : projectAround(registry, here);
  const refused = [...known, next].find((path) => path && !epochfsMountAt(path) && !profileAllows(path));
  if (!refused) return ['ok', 'limits where fusermount3 may mount, and allows your workspaces'];
  const { cause, fix } = appArmorFinding(refused);
  return ['warning', `${cause}, and has no rule for ${refused}`, fix];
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
    requireWholeAddon();
    return ['ok', 'is loaded'];
  } catch (error) {
    const { message, hint } = toEpochfsError(error);
    return ['failed', message.replace('the native addon ', ''), hint];
  }
}

async function namespaces(): Promise<Verdict> {
  try {
    (await Namespace.create('/', [])).close();
    return ['ok', "a command in a fork finds the fork at the origin's path"];
  } catch (error) {
    const { cause, fix } = namespaceFinding(error);
    return ['warning', cause, fix];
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
async function strayMounts(registry: Registry, known: WorkspaceRecord[]): Promise<Verdict> {
  const lost = lostStoreFinding(registry);
  if (lost) return ['failed', lost.cause, lost.fix];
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

function healthOf({ state, problem, mounted }: WorkspaceStatus): Verdict {
  // A problem ends with its next step.
  const [, cause = problem, fix = 'see `epochfs status`'] = /^(.*); (.*)$/s.exec(problem ?? '') ?? [];
  return cause ? [mounted ? 'warning' : 'failed', `${state}: ${cause}`, fix] : ['ok', state];
}

function reachOf(path: string): Verdict {
  const remount = `epochfs unmount ${shellQuote(path)} && epochfs mount ${shellQuote(path)} --allow-other`;
  return ['warning', 'containers and other users cannot reach it', `if they should, run \`${remount}\``];
}

async function workspaceVerdicts({ folder, record }: Registered): Promise<[string, Verdict][]> {
  const { id, path, allowOther } = record;
  const workspace = await Workspace.open(id, { home: folder.home });
  const status = await workspace.status().finally(() => workspace.close());
  const verdicts: [string, Verdict][] = [[path, healthOf(status)]];
  if (!status.mounted) return verdicts;
  if (!allowOther) verdicts.push([path, reachOf(path)]);
  for (const [name, { cause, fix, harmless }] of await findingsFor({ folder, path }))
    verdicts.push([`${name} in ${path}`, [harmless ? 'ok' : 'warning', cause, fix]]);
  return verdicts;
}

function unchecked({ record }: Registered, error: unknown): [string, Verdict][] {
  if (!(error instanceof CannotConnect)) throw error;
  return [[record.path, ['failed', `cannot be checked: ${error.message}`, error.hint]]];
}

/** Checks what epochfs needs of this machine, and every workspace. It changes no setting. */
export async function doctor(options: OpenOptions = {}): Promise<DoctorResult> {
  const registry = registryOf(options);
  const workspaces = registry.all();
  const records = workspaces.map(({ record }) => record);
  const verdicts: [string, Verdict][] = [
    ['/dev/fuse', device()],
    ['fusermount3', helper()],
    ['AppArmor', appArmor(registry)],
    ['user_allow_other', allowOther()],
    ['kernel', kernel()],
    ['native addon', nativeAddon()],
    ['namespaces', await namespaces()],
    ['free space', space(registry.home)],
    ['other mounts', await strayMounts(registry, records)],
  ];
  for (const workspace of workspaces)
    verdicts.push(
      ...(await workspaceVerdicts(workspace).catch((error: unknown) => unchecked(workspace, error))),
    );
  const checks = verdicts.map(([name, [status, detail, fix = null]]) => ({ name, status, detail, fix }));
  return { ok: checks.every(({ status }) => status !== 'failed'), checks };
}
