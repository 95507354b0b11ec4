import fs from 'node:fs';
import { basename } from 'node:path';
import { tolerating } from './errors.js';
import { breathe } from './tasks.js';

/** With its start time, a pid names one process for as long as the machine is up. */
export interface ProcessIdentity {
  pid: number;
  started: number;
}

export interface ProcessInfo extends ProcessIdentity {
  parent: number;
  command: string;
  dead: boolean;
  /** By a signal such as SIGSTOP. */
  stopped: boolean;
  /** Whether it is a copy of its parent, and has started no program. */
  isSubshell: boolean;
  /** Whether its group is the one that its terminal sends Ctrl-C to. */
  inForeground: boolean;
}

const PF_FORKNOEXEC = 0x40;

/** A process may end, or be someone else's, at any point of a look into /proc. */
export const UNREADABLE = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'ENAMETOOLONG'];

export function processInfo(pid: number): ProcessInfo | undefined {
  const stat = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  if (!stat) return undefined;
  const end = stat.lastIndexOf(')');
  const fields = stat.slice(end + 2).split(' ');
  const command = stat.slice(stat.indexOf('(') + 1, end);
  return {
    pid,
    command,
    parent: Number(fields[1]),
    started: Number(fields[19]),
    dead: 'ZX'.includes(fields[0]!),
    stopped: fields[0] === 'T',
    isSubshell: (Number(fields[6]) & PF_FORKNOEXEC) !== 0,
    inForeground: fields[2] === fields[5],
  };
}

/** Empty for a process that has ended or is hidden from us. */
export function commandLineOf(pid: number): string[] {
  const line = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '';
  return line.split('\0').filter(Boolean);
}

export function describeHolder({ pid, command }: { pid: number | null; command: string | null }): string {
  return pid === null ? 'another process' : `${command ?? 'a process'} (pid ${pid})`;
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  const info = processInfo(pid);
  return info?.started === started && !info.dead;
}

export function bootId(): string {
  return fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
}

export function ancestorsOf(pid: number): number[] {
  const parent = processInfo(pid)?.parent;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

export function allPids(): number[] {
  return fs.readdirSync('/proc').map(Number).filter(Number.isInteger);
}

export function descriptorsOf(pid: number): string[] {
  return tolerating(UNREADABLE, () => fs.readdirSync(`/proc/${pid}/fd`)) ?? [];
}

/** Each descriptor that we may see, with its link. This touches no mount. */
async function* openDescriptors(): AsyncGenerator<{ pid: number; fd: string; target: string }> {
  for (const pid of allPids()) {
    for (const fd of descriptorsOf(pid)) {
      await breathe();
      yield { pid, fd, target: tolerating(UNREADABLE, () => fs.readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '' };
    }
  }
}

/** The `fdinfo` of each descriptor whose link is `wanted`. */
export async function* descriptorInfos(
  wanted: (target: string) => boolean,
): AsyncGenerator<{ pid: number; info: string }> {
  for await (const { pid, fd, target } of openDescriptors()) {
    if (!wanted(target)) continue;
    // On another thread: if the process closes the file meanwhile, the reader is the one who releases it.
    yield { pid, info: await fs.promises.readFile(`/proc/${pid}/fdinfo/${fd}`, 'latin1').catch(() => '') };
  }
}

/** Those of the names under which some process has a file open, in any directory. */
export async function openNames(names: Set<string>): Promise<Set<string>> {
  const open = new Set<string>();
  for await (const { target } of names.size > 0 ? openDescriptors() : [])
    if (names.has(basename(target))) open.add(basename(target));
  return open;
}

/** A keeper or a server, and the folder of its workspace. */
export interface Daemon {
  pid: number;
  folder: string;
}

export function daemonAt(pid: number): Daemon | undefined {
  const words = commandLineOf(pid);
  const at = words.findIndex((word) => /\/dist\/daemon\/(keeper|server)\.js$/.test(word));
  const folder = words[at + 1] ?? '';
  return at > 0 && /\/workspaces\/ws-[^/]+$/.test(folder) ? { pid, folder } : undefined;
}

/** The soft limit on file locks, in which a process carries its session's tag. Unlimited gives 0. */
export function lockLimitOf(pid: number | 'self'): number {
  const limits = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/${pid}/limits`, 'latin1'));
  return Number(/^Max file locks +(\d+)/m.exec(limits ?? '')?.[1] ?? 0);
}

export function isRoot(): boolean {
  return process.geteuid!() === 0;
}
