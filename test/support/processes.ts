/** Finds a workspace's keeper and server without asking the server, since asking would start one. */
import fs from 'node:fs';
import { join } from 'node:path';

/** When a process started, in clock ticks since the boot. One that has ended has no such time. */
function startTime(pid: number): string | undefined {
  try {
    const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return /[ZX]/.test(fields[0]) ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

export function isRunning(pid: number): boolean {
  return startTime(pid) !== undefined;
}

/** The process that a workspace's folder names in this role, if that very process still runs. */
export function notedPid(folder: string, role: 'keeper' | 'server'): number | undefined {
  try {
    const [, pid, started] = fs.readlinkSync(join(folder, role)).split(' ');
    return startTime(Number(pid)) === started ? Number(pid) : undefined;
  } catch {
    return undefined;
  }
}

/** The keepers and servers of a state directory. Each keeper comes before its server. */
export function daemonsOf(home: string): number[] {
  const parent = join(home, 'workspaces');
  const folders = fs.existsSync(parent) ? fs.readdirSync(parent).map((name) => join(parent, name)) : [];
  return folders.flatMap((folder) =>
    [notedPid(folder, 'keeper') ?? [], notedPid(folder, 'server') ?? []].flat(),
  );
}
