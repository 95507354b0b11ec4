import { createServer } from 'node:http';
import { connect, createServer as createTunnel, type Socket } from 'node:net';
import { expect, test } from 'vitest';
import { openFixture, REPOSITORY, sharedServer } from '../support/index.js';
import { originOf, prompt, serve, sharedBrowser } from './support.js';

const server = sharedServer();

const open = sharedBrowser();

test('a rewind shows what it will do, can be cancelled, asks again after a change, and can be redone', async () => {
  const fixture = await openFixture(await server.mounted(REPOSITORY));
  await prompt(fixture, 's', 'First', 'echo 2 >f');
  await prompt(fixture, 's', 'Second', 'echo 3 >f; echo new >g; git commit -qam two');
  await fixture.sh('echo mine >notes');
  const head = await fixture.sh('git rev-parse HEAD');
  const review = await open((await serve(fixture.box)).url);
  const { listed } = review;

  await review.select('As it was mounted');
  await review.press('Rewind');
  await listed('other edits').toEqual(['notes No session']);
  await review.page.keyboard.press('Escape');

  await review.row('First').hover();
  await review.button('Rewind', review.row('First')).click();
  await listed('To be written').toEqual(['f']);
  await listed('To be deleted').toEqual(['g', 'notes']);
  await listed('Turns taken back').toEqual(['Turn 2 Second s']);
  await listed('other edits').toEqual(['notes No session']);
  await review.sees(`→ main @ ${head.slice(0, 7)}`, review.dialog);
  await review.answer('Cancel');
  expect(await fixture.files()).toEqual({ f: '3', g: 'new', notes: 'mine' });

  await review.press('Rewind');
  await listed('To be deleted').toEqual(['g', 'notes']);
  await fixture.sh('echo late >late');
  await review.button('Rewind', review.dialog).click();
  await review.sees('changed after the preview', review.dialog);
  await listed('To be deleted').toEqual(['g', 'late', 'notes']);
  expect(await fixture.files()).toEqual({ f: '3', g: 'new', notes: 'mine', late: 'late' });
  await review.answer('Rewind');
  expect(await fixture.files()).toEqual({ f: '2' });
  expect(await fixture.sh('git rev-parse HEAD')).toBe(head);
  await review.sees('Undone', review.row('Second'));

  await review.page.reload();
  await review.sees('Rewound to “First”.');
  await fixture.sh('echo later >f');
  await review.button('Redo', review.page.getByRole('status')).click();
  await listed('in conflict').toEqual(['f']);
  await review.answer('Overwrite and go on');
  expect(await fixture.files()).toEqual({ f: '3', g: 'new', notes: 'mine', late: 'late' });
  expect(await review.button('Redo').count()).toBe(0);
});

test('a running turn updates by itself, blocks a rewind, and outlasts lost connections', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 'live', 'First', 'echo 2 >a');
  const { origin, token } = await serve(fixture.box);
  const sockets: Socket[] = [];
  let isCut = false;
  const tunnel = createTunnel((near) => {
    if (isCut) return void near.destroy();
    const far = connect(Number(new URL(origin).port), '127.0.0.1');
    sockets.push(near, far);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  const review = await open(`${await originOf(tunnel)}/#token=${token}&span=turn`);
  await review.texts('h1').toEqual(['First']);

  await fixture.ws.beginTurn('live', { message: 'Second' });
  await review.texts('h1').toEqual(['Second']);
  await review.sees('Running', review.row('Second'));
  expect(await review.button('Rewind').count()).toBe(0);
  await fixture.as('live', 'seq 2 >b');
  await review.texts('.diff-code').toEqual(['1', '2']);

  isCut = true;
  for (const socket of sockets) socket.destroy();
  await review.sees('Reconnecting…');
  await fixture.as('live', 'seq 3 >b');
  isCut = false;
  await review.texts('.diff-code').toEqual(['1', '2', '3']);
  await fixture.ws.restart();
  await fixture.as('live', 'echo 1 >c');
  await review.paths().toEqual(['b', 'c']);
  await review.texts(review.row('Second').locator('.counts')).toEqual(['+4 −0']);

  await review.select('First');
  await review.press('Rewind');
  await review.sees('Turn 2 of live is still running', review.dialog);
  await review.sees('To be deleted', review.dialog);
  expect(await review.button('Rewind', review.dialog).isDisabled()).toBe(true);
  await fixture.ws.endTurn('live', { message: 'Second' });
  await review.answer('Rewind');
  expect(await fixture.files()).toEqual({ a: '2' });
});

