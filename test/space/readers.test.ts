/** Collection beside commands that take long, or whose clients do. */
import { readdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { mounted, openWorkspace, type Sandbox, sharedServer } from '../support/index.js';

const MB = 1 << 20;
// Moments would hold what these tests expect to be freed.
const server = sharedServer({ moments: 'off' });

/**
 * The checkpoint `read`, with 16 MiB in `big` and 6 MiB in 100 text files, all copied to `$T/wanted`.
 * That is more than a client buffers. Only `read` has those, and only the checkpoint `other` has 4 MiB more.
 */
async function seeded() {
  const box = await server.mounted();
  await box.sh(`
    ck empty; head -c 16M /dev/urandom >big
    for i in {0..99}; do head -c 60K /dev/urandom | base64 >text$i; done
    cp -r . $T/wanted; ck read; rm *; head -c 4M /dev/urandom >other; ck other; rm other; ck last`);
  return { box, workspace: await openWorkspace(box) };
}

/** Runs a command whose output nobody reads, after the first byte, until the returned function is called. */
async function stalled(box: Sandbox, command: string) {
  const job = box.start(
    `exec 3<&0; ${command} | { dd bs=1 count=1 status=none >$T/out; echo stalled; read -u 3 || true; cat >>$T/out; }`,
  );
  await job.printed('stalled');
  return () => job.result();
}

/** Collects around a reader of `read`, before and after that checkpoint is deleted. */
async function expectCollectedAround(
  { box, workspace }: Awaited<ReturnType<typeof seeded>>,
  finish: () => Promise<unknown>,
) {
  expect((await workspace.gc()).afterBytes).toBeGreaterThan(25.5 * MB);
  await workspace.delete('other');
  await workspace.delete('read');
  const { afterBytes } = await workspace.gc({ exhaustive: true });
  expect(afterBytes).toBeGreaterThan(21.5 * MB);
  expect(afterBytes).toBeLessThan(23.5 * MB);
  await finish();
  expect((await workspace.gc()).afterBytes).toBeLessThan(0.2 * MB);
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
}

test('a stalled cat does not stop collection, and outlives its checkpoint', async () => {
  const context = await seeded();
  const resume = await stalled(context.box, 'epochfs cat read big');
  await expectCollectedAround(context, async () => expect(await resume()).toMatchObject({ code: 0 }));
  await context.box.sh('cmp $T/out $T/wanted/big');
});

test('a stalled patch does not stop collection, and outlives its checkpoint', async () => {
  const context = await seeded();
  // The command takes in a whole patch before it prints any, so this stalls beneath that.
  const paths = Array.from({ length: 100 }, (_, i) => `text${i}`);
  const pieces = context.workspace.client.stream('patch', { from: 'empty', to: 'read', paths });
  const first = (await pieces.next()).value;
  await expectCollectedAround(context, async () =>
    writeFile(`${context.box.tmp}/out`, [first, await buffer(pieces)]),
  );
  await context.box.sh('mkdir $T/patched; cd $T/patched; git apply $T/out; diff -r -x big . $T/wanted');
});

test('a stalled export does not stop collection, and outlives its checkpoint', async () => {
  const [context, detour] = [await seeded(), await mounted('ln -s $T back')];
  const { box } = context;
  const [{ server_pid: exporting }, { server_pid: stopped }] = [await box.status(), await detour.status()];
  // The way to the destination leads through a mount whose server is stopped. The command would resolve it itself.
  await box.sh(`ln -s ${detour.dir}/back $T/detour`);
  process.kill(stopped, 'SIGSTOP');
  onTestFinished(() => void process.kill(stopped, 'SIGCONT'));
  const exported = context.workspace.client.call('export', {
    ref: 'read',
    destination: `${box.tmp}/detour/copy`,
  });
  const waits = (thread: string) => readFileSync(`/proc/${exporting}/task/${thread}/wchan`, 'utf8');
  await expect
    .poll(() => readdirSync(`/proc/${exporting}/task`).map(waits).join(), { timeout: 60_000 })
    .toMatch(/request_wait_answer|fuse_/);
  await expectCollectedAround(context, () => (process.kill(stopped, 'SIGCONT'), exported));
  await box.sh(`diff -r ${detour.tmp}/copy $T/wanted`);
});

test('a stalled cat of the live tree gets the file as it was when it began', async () => {
  const box = await server.mounted();
  await box.sh('head -c 16M /dev/urandom | tee $T/big >big');
  const resume = await stalled(box, 'epochfs cat live big');
  await box.sh('head -c 16M /dev/urandom >big; epochfs gc --exhaustive; rm big; epochfs gc');
  expect(await resume()).toMatchObject({ code: 0 });
  await box.sh('cmp $T/out $T/big');
  expect((await box.json('gc')).after_bytes).toBeLessThan(0.2 * MB);
});

test('a purge reaches what only a reader keeps, and interrupts that reader', async () => {
  const { box, workspace } = await seeded();
  const resume = await stalled(box, 'epochfs cat read big');
  await workspace.delete('read');
  expect(await workspace.purge('big')).toMatchObject({ files: 1, stillHeldBy: [], warnings: [] });
  expect((await workspace.gc()).afterBytes).toBeLessThan(11.5 * MB);
  expect(await resume()).toMatchObject({ code: 1, stderr: expect.stringContaining('a purge has changed') });
  await box.sh('cmp -n $(stat -c %s $T/out) $T/out $T/wanted/big');
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
});

test('at the size limit, no more checkpoints go to make up for one that a reader keeps', async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  for (const [name, size] of [
    ['large', '16M'],
    ['small', '1M'],
    ['last', '1M'],
  ]) {
    await box.sh(`head -c ${size} /dev/urandom >f`);
    await workspace.checkpoint({ name, automatic: true });
  }
  const resume = await stalled(box, 'epochfs cat large f');
  await workspace.configure({ maxSize: '8M' });
  await expect.poll(() => box.checkpoints(), { timeout: 60_000 }).not.toContain('large');
  expect((await workspace.gc()).afterBytes).toBeGreaterThan(16 * MB);
  expect(await resume()).toMatchObject({ code: 0 });
  expect((await workspace.gc()).afterBytes).toBeLessThan(3 * MB);
  expect(await box.checkpoints()).toEqual(['small', 'last']);
});
