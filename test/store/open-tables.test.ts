import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, openWorkspace } from '../support/index.js';
import { folderOf } from '../faults/damage.js';

const COLD = 'dd if=f iflag=nocache count=0 status=none; cmp f "$T/f"';

test('a large file that is being read through is found after its pack is rewritten, or mended from a copy', async () => {
  const box = await mounted('head -c 2M /dev/urandom | tee "$T/f" >f; head -c 2M /dev/urandom >junk');
  const [workspace, packs] = [await openWorkspace(box), join(folderOf(box), 'store/packs')];
  await workspace.gc();
  await box.sh(`${COLD}; rm junk; epochfs purge junk --yes`);
  await box.sh(COLD);

  const [pack] = fs.readdirSync(packs).map((name) => join(packs, name));
  await box.sh(`dd if=/dev/zero of="${pack}" bs=1k seek=1500 count=1 conv=notrunc status=none`);
  expect((await box.trySh(COLD)).stderr).toContain('Input/output error');
  await box.sh('cp "$T/f" again');
  await workspace.gc();
  await box.sh(COLD);
});
