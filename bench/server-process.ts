import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EpochfsPlace } from './contenders/epochfs.js';
import type { Size } from './sizes.js';

/** The length of the unit in which /proc counts CPU time. */
export const TICK_MS = 10;

async function procFile(place: EpochfsPlace, name: string): Promise<string> {
  const status = await place.workspace.status();
  return `/proc/${status.serverPid}/${name}`;
}

/** The most memory that the server has had resident. */
export async function peakMegabytes(place: EpochfsPlace): Promise<number> {
  const status = await readFile(await procFile(place, 'status'), 'utf8');
  return (Number(/VmHWM:\s+(\d+) kB/.exec(status)?.[1]) * 1024) / 1e6;
}

/** The memory of these processes together, with each shared page divided among those who share it. */
export async function proportionalMegabytes(pids: number[]): Promise<number> {
  const texts = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/smaps_rollup`, 'utf8')));
  return texts.reduce((sum, text) => sum + (Number(/^Pss:\s+(\d+) kB/m.exec(text)?.[1]) * 1024) / 1e6, 0);
}

async function cpuMs(statFile: string): Promise<number> {
  const stat = await readFile(statFile, 'utf8');
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 13);
  return (Number(user) + Number(system)) * TICK_MS;
}

/** The CPU time that the server uses in `seconds` of idleness, once it has come to rest. */
export async function idleCpuMs(place: EpochfsPlace, { seconds, restSeconds }: Size): Promise<number> {
  const statFile = await procFile(place, 'stat');
  await sleep(restSeconds * 1000);
  const before = await cpuMs(statFile);
  await sleep(seconds * 1000);
  return (await cpuMs(statFile)) - before;
}
