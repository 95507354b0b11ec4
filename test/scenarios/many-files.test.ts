import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { count, mounted, scratch } from '../support/index.js';

const IMPORTED = count('IMPORTED_FILES', 1000, 50_000);
const UNPACKED = count('UNPACKED_FILES', 1500, 30_000);

const WRITE_FILES = `
    for n in range(${IMPORTED}):
      if n % 250 == 0: os.mkdir(f"d{n // 250}")
      write(f"d{n // 250}/f{n}", b"%d" % n)`;

test(`a checkpoint right after the first mount holds ${IMPORTED} files that were never read`, async () => {
  const box = scratch();
  await box.python(WRITE_FILES);
  const before = await box.tree();
  await box.sh('epochfs mount "$W"; cd "$W"; ck a; touch new; rb a', { cwd: box.tmp });
  expect(await box.tree()).toEqual(before);
});

test(`${UNPACKED} files are unpacked and removed in one pass, with bounded memory and descriptors`, async () => {
  const box = await mounted();
  const { server_pid } = await box.status();
  const descriptors = () => readdirSync(`/proc/${server_pid}/fd`).length;
  const atStart = descriptors();

  // One directory holds a third of the files, so that rm must read and unlink it in turns.
  await box.python(
    `
    import io, tarfile
    with tarfile.open("files.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for n in range(${UNPACKED}):
            member = tarfile.TarInfo(f"tree/d{max(0, (n - ${Math.floor(UNPACKED / 3)}) // 250 + 1)}/f{n}")
            member.size = 5
            tar.addfile(member, io.BytesIO(b"%05d" % n))`,
    { cwd: box.tmp },
  );
  expect(await box.sh('git init -q; tar -xf "$T/files.tar"; git status --porcelain -uall | wc -l')).toBe(
    `${UNPACKED}\n`,
  );
  expect(descriptors()).toBeLessThan(atStart + 50);
  expect(await box.sh('rm -rf tree; ls -A')).toBe('.git\n');

  const peakKib = Number(readFileSync(`/proc/${server_pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)![1]);
  expect(peakKib).toBeLessThan(512 * 1024);
});
