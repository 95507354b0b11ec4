/** Who may have stored to the pages of a file that the kernel is writing back. */
import fs from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Device, procDevice } from './mounts.js';
import { allPids, daemonAt, processInfo } from './processes.js';

/** A process that holds the lock on its memory while it waits for us cannot be asked. */
const PATIENCE_MS = 200;
const BETWEEN_LOOKS_MS = 20;
const KERNEL_THREADS = 2;

function read(path: string): Promise<string> {
  return fs.readFile(path, 'latin1').catch(() => '');
}

async function waitsForPages(pid: number): Promise<boolean> {
  for (const thread of await fs.readdir(`/proc/${pid}/task`).catch(() => [])) {
    const place = await read(`/proc/${pid}/task/${thread}/wchan`);
    if (/folio_wait|wait_on_page|writeback|inode_sleep/.test(place)) return true;
  }
  return false;
}

async function those(pids: number[], test: (pid: number) => Promise<boolean>): Promise<number[]> {
  const found: number[] = [];
  for (const pid of pids) if (await test(pid)) found.push(pid);
  return found;
}

/**
 * The processes that have it mapped for writing. One that has just unmapped it waits until its pages are written, so if
 * there are none, those that keep waiting for pages. Before Linux 6.16 it does not wait, and is not found.
 */
export async function mappersOf(device: Device, ino: number): Promise<number[]> {
  const mapping = new RegExp(`^\\S+ .w.s \\S+ ${procDevice(device)} ${ino} `, 'm');
  const pids = allPids().filter((pid) => ![pid, processInfo(pid)?.parent].includes(KERNEL_THREADS));
  const mapsOf = (pid: number): Promise<string> =>
    Promise.race([read(`/proc/${pid}/maps`), sleep(PATIENCE_MS, '', { ref: false })]);
  const mappers = await those(pids, async (pid) => mapping.test(await mapsOf(pid)));
  if (mappers.length > 0) return mappers;
  const waiting = await those(pids, async (pid) => !daemonAt(pid) && waitsForPages(pid));
  return those(await sleep(BETWEEN_LOOKS_MS, waiting), waitsForPages);
}
