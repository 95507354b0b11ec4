import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mountsUnder, projectRoot, scratch } from '../support/index.js';

test("a failure to answer the kernel's INIT fails the mount, with the cause, and leaves the directory plain", async () => {
  const box = scratch();
  await box.sh(`
    echo 1 >f; cd '${projectRoot}'; cp -r --parents package.json dist native/prebuilt "$T"; ln -s "$PWD/node_modules" "$T"`);
  // Only the answer to INIT needs this function.
  const addon = join(box.tmp, `native/prebuilt/linux-${process.arch}.node`);
  fs.writeFileSync(addon, fs.readFileSync(addon, 'latin1').replace('pageSize\0', 'pageSizf\0'), 'latin1');
  const { code, stderr } = await box.spawn(['dist/bin/epochfs.cjs', 'mount', box.dir]).result();
  expect(code).toBe(1);
  expect(stderr).toMatch(/addon is out of date: it lacks pageSize\nhint: .*build\.sh/);
  expect([mountsUnder(box.root), await box.sh('ls -A')]).toEqual([[], 'f\n']);
});
