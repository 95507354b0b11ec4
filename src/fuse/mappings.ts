import fs from 'node:fs/promises';
import { requireAddon } from '../system/addon.js';
import { type MountEntry, procDevice } from '../system/mounts.js';
import { allPids } from '../system/processes.js';

type Device = Pick<MountEntry, 'major' | 'minor'>;

async function readMaps(device: Device): Promise<number[]> {
  const shared = new RegExp(`^\\S+ ...s \\S+ ${procDevice(device)} (\\d+)`, 'gm');
  const inos: number[] = [];
  for (const pid of allPids()) {
    const maps = await fs.readFile(`/proc/${pid}/maps`, 'latin1').catch(() => '');
    for (const match of maps.matchAll(shared)) inos.push(Number(match[1]));
  }
  return inos;
}

/**
 * The inode numbers of a device's files that some process has mapped shared. It reads on other threads,
 * because a process's memory can be locked by a page fault that waits for us.
 */
export async function sharedMappings(device: Device, useIoctl: boolean): Promise<number[]> {
  const found = useIoctl ? await requireAddon().sharedMappings(device.major, device.minor) : undefined;
  if (!Buffer.isBuffer(found)) return [...new Set(await readMaps(device))];
  return [...new Set(new Float64Array(new Uint8Array(found).buffer))];
}
