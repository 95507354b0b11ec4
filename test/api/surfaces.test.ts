import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fieldsOf, isOffered, spelled } from '../../src/api/operation.js';
import { operations } from '../../src/api/operations/index.js';
import { sharedFixture } from '../support/index.js';
import { serve } from '../web/support.js';

const fixture = sharedFixture();

test('every method of the SDK refuses an option that it does not know, and does nothing', async () => {
  const { ws: workspace, box } = fixture();
  const Workspace = workspace.constructor;
  const bad = { form: 'one' };
  const before = await workspace.log();
  const operands = {
    ...{
      mount: [],
      unmount: [],
      merge: [],
      checkpoint: [],
      list: [],
      prune: [],
      undo: [],
      redo: [],
      save: [],
    },
    ...{ gc: [], du: [], fsck: [], restart: [], fork: [`${box.tmp}/fork`], purge: ['f'], run: [['true']] },
    export: ['live', `${box.tmp}/a.tar`],
    ...{ delete: ['x'], rollback: ['x'], revert: ['x'], show: ['x'], chain: ['x'], verify: ['x'] },
    ...{ resume: ['x'], replay: ['x'], restore: ['x'], beginTurn: ['s'], endTurn: ['s'], markTurn: ['s'] },
    ...{ diff: ['x', 'y'], diffStat: ['x', 'y'], patch: ['x', 'y'], bind: ['s', process.pid] },
  };
  const calls = [
    ...Object.entries(operands).map(([name, given]) => workspace[name](...given, bad)),
    ...['open', 'create', 'mount'].map((name) => Workspace[name](box.dir, bad)),
    ...[Workspace.all(bad), Workspace.config(bad), workspace.watch(bad).next(), workspace.rollback(bad)],
  ];
  for (const { reason } of await Promise.allSettled(calls))
    expect(reason).toMatchObject({ code: 'INVALID_ARGUMENT', message: "unknown option 'form'" });
  expect(await workspace.log()).toEqual(before);
});

test('the SDK refuses internal fields, operands given as options, and flags that are not flags', async () => {
  const { ws: workspace } = fixture();
  await expect(workspace.undo({ ownTurns: ['s'] })).rejects.toThrow("unknown option 'ownTurns'");
  await expect(workspace.revert('x', { ref: 'y' })).rejects.toThrow("unknown option 'ref'");
  await expect(workspace.restore('x', { inPlace: 'no' })).rejects.toThrow('inPlace must be true or false');
});

test('a checkpoint belongs to the session that takes it, however it does', async () => {
  const { ws: workspace, as, sh, a } = fixture();
  await as(a, 'mkdir .epochfs/checkpoints/by-mkdir; epochfs checkpoint by-command');
  await sh('mkdir .epochfs/checkpoints/by-person');
  expect((await workspace.list()).slice(-3)).toMatchObject([
    { name: 'by-mkdir', session: a },
    { name: 'by-command', session: a },
    { name: 'by-person', session: null },
  ]);
});

test("a caller's own turn lets an undo through, and a conflict still stops it", async () => {
  const { ws: workspace, as, sh, files, a } = fixture();
  await sh('echo 0 >f');
  await workspace.beginTurn(a);
  await as(a, 'echo 1 >f');
  await sh('echo 2 >f');
  const undo = (input: object) => workspace.client.call('undo', { session: a, ...input });
  await expect(undo({})).rejects.toMatchObject({ code: 'TURN_OPEN' });
  await expect(undo({ force: true, whenIdle: true })).rejects.toMatchObject({ code: 'TURN_OPEN' });
  await expect(undo({ ownTurns: [a] })).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(await files()).toEqual({ f: '2' });
  await workspace.endTurn(a);
});

test('the HTTP API has a route for each operation that it is offered, and none for the others', async () => {
  const api = await serve(fixture().box);
  const served = Object.entries(operations).filter(([, { inClient, streams }]) => !inClient && !streams);
  for (const [name, operation] of served) {
    const path = name === 'revert' ? 'rewind' : spelled(name, '-');
    const answer = await (operation.effect === 'reads' || name === 'export'
      ? api.get(path, { form: 1 })
      : api.post(path, { form: 1 }));
    expect(answer.error.code, name).toBe(isOffered(operation, 'http') ? 'INVALID_ARGUMENT' : 'NO_SUCH_ROUTE');
  }
  await api.post('checkpoint', { name: 'over-http', metadata: { list: [1] }, pin: true });
  expect(await api.get('show', { all: true })).toMatchObject({ name: 'over-http', metadata: { list: [1] } });
  expect(await api.post('delete', { ref: 'over-http', force: true })).toMatchObject({ status: 400 });
});

test('the HTTP API exports, checks, prunes, hands off and restarts, and takes no field that would do more', async () => {
  const { box, sh, a } = fixture();
  await sh(`head -c 3000000 /dev/urandom >big; ck ${a}`);
  const api = await serve(box);
  const archive = await api.send(`export?ref=${a}`);
  writeFileSync(`${box.tmp}/sent.tar`, Buffer.from(await archive.arrayBuffer()));
  await box.sh('tar xOf "$T/sent.tar" --wildcards "*big" | cmp - big');
  expect(await api.get('export', { ref: 'missing' })).toMatchObject({ status: 404 });
  expect(await api.post('save', { label: 'sent', goal: 'a far goal' })).toMatchObject({ label: 'sent' });
  expect(await api.get('resume', { ref: 'sent' })).toMatchObject({
    markdown: expect.stringContaining('a far goal'),
  });
  expect(await api.post('prune', { keep: 1, dryRun: true })).toMatchObject({
    deleted: expect.arrayContaining([expect.objectContaining({ name: a })]),
  });
  const before = await api.get('status');
  expect(await api.post('restart')).toMatchObject({ status: 200, seamless: true });
  expect((await api.get('status')).serverPid).not.toBe(before.serverPid);
  expect(await api.post('fsck', { deep: true })).toMatchObject({ ok: true, repaired: [] });
  for (const refused of await Promise.all([
    api.get('export', { ref: a, destination: `${box.tmp}/out` }),
    api.get('resume', { enforce: true }),
    api.post('save', { tests: ['true'] }),
    api.post('fsck', { repair: true }),
    api.post('restart', { force: true }),
  ]))
    expect(refused).toMatchObject({ status: 400, error: { code: 'INVALID_ARGUMENT' } });
});

test('the HTTP API exempts no process, since only a local program can enter a directory again', async () => {
  const { box } = fixture();
  const api = await serve(box);
  expect(await api.post('fork', { path: `${box.tmp}/fork`, exempt: [process.pid] })).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining('exempt') },
  });
});

test("undo's command has a flag for each field that it is offered", async () => {
  const help = await fixture().sh('epochfs undo --help');
  for (const [name] of fieldsOf(operations.undo, 'cli')) expect(help).toContain(spelled(name, '-'));
  expect(help).not.toContain('own-turns');
});