test('new rows and the end of a turn keep the reader’s place', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await fixture.ws.beginTurn('many', { message: 'Many' });
  await fixture.as('many', 'for i in {100..199}; do echo $i >m$i; done');
  const review = await open((await serve(fixture.box)).url);
  await review.sees('100 files');
  await review.texts('.diff-code').toEqual(['100']);
  await review.files.press('End');
  await review.texts('.diff-code').toEqual(['199']);
  const place = await review.file('m199').boundingBox();

  await fixture.as('many', 'touch b{1..30}');
  await review.sees('130 files');
  expect(await review.file('m199').boundingBox()).toEqual(place);
  await review.page.getByLabel('Filter files').fill('m150');
  await fixture.ws.endTurn('many', { message: 'Many' });
  await review.button('Undo turn').waitFor();
  await review.paths().toEqual(['m150']);
});

test('a confirmation names later changes to a reverted file, and others’ edits beside a conflict', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a; echo 1 >b'));
  await prompt(fixture, 'later', 'First', 'echo 2 >a');
  await prompt(fixture, 'later', 'Second', 'seq 2 4 >a');
  await fixture.sh('echo mine >notes; rm b; git init -q --template= b');
  const review = await open((await serve(fixture.box)).url);
  const { listed } = review;

  await review.select('First');
  await review.press('Revert file');
  await listed('since the version shown').toEqual(['a +2 −0 later']);
  await review.answer('Cancel');
  await review.press('Rewind');
  await listed('in conflict').toEqual(['b']);
  await listed('other edits').toEqual(['notes No session']);
});

test("a change of the root's mode is shown, and is no file to revert", async () => {
  const fixture = await openFixture(await server.mounted('chmod 755 .; echo 1 >a'));
  await prompt(fixture, 'open', 'Open up', 'chmod 777 .');
  const review = await open((await serve(fixture.box)).url);
  await review.select('Open up');
  await review.paths().toEqual(['./']);
  expect(await review.button('Revert file').isDisabled()).toBe(true);
});

test('it reverts one file or one session, and takes, pins and forks a checkpoint', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a; echo 1 >b'));
  await prompt(fixture, 'own', 'Edit', 'echo 2 >a; mv b c');
  await fixture.sh('echo mine >notes; echo mine >a');
  const review = await open((await serve(fixture.box)).url);
  const { dialog } = review;

  await review.file('Renamed').click();
  await review.press('Revert file');
  await review.answer('Revert file');
  expect(await fixture.files()).toEqual({ a: 'mine', b: '1', notes: 'mine' });

  await review.press('Rewind to before this turn');
  await review.button('Only this session’s', dialog).click();
  await review
    .texts(dialog.getByRole('region', { name: 'in conflict' }).getByRole('listitem'))
    .toEqual(['a']);
  await review.answer('Overwrite and go on');
  expect(await fixture.files()).toEqual({ a: '1', b: '1', notes: 'mine' });

  await review.button('Take checkpoint').click();
  await dialog.getByLabel('Name').fill('a/b');
  await dialog.getByLabel('Name').press('Enter');
  await review.sees('contains a slash', dialog.getByRole('alert'));
  await dialog.getByLabel('Name').fill('good');
  await review.answer('Take checkpoint');
  await review.texts('h1').toEqual(['good']);
  await review.press('Pin');
  await review.button('Unpin').waitFor();
  expect((await fixture.ws.list()).at(-1)).toMatchObject({ name: 'good', pinned: true });

  await review.select('Edit');
  await review.press('Fork');
  await dialog.getByLabel('directory').fill(`${fixture.box.tmp}/try`);
  await review.answer('Fork');
  expect(await fixture.files(`${fixture.box.tmp}/try`)).toEqual({ a: '2', c: '1' });
  await fixture.sh('echo 3 >a; ck forked', `${fixture.box.tmp}/try`);
  await review.sees('try', review.row('forked'));
  const laneOf = (title: string) => review.row(title).locator('.graph circle').getAttribute('cx');
  expect(await laneOf('forked')).not.toBe(await laneOf('good'));
});

test('the named origin can frame the page, and hears of a rewind', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 'framed', 'Edit', 'echo 2 >a');
  const host = createServer((_, response) =>
    response
      .setHeader('Content-Type', 'text/html')
      .end(
        `<iframe width=1200 height=800 src="${ui.url}"></iframe><script>onmessage = ({ data }) => (window.heard = data)</script>`,
      ),
  );
  const origin = await originOf(host);
  const ui = await serve(fixture.box, '--frame-origin', origin);
  const review = await open(origin);
  const frame = review.page.frameLocator('iframe');

  await frame.getByRole('button', { name: 'Rewind to before this turn' }).click();
  await frame.getByRole('dialog').getByRole('button', { name: 'Rewind' }).click();
  const heard = await (await review.page.waitForFunction('window.heard')).jsonValue();
  expect(heard).toEqual({ type: 'epochfs:rewound', checkpoint: expect.any(String) });
  expect(await fixture.ws.show(heard.checkpoint)).toMatchObject({ turn: 1, edge: 'start' });
  expect(await fixture.files()).toEqual({ a: '1' });
});
