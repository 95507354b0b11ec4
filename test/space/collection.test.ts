import { expect, test } from 'vitest';
import { mounted, openWorkspace, type Sandbox, sharedServer } from '../support/index.js';

// Moments would hold what these tests expect to be freed.
const server = sharedServer({ moments: 'off' });

const MB = 1 << 20;

async function expectSound(box: Sandbox) {
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
}

test('packed data reads back, stored once and compressed', async () => {
  const box = await mounted('head -c 5M /dev/urandom >random; seq 1000000 >text; cp random $T; cp text $T');
  const workspace = await openWorkspace(box);
  await box.sh('cp random again; (echo first; cat text) >shifted');
  const tree = await box.tree();
  const { afterBytes } = await workspace.gc();
  expect(afterBytes).toBeLessThan(8.5 * MB);
  const status = await workspace.status();
  expect(status.deduplicatedBytes).toBeGreaterThan(11 * MB);
  expect(status.compressedBytes).toBeGreaterThan(4 * MB);
  expect(status.liveBytes).toBe(Number(await box.sh('cat * | wc -c')));
  await box.unmount();
  await box.mount();
  expect(await box.tree()).toEqual(tree);
  await expectSound(box);
});

test('what only deleted checkpoints and abandoned lines hold is freed, and the rest stays', async () => {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  for (const name of ['a', 'b', 'c']) {
    await box.sh(`head -c 4M /dev/urandom >f; head -c 4M /dev/urandom >f; cp f $T/${name}`);
    await workspace.checkpoint({ name });
  }
  expect((await workspace.gc()).afterBytes).toBeLessThan(12.5 * MB);
  expect((await workspace.du()).checkpoints.map(({ exclusiveBytes }) => exclusiveBytes)).toEqual([
    4 * MB,
    4 * MB,
    0,
  ]);
  await workspace.delete('b');
  expect((await workspace.gc()).freedBytes).toBeGreaterThan(3.9 * MB);
  await box.sh('cmp f $T/c');
  await workspace.rollback('a');
  await workspace.delete('c');
  await workspace.delete('a');
  expect((await workspace.gc()).afterBytes).toBeLessThan(4.3 * MB);
  await box.sh('cmp f $T/a; rm f');
  expect((await workspace.gc()).afterBytes).toBeLessThan(0.2 * MB);
  await expectSound(box);
});

test('a file that is open and has no name outlives collection, and then goes', async () => {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  const holder = box.start(
    'head -c 3M /dev/urandom | tee $T/f >f; exec 3<f; rm f; echo ready; read; dd iflag=direct bs=1M <&3 | cmp - $T/f',
  );
  await holder.printed('ready');
  expect((await workspace.gc()).afterBytes).toBeGreaterThan(3 * MB);
  holder.send();
  await holder.output();
  expect((await workspace.gc()).afterBytes).toBeLessThan(0.2 * MB);
});

test('purge leaves the bytes in no file of the store, and says who else has them', async () => {
  const secret = 'head -c 300 /dev/urandom | tr -d "\\0\\n"';
  const box = await mounted('mkdir -p d/e; seq 300 | (cd d; xargs touch); echo kept >kept');
  const workspace = await openWorkspace(box);
  const inStore = (name: string) => box.sh(`LC_ALL=C grep -rlaFf $T/${name} $EPOCHFS_HOME || true`);
  await box.sh(
    `${secret} | tee $T/one >d/secret; ck a; ${secret} | tee $T/two >new; mv new d/secret; ${secret} | tee $T/three >d/e/x; cp d/e/x copy; ck b`,
  );
  await box.sh('cat .epochfs/checkpoints/a/d/secret >/dev/null');
  expect(await inStore('one')).not.toBe('');
  expect((await box.trySh('epochfs purge d/secret')).code).toBe(1);
  expect(await workspace.purge('d/secret')).toMatchObject({
    checkpoints: 2,
    files: 2,
    stillHeldBy: [],
    warnings: [],
  });
  expect((await inStore('one')) + (await inStore('two'))).toBe('');
  expect(
    await box.sh(
      'ls d/secret .epochfs/checkpoints/*/d/secret 2>/dev/null || ls .epochfs/checkpoints/a/d | wc -l',
    ),
  ).toBe('301\n');
  await expectSound(box);
  expect((await workspace.purge('d')).stillHeldBy).toEqual(['copy']);
  await workspace.rollback('a');
  expect(Object.keys(await box.tree())).toEqual(['kept']);
  expect((await workspace.status()).liveBytes).toBe(5);
  await expectSound(box);
});
