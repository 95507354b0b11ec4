import type { Ino } from '../../store/index.js';
import type { MountEntry } from '../../system/mounts.js';
import { descriptorInfos } from '../../system/processes.js';

/** The inodes of a mount that have an inotify watch, as far as `/proc` shows us the watchers. */
export async function watchedInodes({ major, minor }: MountEntry): Promise<Set<Ino>> {
  const watch = new RegExp(
    `^inotify wd:\\S+ ino:(\\S+) sdev:${(major * 2 ** 20 + minor).toString(16)} `,
    'gm',
  );
  const inos = new Set<Ino>();
  for await (const { info } of descriptorInfos((target) => target === 'anon_inode:inotify')) {
    for (const [, ino] of info.matchAll(watch)) inos.add(parseInt(ino!, 16) as Ino);
  }
  return inos;
}
