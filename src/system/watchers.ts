/** Who has inotify watches, as far as `/proc` shows us. */
import fs from 'node:fs';
import { type Device, deviceOf } from './mounts.js';
import { descriptorInfos, type ProcessInfo, processInfo } from './processes.js';

async function* watchesOn({ major, minor }: Device): AsyncGenerator<[pid: number, inos: string[]]> {
  const watch = new RegExp(
    `^inotify wd:\\S+ ino:(\\S+) sdev:${(major * 2 ** 20 + minor).toString(16)} `,
    'gm',
  );
  for await (const { pid, info } of descriptorInfos((target) => target === 'anon_inode:inotify'))
    yield [pid, Array.from(info.matchAll(watch), ([, ino]) => ino!)];
}

/** The inodes of a mount that have a watch. */
export async function watchedInodes(device: Device): Promise<Set<number>> {
  const all = new Set<number>();
  for await (const [, inos] of watchesOn(device)) for (const ino of inos) all.add(parseInt(ino, 16));
  return all;
}

/** The other processes that watch a directory, which must not be a mount of this one's. */
export async function watchersOf(directory: string): Promise<ProcessInfo[]> {
  const stat = fs.statSync(directory, { bigint: true, throwIfNoEntry: false });
  if (!stat) return [];
  const device = deviceOf(Number(stat.dev));
  const pids = new Set<number>();
  for await (const [pid, inos] of watchesOn(device)) if (inos.includes(stat.ino.toString(16))) pids.add(pid);
  return [...pids].flatMap((pid) => (pid !== process.pid && processInfo(pid)) || []);
}
