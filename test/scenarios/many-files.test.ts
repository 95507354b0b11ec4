import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mounted, scratch } from '../support/index.js';

const files = (count: number) => `
  for n in range(${count}):
      if n % 250 == 0: os.mkdir(f"d{n // 250}")
      write(f"d{n // 250}/f{n}", b"%d" % n)`;

test('a checkpoint right after the first mount holds 50,000 files that were never read', async () => {
  const box = scratch();
  await box.python(files(50_000));
  const before = await box.tree();
  await box.sh('epochfs mount "$W"; cd "$W"; ck a; touch new; rb a', { cwd: box.tmp });
  expect(await box.tree()).toEqual(before);
});

test('30,000 files are unpacked and removed in one pass, with bounded memory and descriptors', async () => {
  const box = await mounted();
  const { server_pid } = await box.status();
  const descriptors = () => readdirSync(`/proc/${server_pid}/fd`).length;
  const atStart = descriptors();

  // One directory holds a third of the files, so that rm must read and unlink it in turns.
  await box.python(
    `
    import io, tarfile
    with tarfile.open("files.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for n in range(30_000):
            member = tarfile.TarInfo(f"tree/d{max(0, n // 250 - 39)}/f{n}")
            member.size = 5
            tar.addfile(member, io.BytesIO(b"%05d" % n))`,
    { cwd: box.tmp },
  );
  expect(await box.sh('git init -q; tar -xf "$T/files.tar"; git status --porcelain -uall | wc -l')).toBe(
    '30000\n',
  );
  expect(descriptors()).toBeLessThan(atStart + 50);
  expect(await box.sh('rm -rf tree; ls -A')).toBe('.git\n');

  const peakKib = Number(readFileSync(`/proc/${server_pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)![1]);
  expect(peakKib).toBeLessThan(512 * 1024);
});
