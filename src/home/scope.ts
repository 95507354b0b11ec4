/**
 * systemd ends every process in the cgroup of a terminal or a service when that ends, however it has detached itself.
 * So a keeper and its server are moved to a scope of their own. A successor inherits it.
 */
import fs from 'node:fs';
import { userInfo } from 'node:os';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Finding, tolerating } from '../system/errors.js';
import { isRoot, UNREADABLE } from '../system/processes.js';
import { runProgram } from '../system/programs.js';
import type { Folder } from './folder.js';

const TIMEOUT_SECONDS = '5';
/** systemd answers when it has queued the job, and moves the processes just afterwards. */
const [LOOKS, PAUSE_MS] = [100, 10];
const START_UNIT = [
  ...['call', 'org.freedesktop.systemd1', '/org/freedesktop/systemd1', 'org.freedesktop.systemd1.Manager'],
  ...['StartTransientUnit', 'ssa(sv)a(sa(sv))'],
];

/** The unit that a process would end with, unless it is one of ours or systemd does not run this machine. */
function foreignUnitOf(pid: number | undefined): string | undefined {
  if (pid === undefined || !fs.existsSync('/run/systemd/system')) return undefined;
  const groups = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/${pid}/cgroup`, 'utf8')) ?? '';
  const [, path = ''] = /^\d+:name=systemd:(.*)/m.exec(groups) ?? /^0::(.*)/m.exec(groups) ?? [];
  const unit = path.split('/').findLast((name) => /\.(scope|service)$/.test(name)) ?? 'its caller';
  return /^epochfs(\.service|-ws-.*\.scope)$/.test(unit) ? undefined : unit;
}

/** A service has no login. It may use its user's manager only if that lingers, and so does not stop at a logout. */
function lingeringManager(): string | undefined {
  const name = tolerating(['ERR_SYSTEM_ERROR'], () => userInfo().username);
  return name && fs.existsSync(`/var/lib/systemd/linger/${name}`)
    ? `/run/user/${process.geteuid!()}`
    : undefined;
}

/** Says whether systemd has agreed. */
async function startScope(name: string, properties: string[][]): Promise<boolean> {
  const args = [
    TIMEOUT_SECONDS,
    'busctl',
    isRoot() ? '--system' : '--user',
    '--allow-interactive-authorization=no',
  ];
  const unit = [name, 'fail', `${properties.length}`, ...properties.flat(), '0'];
  const env = { XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR || lingeringManager() };
  const { ok } = await runProgram('timeout', [...args, ...START_UNIT, ...unit], { env });
  return ok;
}

/** Where it cannot be done, they stay, and `cgroupFinding` says so. */
export async function moveToOwnScope(folder: Folder): Promise<void> {
  const [keeper, server] = [folder.keeper(), folder.server()?.pid];
  if (server === undefined || !foreignUnitOf(keeper)) return;
  const name = `epochfs-${basename(folder.path)}-${keeper}.scope`;
  const properties = [
    ['Description', 's', `epochfs workspace ${basename(folder.path)}`],
    ['PIDs', 'au', '2', `${keeper}`, `${server}`],
    ['CollectMode', 's', 'inactive-or-failed'],
  ];
  // The keeper must outlive a server that the kernel kills. A systemd that refuses this setting never stops a scope for that.
  const started =
    (await startScope(name, [...properties, ['OOMPolicy', 's', 'continue']])) ||
    (await startScope(name, properties));
  for (let look = 0; started && look < LOOKS && foreignUnitOf(keeper); look++) await sleep(PAUSE_MS);
}

export function cgroupFinding(folder: Folder): Finding | undefined {
  const unit = foreignUnitOf(folder.keeper());
  if (!unit) return undefined;
  return {
    cause: `systemd has not given the server a scope of its own, so the mount ends with ${unit}`,
    fix: `${isRoot() ? 'check that `busctl` reaches systemd' : 'run `loginctl enable-linger`'}, then run \`epochfs mount\` again`,
  };
}
