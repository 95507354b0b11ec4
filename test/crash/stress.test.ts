import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { announce, count, mounted, NO_TIME_LIMIT, openWorkspace, seed } from '../support/index.js';

const SECONDS = count('STRESS_SECONDS', 1, 600);
const KEPT_CHECKPOINTS = 50;
/** The filesystem class, without those that work on mounts, /proc, devices or the whole machine's caches. */
const STRESSORS =
  `access chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify fallocate fcntl filename flock
  fpunch fsize hdd inotify lease link locka lockf lockofd mknod open rename symlink sync-file touch utime xattr`.split(
    /\s+/,
  );
const SIZES =
  `--copy-file-bytes 128M --fallocate-bytes 16M --hdd-bytes 16M --sync-file-bytes 16M --chdir-dirs 512
  --dentries 512 --dir-dirs 512 --dirdeep-inodes 1000 --open-max 256`.split(/\s+/);

function residentMegabytes(pid: number): number {
  return Math.round(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024);
}

test("stress-ng's filesystem stressors beside a checkpoint every 100 ms", NO_TIME_LIMIT, async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  const { serverPid } = await workspace.status();
  const options = [
    '--verify',
    '--timeout',
    `${SECONDS}`,
    '--seed',
    `${seed}`,
    '--temp-path',
    box.dir,
    ...SIZES,
  ];
  let running = true;
  const stress = box
    .spawn(['stress-ng', ...options, ...STRESSORS.flatMap((name) => [`--${name}`, '1'])])
    .result((SECONDS + 300) * 1000)
    .finally(() => (running = false));

  const memory: number[] = [];
  for (const start = performance.now(); running;) {
    await workspace.checkpoint({ name: `n${memory.push(residentMegabytes(serverPid))}` });
    if (memory.length > KEPT_CHECKPOINTS) await workspace.delete(`n${memory.length - KEPT_CHECKPOINTS}`);
    await sleep(100 - ((performance.now() - start) % 100));
  }

  const { code, stderr } = await stress;
  expect(code, stderr).toBe(0);
  expect((await workspace.status()).serverPid).toBe(serverPid);
  expect((await workspace.fsck({ deep: true })).problems).toEqual([]);
  const fifths = [0, 1, 2, 3, 4].map((i) =>
    Math.max(...memory.slice((i * memory.length) / 5, ((i + 1) * memory.length) / 5 + 1)),
  );
  announce(
    `${SECONDS} s of stress-ng, ${memory.length} checkpoints; peak MB in each fifth: ${fifths.join(' ')}`,
  );
  // The caches take a minute or so to fill.
  expect(fifths[4]).toBeLessThan(SECONDS >= 300 ? fifths[1] * 1.25 : 400);
});
