import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { projectRoot, Sandbox, scratch } from '../support/index.js';

const { Workspace, EpochfsError } = await import(join(projectRoot, 'dist/index.js'));

describe('a mounted workspace', () => {
  const box = new Sandbox();
  const { home } = box;
  let workspace;
  beforeAll(async () => {
    workspace = await Workspace.mount(box.dir, { home });
    await workspace.checkpoint({ name: 'taken-1', pin: true });
    await workspace.checkpoint({ name: 'taken-2' });
  });
  afterAll(() => workspace.close().finally(() => box.dispose()));

  test('checkpoints, compares, rolls back and deletes', async () => {
    await box.sh('echo 1 >f');
    const given = { name: 'a', message: 'why', metadata: { n: [1] } };
    expect(await workspace.checkpoint(given)).toMatchObject({ ...given, parent: 'taken-2', pinned: false });
    await box.sh('echo 2 >f');
    const changes = [{ kind: 'modified', path: 'f', type: 'file' }];
    expect(await workspace.diff('a')).toMatchObject(changes);
    expect(await workspace.previewRollback({ steps: 1 })).toMatchObject({
      target: 'a',
      unsaved: true,
      changes,
    });
    const { saved } = await workspace.rollback('a');
    expect(await box.sh(`cat f .epochfs/checkpoints/${saved}/f`)).toBe('1\n2\n');
    expect(await workspace.status()).toMatchObject({ mounted: true, current: 'a', unsaved: false });
    await workspace.delete(saved);
    expect((await workspace.list()).at(-1)).toMatchObject({ name: 'a', current: true, children: [] });
  });

  test('is found by its id, and by a link to a directory in it', async () => {
    await box.sh('mkdir d; ln -s $W/d $T/link');
    for (const name of [workspace.id, `${box.tmp}/link`, `${box.tmp}/link/..`])
      expect((await Workspace.open(name, { home })).path).toBe(box.dir);
    expect((await Workspace.all({ home })).map(({ id }) => id)).toEqual([workspace.id]);
  });

  test('takes concurrent checkpoints, and gives a name to only one of them', async () => {
    const generated = await Promise.all(Array.from({ length: 20 }, () => workspace.checkpoint()));
    expect(new Set(generated.map(({ name }) => name)).size).toBe(20);
    const rivals = await Promise.allSettled([1, 2, 3].map(() => workspace.checkpoint({ name: 'prize' })));
    expect(rivals.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
  });

  test('keeps a name, a message and metadata that are just within their limits', async () => {
    const largest = { name: 'n'.repeat(255), message: 'm'.repeat(65_536), metadata: 'j'.repeat(2 ** 20 - 2) };
    await workspace.checkpoint(largest);
    expect((await workspace.list()).at(-1)).toMatchObject(largest);
  });

  test('changes nothing when it does not know an option', async () => {
    await box.sh('echo 1 >kept; ck options; echo 2 >kept');
    const before = await workspace.list();
    const calls = [
      () => workspace.purge('kept', { dryRun: true }),
      () => workspace.rollback('options', { preview: true }),
      () => workspace.revert('options', { path: 'other' }),
      () => workspace.revert('options', ['other']),
      () => workspace.undo(2),
      () => workspace.redo({ dryRun: true }),
      () => workspace.merge({ dryRun: true }),
      () => workspace.delete('options', { dryRun: true }),
      () => workspace.restore('options', { inPlace: true, preview: true }),
      () => workspace.unmount({ forget: true, preview: true }),
    ];
    for (const call of calls)
      await expect(call()).rejects.toMatchObject({
        code: 'INVALID_ARGUMENT',
        hint: expect.stringMatching(/^the options are/),
      });
    expect(await box.sh('cat kept .epochfs/checkpoints/options/kept')).toBe('2\n1\n');
    expect(await workspace.list()).toEqual(before);
  });

  test.each([
    ['WORKSPACE_NOT_FOUND', 'a plain directory', () => Workspace.open(box.tmp, { home })],
    ['WORKSPACE_NOT_FOUND', 'a missing path in it', () => Workspace.open(`${box.dir}/none`, { home })],
    ['INVALID_PATH', 'a blank path', () => Workspace.open('', { home })],
    ['INVALID_PATH', 'a missing directory', () => Workspace.mount(`${box.tmp}/none`, { home })],
    ['INVALID_PATH', 'a mount from another store', () => Workspace.mount(box.dir, { home: box.tmp })],
    ['CHECKPOINT_EXISTS', 'a taken name', () => workspace.checkpoint({ name: 'taken-1' })],
    ['CHECKPOINT_NOT_FOUND', 'an unknown name', () => workspace.rollback('none')],
    ['CHECKPOINT_PINNED', 'a pinned checkpoint', () => workspace.delete('taken-1')],
    ['AMBIGUOUS_REF', 'a shared prefix', () => workspace.diff('taken')],
    ['INVALID_ARGUMENT', 'an empty ref', () => workspace.rollback('')],
    ['INVALID_ARGUMENT', 'no ref', () => workspace.rollback()],
    ['INVALID_ARGUMENT', 'no steps', () => workspace.rollback({ steps: 0 })],
    ['INVALID_ARGUMENT', 'a name in place of options', () => workspace.checkpoint('name')],
    ['INVALID_ARGUMENT', 'a long name', () => workspace.checkpoint({ name: 'é'.repeat(128) })],
    ['INVALID_ARGUMENT', 'a long message', () => workspace.checkpoint({ message: 'm'.repeat(65_537) })],
    ['INVALID_ARGUMENT', 'long metadata', () => workspace.checkpoint({ metadata: 'j'.repeat(2 ** 20) })],
    ['INVALID_ARGUMENT', 'a huge request', () => workspace.checkpoint({ message: 'm'.repeat(5e6) })],
    ['INVALID_ARGUMENT', 'metadata that is not JSON', () => workspace.checkpoint({ metadata: 1n })],
    ['INVALID_ARGUMENT', 'a function as a message', () => workspace.checkpoint({ message: () => {} })],
    ['INVALID_ARGUMENT', 'a command that is one string', () => workspace.run('ls -l')],
  ])('rejects with %s for %s', async (code, _, call) => {
    const error = await call().catch((error: unknown) => error);
    expect(error).toBeInstanceOf(EpochfsError);
    expect(error).toMatchObject({ code, hint: expect.any(String) });
  });
});

test('a refused first mount leaves nothing, and the same object can try again', async () => {
  const box = scratch();
  const occupant = box.start('echo ready; read -r');
  await occupant.printed('ready');
  const workspace = await Workspace.create(box.dir, { home: box.home });
  await expect(workspace.mount()).rejects.toMatchObject({ code: 'BUSY' });
  expect(readdirSync(join(box.home, 'workspaces'))).toEqual([]);
  expect(await workspace.mount({ exempt: [occupant.pid] })).toMatchObject({ alreadyMounted: false });
  await workspace.unmount();
  await expect(workspace.checkpoint()).rejects.toMatchObject({ code: 'NOT_MOUNTED' });
  // The server stops whenever its last client has left, which must not fail the next.
  for (let pause = 0; pause < 4; pause++) {
    await workspace.close();
    if (pause % 2) await sleep(0);
    expect(await workspace.list()).toEqual([]);
  }
  await workspace.close();
});

test('a program imports the package by name, mounts where it stands, and ends without close', async () => {
  const box = scratch();
  const program = `
    import fs from 'node:fs';
    import { Workspace } from 'epochfs';
    const workspace = await Workspace.mount('.');
    await workspace.checkpoint({ name: 'empty' });
    fs.writeFileSync('f', '');
    console.log((await workspace.diff('empty'))[0].path);`;
  const script = `mkdir $T/node_modules; ln -s "$CHECKOUT" $T/node_modules/epochfs
    echo "$PROGRAM" >$T/main.mjs; exec node $T/main.mjs`;
  expect(await box.sh(script, { env: { CHECKOUT: projectRoot, PROGRAM: program } })).toBe('f\n');
});
