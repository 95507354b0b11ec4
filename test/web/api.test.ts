import { once } from 'node:events';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { asUser, mounted, needsRoot, NOBODY, openFixture, sharedServer } from '../support/index.js';
import { prompt, serve } from './support.js';

const server = sharedServer();

const failure = (status: number, code: string) => ({ status, error: { code } });

test('an editor lists, compares, previews, rewinds, redoes and undoes', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 's', 'First', 'echo 2 >a');
  await prompt(fixture, 's', 'Second', 'echo 3 >a; echo new >b');
  const api = await serve(fixture.box);

  const newest = await api.get('checkpoints', { limit: 3 });
  const older = await api.get('checkpoints', { before: newest.next });
  const [second, start, first] = newest.checkpoints;
  expect(older).toMatchObject({ total: 5, next: null, checkpoints: [{ edge: 'start' }, { follows: null }] });
  expect(second).toMatchObject({ message: 'Second', base: start.id, sessionStart: older.checkpoints[0].id });
  expect(await api.get('checkpoints', { session: 'other' })).toMatchObject({ total: 0, checkpoints: [] });

  const range = { from: second.base, to: second.id };
  expect(await api.get('diff', { ...range, offset: 1, limit: 1 })).toMatchObject({
    ...{ fileCount: 2, added: 2, removed: 1 },
    files: [{ path: 'b', kind: 'added', sessions: ['s'] }],
  });
  expect(await api.get('diff', { ...range, filter: 'A' })).toMatchObject({
    matchCount: 1,
    files: [{ path: 'a' }],
  });
  expect(await (await api.send(`file?ref=${first.id}&path=a`)).text()).toBe('2\n');

  const preview = () => api.get('preview', { action: 'rewind', ref: first.id });
  const outdated = await preview();
  expect(outdated).toMatchObject({
    written: ['a'],
    deleted: ['b'],
    droppedTurns: [{ session: 's', turn: 2 }],
  });
  await fixture.sh('echo mine >b');
  expect(await api.post('rewind', { ref: first.id, expect: outdated.stamp })).toMatchObject(
    failure(409, 'PREVIEW_OUTDATED'),
  );
  expect(await fixture.files()).toEqual({ a: '3', b: 'mine' });

  await api.post('rewind', { ref: first.id, expect: (await preview()).stamp });
  expect(await fixture.files()).toEqual({ a: '2' });
  expect(await api.get('checkpoints')).toMatchObject({
    head: { id: first.id },
    rewound: { to: { id: first.id } },
  });
  await api.post('redo');
  expect(await fixture.files()).toEqual({ a: '3', b: 'mine' });
  expect(await api.post('undo')).toMatchObject(failure(409, 'CONFLICT'));
  await fixture.sh('echo new >b');
  expect(await api.post('undo')).toMatchObject({ step: { kind: 'turn', session: 's', turn: 2 } });
  expect(await fixture.files()).toEqual({ a: '2' });

  await fixture.ws.beginTurn('other');
  expect(await api.post('undo', { session: 's', force: true })).toMatchObject(failure(409, 'TURN_OPEN'));
  expect(await fixture.files()).toEqual({ a: '2' });
  expect(await api.post('rollback', { ref: first.id, skipSafety: true })).toMatchObject(
    failure(400, 'INVALID_ARGUMENT'),
  );
});

test('a merge is refused while a turn is open in the fork or in its origin', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  const fork = await fixture.fork('side');
  await fixture.sh('echo 2 >a', fork.path);
  const api = await serve(fixture.box, '-w', fork.path);
  for (const place of [fixture.ws, fork]) {
    await place.beginTurn('s');
    expect(await api.post('merge', { force: true })).toMatchObject(failure(409, 'TURN_OPEN'));
    await place.endTurn('s');
  }
  expect(await api.post('merge')).toMatchObject({ written: ['a'] });
});

test('each of many files gets its own counts and time', async () => {
  const box = await server.mounted('echo 1 >gone');
  await box.sh(`ck start; rm gone; for i in {100..249}; do seq $i >$i; done
    mkdir 130d; ln -s x 170l; touch -d @1500000000.25 100; touch -d @99999999999999 101`);
  const { files } = await (await serve(box)).get('diff', { from: 'start' });
  const texts = files.filter(({ path }) => /^\d+$/.test(path));
  expect(texts.map(({ added }) => added)).toEqual(Array.from({ length: 150 }, (_, i) => 100 + i));
  expect(files.filter((file) => !texts.includes(file))).toMatchObject([
    { content: 'directory' },
    { content: 'symlink', added: 1 },
    { path: 'gone', removed: 1, modifiedAt: null },
  ]);
  expect(texts.slice(0, 2).map(({ modifiedAt }) => modifiedAt)).toEqual(['2017-07-14T02:40:00.250Z', null]);
});

