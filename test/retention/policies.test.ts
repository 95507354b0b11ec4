import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mounted, openFixture, openWorkspace } from '../support/index.js';

const PATIENT = { timeout: 40_000, interval: 100 };

async function setUp() {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  const names = async (of = workspace) =>
    (await of.list()).filter(({ kind }) => kind !== 'safety').map(({ name }) => name);
  /** A name that starts with `auto` is an automatic checkpoint. */
  const take = async (text: string, options = {}, of = workspace) => {
    for (const name of text.split(' '))
      await of.checkpoint({ name, automatic: /^auto/.test(name), ...options });
  };
  return { box, workspace, names, take };
}

test("prune spares pins, the newest, latest and a fork's base, and stays on its branch", async () => {
  const { box, workspace, names, take } = await setUp();
  await take('pinned base plain unpinned latest-one newest');
  for (const name of ['pinned', 'unpinned']) await workspace.pin(name);
  await workspace.unpin('unpinned');
  const fork = await workspace.fork(join(box.tmp, 'fork'), { from: 'base' });
  await take('f1 f2', {}, fork);
  await box.sh('echo unsaved >f');
  const { saved } = await workspace.rollback('latest-one');
  await workspace.restart();

  const before = await names();
  const dry = await workspace.prune({ keep: 0, dryRun: true });
  await expect(workspace.prune({ keep: 0, dryrun: true })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
  });
  expect(await names()).toEqual(before);
  expect(await workspace.prune({ keep: 0 })).toEqual({ ...dry, dryRun: false });
  expect(await names()).toEqual(['pinned', 'base', 'latest-one', 'newest']);
  expect(await names(fork)).toEqual(['pinned', 'base', 'f1', 'f2']);
  expect((await fork.prune({ olderThan: '0s' })).deleted).toMatchObject([{ name: 'f1' }]);
  expect((await workspace.readFile(saved, 'f')).toString()).toBe('unsaved\n');
  await fork.close();
});

test('prune with a session, and by the configured rule', async () => {
  const { workspace, names, take } = await setUp();
  await take('named auto-0');
  await take('auto-1 auto-2 auto-3', { session: 's' });
  await take('auto-4');
  expect((await workspace.prune()).deleted).toEqual([]);
  expect((await workspace.prune({ keep: 2, session: 's' })).deleted).toMatchObject([{ name: 'auto-1' }]);
  await workspace.configure({ autoCleanupKeep: 1 });
  await workspace.prune({ session: 's' });
  expect(await names()).toEqual(['named', 'auto-0', 'auto-4']);
  await workspace.prune();
  expect(await names()).toEqual(['named', 'auto-4']);
  await expect(workspace.prune({ session: 'other' })).rejects.toMatchObject({ code: 'SESSION_NOT_FOUND' });
});

test('cleanup follows the settings without a restart, and stops while they are bad', async () => {
  const { box, workspace, names, take } = await setUp();
  await take('n1 auto-1 n2 auto-2');
  const { configFile } = await workspace.constructor.configure({
    autoCleanupKeep: 2,
    autoCleanupIntervalSecs: 1,
  });
  await expect.poll(names, PATIENT).toEqual(['n1', 'n2', 'auto-2']);
  await workspace.configure({ coversNamed: true });
  await expect.poll(names, PATIENT).toEqual(['n2', 'auto-2']);

  const good = readFileSync(configFile, 'utf8');
  writeFileSync(configFile, good.replace('{', '{"max_sise": "1G",'));
  await take('n3 n4');
  await sleep(2200);
  expect(await names()).toEqual(['n2', 'auto-2', 'n3', 'n4']);
  expect((await workspace.status()).problem).toContain("there is no setting 'max_sise'");
  await expect(workspace.prune()).rejects.toMatchObject({ code: 'INVALID_CONFIG' });
  writeFileSync(configFile, good);
  await box.json('config', '--reload');
  await expect.poll(names, PATIENT).toEqual(['n3', 'n4']);
});

test('the size limit takes the last turns only after all else, and keeps the latest whole', async () => {
  const { ws, sh, turn } = await openFixture(await mounted());
  await sh('head -c 4000000 /dev/urandom >draft');
  await turn('s', 'rm draft');
  for (let n = 2; n <= 5; n++) await turn('s', 'head -c 4000000 /dev/urandom >f');
  const left = async () => (await ws.list()).map(({ name }) => name.replace(/-\d{8}T.*/, ''));
  const turns = (...numbers: number[]) => numbers.flatMap((n) => [`before-turn-${n}`, `after-turn-${n}`]);
  await ws.configure({ maxSize: '18M' });
  await expect.poll(left, PATIENT).toEqual(turns(3, 4, 5));
  await ws.configure({ maxSize: '5M' });
  await expect.poll(left, PATIENT).toEqual(turns(5));
  await expect
    .poll(async () => (await ws.status()).thinned, PATIENT)
    .toMatchObject({ checkpoints: 9, safetyCheckpoints: 1 });
});

test('at the size limit the oldest automatic checkpoints go, and then there is a warning', async () => {
  const { box, workspace, names, take } = await setUp();
  for (const name of ['named', 'auto-1', 'auto-2', 'auto-3', 'auto-4']) {
    await box.sh('head -c 4000000 /dev/urandom >f');
    await take(name);
  }
  await workspace.configure({ maxSize: '14M' });
  await expect.poll(names, PATIENT).toEqual(['named', 'auto-3', 'auto-4']);
  expect((await workspace.gc()).afterBytes).toBeLessThan(14e6);
  expect((await workspace.status()).problem).toBe(null);

  await workspace.configure({ maxSize: '5M' });
  const warning = 'over its size limit of 5M';
  await expect.poll(async () => (await workspace.status()).problem, PATIENT).toContain(warning);
  expect(await names()).toEqual(['named', 'auto-4']);
  expect(await box.epochfs('checkpoint', '-w', box.dir)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(warning),
  });
  expect(readFileSync((await workspace.status()).logPath, 'utf8')).toContain(warning);
  await workspace.configure({ maxSize: 0 });
  expect((await workspace.checkpoint()).warning).toBeUndefined();
});
