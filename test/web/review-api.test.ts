import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { openFixture, REPOSITORY, sharedServer } from '../support/index.js';
import { prompt, serve } from './support.js';

const server = sharedServer();

const failure = (status: number, code: string) => ({ status, error: { code } });

test('a long list that is updated equals one made anew, and an update holds only what was touched', async () => {
  const fixture = await openFixture(
    await server.mounted(
      `${REPOSITORY}; echo deps >.gitignore; mkdir d; seq 30 >d/x; seq 40 90 >y; seq 20 >z`,
    ),
  );
  await fixture.ws.beginTurn('long');
  await fixture.as('long', 'mkdir deps; touch deps/{1..1001}');
  const api = await serve(fixture.box);
  const { start } = (await api.get('checkpoints')).openTurns[0];
  const listed = async (query) => {
    const { files, ...page } = await api.get('changes', query);
    return { ...page, files: files.map((file) => ({ ...file, sessions: file.sessions.toSorted() })) };
  };
  const compare = async (step: string) => {
    // Only a list that starts at an id is kept.
    for (const scope of [{}, { session: 'long' }])
      expect(await listed({ from: start.id, ...scope }), step).toEqual(
        await listed({ from: start.name, ...scope }),
      );
  };
  await compare('at first');
  const steps = [
    'seq 3 >new',
    'cp y copy',
    'rm y',
    'echo 91 >>copy',
    'mv d e',
    'sed -i s/^2$/own/ z',
    'rm deps/1 new',
    'chmod 750 .',
    'chmod 755 .',
  ];
  for (const step of [...steps, 'seq 5 >copy', 'mv e d', 'rm z; mkdir z', 'echo copy >>.gitignore']) {
    await fixture.as('long', step);
    await compare(step);
    if (step.startsWith('sed')) await fixture.sh('sed -i s/^18$/mine/ z').then(() => compare('shared'));
  }

  const { state } = await fixture.ws.client.call('listChanges', { from: start.id });
  await fixture.as('long', 'echo 1 >last');
  expect(await fixture.ws.client.call('listChanges', { from: start.id, since: state })).toMatchObject({
    extent: 'touched',
    changes: [{ path: 'last', added: 1 }],
  });
  await fixture.ws.endTurn('long');
});

test('the undo of a hunk keeps every other byte, and refuses a version that is not the one shown', async () => {
  const fixture = await openFixture(await server.mounted(`printf 'a\\r\\nb\\351\\r\\nc\\r\\nd\\r\\ne' >f`));
  await fixture.sh(`ck start; printf 'A\\r\\nb\\351\\r\\nc\\r\\nd\\r\\nE\\r\\n' >f; chmod 700 f`);
  const api = await serve(fixture.box);
  const { after } = await api.get('sides', { from: 'start', path: 'f' });
  const digest = createHash('sha256').update(Buffer.from(after, 'base64')).digest('hex');
  const hunk = { from: 'start', path: 'f', digest, oldStart: 5, oldLines: 1, newStart: 5, newLines: 1 };

  expect(await api.post('undo-hunk', { ...hunk, oldLines: 2 })).toMatchObject(
    failure(400, 'INVALID_ARGUMENT'),
  );
  expect(await api.post('undo-hunk', hunk)).toMatchObject({ written: ['f'], saved: expect.any(String) });
  await fixture.sh(`printf 'A\\r\\nb\\351\\r\\nc\\r\\nd\\r\\ne' | cmp - f && [ $(stat -c %a f) = 700 ]`);
  expect(await api.post('undo-hunk', hunk)).toMatchObject(failure(409, 'PREVIEW_OUTDATED'));
});

test('choices settle only a file that has one for each overlap, and can remove a file or keep it', async () => {
  const fixture = await openFixture(await server.mounted(`seq 9 >a; printf '\\0' >binary`));
  await prompt(
    fixture,
    'choose',
    'Edit',
    `sed -i 's/1/x/; s/9/y/' a; echo 1 | tee goes stays; echo 1 >>binary`,
  );
  await fixture.sh(`sed -i 's/x/=======/; s/y/Y/' a; echo 2 | tee goes stays; echo 2 >>binary`);
  const api = await serve(fixture.box);
  const preview = (choices) => api.get('preview', { action: 'undo', choices: JSON.stringify(choices) });

  const { overlaps } = await preview({});
  expect(overlaps.map(({ path }) => path).sort()).toEqual(['a', 'goes', 'stays']);
  expect(overlaps.find(({ path }) => path === 'a').overlaps).toEqual([
    { line: 1, current: '=======\n', incoming: '1\n' },
    { line: 9, current: 'Y\n', incoming: '9\n' },
  ]);
  expect(await preview({ a: ['both'], goes: ['incoming'] })).toMatchObject({
    conflicts: ['a', 'binary', 'stays'],
  });
  expect(await preview({ a: ['mine'] })).toMatchObject(failure(400, 'INVALID_ARGUMENT'));
  const choices = { a: ['current', 'incoming'], goes: ['incoming'], stays: ['current'] };
  expect(await api.post('undo', { choices })).toMatchObject(failure(409, 'CONFLICT'));
  await api.post('undo', { choices, force: true });
  expect(await fixture.files()).toEqual({ a: '=======\n2\n3\n4\n5\n6\n7\n8\n9', binary: '\0', stays: '2' });
});

test('only a fork of this workspace can be named or closed, and not while a turn is open in it', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  const [fork, api] = [await fixture.fork('closing'), await serve(fixture.box)];
  expect(await api.get('status', { in: fixture.box.tmp })).toMatchObject(failure(404, 'WORKSPACE_NOT_FOUND'));
  expect(await api.post('close-fork', { discard: true })).toMatchObject(failure(400, 'INVALID_ARGUMENT'));
  const close = () => api.post(`close-fork?${new URLSearchParams({ in: fork.path })}`, { discard: true });
  await fork.beginTurn('busy');
  expect(await close()).toMatchObject(failure(409, 'TURN_OPEN'));
  await fork.endTurn('busy');
  expect(await close()).toMatchObject({ discarded: true });
});