test('it refuses bad requests, and reads nothing outside the history', async () => {
  const box = await server.mounted(
    'echo secret >$T/secret; ln -s $T/secret link; ln -s $T up; echo "<script>" >a.html; truncate -s 11M big',
  );
  const api = await serve(box);
  const before = await box.checkpoints();

  for (const route of ['checkpoints', 'file?ref=live&path=a.html', 'events', `usage?token=${api.token}`])
    expect((await api.send(route, { headers: {} })).status, route).toBe(401);
  expect(
    (await api.send('checkpoint', { method: 'POST', headers: { Authorization: 'Bearer no' } })).status,
  ).toBe(401);
  const statusWith = async (headers) => {
    const request = get(`${api.origin}/api/checkpoints`, {
      headers: { Authorization: `Bearer ${api.token}`, ...headers },
    });
    return (await once(request, 'response'))[0].resume().statusCode;
  };
  expect(await statusWith({ Origin: api.origin })).toBe(200);
  expect(await statusWith({ Origin: 'null' })).toBe(403);
  expect(await statusWith({ Host: 'localhost.invalid' })).toBe(403);
  expect(
    await box.sh(
      `grep -c "0100007F:${Number(new URL(api.origin).port).toString(16).toUpperCase()} 00000000:0000" /proc/net/tcp`,
    ),
  ).toBe('1\n');

  const read = (path: string) => api.get('file', { ref: 'live', path });
  expect(await (await api.send('file?ref=live&path=link')).text()).toBe(`${box.tmp}/secret`);
  expect(await read('up/secret')).toMatchObject(failure(404, 'PATH_NOT_FOUND'));
  for (const path of ['../t/secret', `${box.tmp}/secret`])
    expect(await read(path)).toMatchObject(failure(400, 'INVALID_PATH'));
  expect(await read('big')).toMatchObject(failure(413, 'TOO_LARGE'));
  expect(Object.fromEntries((await api.send('file?ref=live&path=a.html')).headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': 'attachment',
    'content-security-policy': "default-src 'none'; sandbox",
  });
  expect((await fetch(api.origin)).headers.get('content-security-policy')).toMatch(
    /script-src 'self';.*frame-ancestors 'none'$/,
  );

  for (const route of ['checkpoint', 'rewind', 'undo', 'redo', 'pin', 'fork'])
    expect(await api.get(route)).toMatchObject(failure(404, 'NO_SUCH_ROUTE'));
  for (const body of [{}, { ref: 1 }, { ref: 'latest', paths: [] }, { ref: 'latest', path: 'a' }])
    expect(await api.post('rewind', body)).toMatchObject(failure(400, 'INVALID_ARGUMENT'));
  for (const query of [{ limit: 0 }, { limit: 1001 }, { limit: 'x' }, { before: 'latest' }])
    expect(await api.get('checkpoints', query)).toMatchObject(failure(400, 'INVALID_ARGUMENT'));
  expect(await api.post('rewind', { ref: 'epoch/99' })).toMatchObject(failure(404, 'CHECKPOINT_NOT_FOUND'));
  expect((await api.send('undo', { method: 'POST', body: '{' })).status).toBe(400);
  expect(await api.post('checkpoint', { message: 'x'.repeat(1 << 20) })).toMatchObject(
    failure(413, 'TOO_LARGE'),
  );
  expect(await box.checkpoints()).toEqual(before);

  const taken = await box.epochfs('ui', '-w', box.dir, '--no-open', '--port', new URL(api.origin).port);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });
  expect((await box.epochfs('ui', '-w', box.dir, '--frame-origin', '*')).code).toBe(2);
});

test('a browser is started without the token on its command line, and the command holds no mount', async () => {
  const box = await server.mounted('echo 1 >a');
  await box.sh(`printf '#!/bin/sh\\necho "$1" >$T/opened' >../bin/xdg-open; chmod +x ../bin/xdg-open`, {
    cwd: box.tmp,
  });
  const job = box.spawn(['epochfs', 'ui', '--port=0'], { cwd: box.dir });
  await job.printed('Ctrl+C');
  const [, token] = /#token=(\S+)/.exec(job.stdout)!;
  const opened = await box.sh('until [ -s opened ]; do sleep 0.05; done; cat opened', { cwd: box.tmp });
  const leadsTo = async () => (await fetch(opened, { redirect: 'manual' })).headers.get('location');
  expect(opened).not.toContain(token);
  expect([await leadsTo(), await leadsTo()]).toEqual([`/#token=${token}`, '/']);
  await box.unmount();
  process.kill(job.pid, 'SIGINT');
  expect((await job.result()).code).toBe(0);
});

test('the link that starts the browser is of no use to another user', async (context) => {
  needsRoot(context);
  const box = await mounted();
  await box.sh(`printf '#!/bin/sh\\necho "$1" >$T/opened' >../bin/xdg-open; chmod +x ../bin/xdg-open`);
  await box.spawn(['epochfs', 'ui', '--port=0'], { cwd: box.dir }).printed('Ctrl+C');
  const opened = new URL(await box.sh('until [ -s $T/opened ]; do sleep 0.05; done; cat $T/opened'));
  const follow = `import http.client; c = http.client.HTTPConnection('${opened.host}')
c.request('GET', '${opened.pathname}${opened.search}'); print(c.getresponse().getheader('location'))`;
  expect(await box.spawn([...asUser(NOBODY), '/usr/bin/python3', '-c', follow]).output()).toBe('/\n');
  expect((await fetch(opened, { redirect: 'manual' })).headers.get('location')).toContain('#token=');
});
