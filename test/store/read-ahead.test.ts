import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf, pidOf } from '../faults/damage.js';
import { mounted, openWorkspace, until } from '../support/index.js';

const MB = 1 << 20;
const DROP = 'dd if=f iflag=nocache count=0 status=none';

test('the store reads ahead of a reader, in the journal and in packs, and damage fails only the read that meets it', async () => {
  const box = await mounted('head -c 20M /dev/urandom | tee "$T/f" >f');
  const io = `/proc/${pidOf(box, 'server')}/io`;
  const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync(io, 'utf8'))![1]);
  const readStart = async () => {
    const before = bytesRead();
    await box.sh(`${DROP}; dd if=f bs=1M count=3 iflag=direct status=none | cmp -n 3M - "$T/f"`);
    await until('the server to read ahead', () => bytesRead() - before > 10 * MB);
  };
  await readStart();
  await (await openWorkspace(box)).gc();
  await readStart();
  await box.sh(`${DROP}; cmp f "$T/f"`);

  const packs = join(folderOf(box), 'store/packs');
  await box.sh(
    `dd if=/dev/zero of="$(ls -S ${packs}/* | head -1)" bs=1k seek=6500 count=1 conv=notrunc status=none`,
  );
  await readStart();
  const { stderr } = await box.trySh('dd if=f of="$T/got" bs=1M iflag=direct');
  expect(stderr).toContain('Input/output error');
  await box.sh('cmp -n "$(stat -c %s "$T/got")" "$T/got" "$T/f"; cmp -i 7M f "$T/f"');
});
