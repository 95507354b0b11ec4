import { connect, createServer as createTunnel } from 'node:net';
import { expect, test } from 'vitest';
import { mounted, openFixture, sharedServer } from '../support/index.js';
import { originOf, prompt, serve, sharedBrowser } from './support.js';

const server = sharedServer();

const open = sharedBrowser();

test('an undo or a rollback at a terminal shows on the page, and Redo outlasts its banner', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 'term', 'First', 'echo 2 >a');
  await prompt(fixture, 'term', 'Second', 'echo 3 >a');
  const review = await open((await serve(fixture.box)).url);
  await review.texts('h1').toEqual(['Second']);
  await review.sees('Live');

  await fixture.ws.undo();
  await review.sees('Undone', review.row('Second'));
  await review.sees('Took back changes that term made after “Before turn 2”.');
  await review.texts('h1').toEqual(['First']);
  await review.button('Dismiss').click();
  await review.button('Redo').click();
  await review.answer('Redo');
  await review.texts('h1').toEqual(['Second']);

  await fixture.ws.rollback('after-turn-1');
  await review.sees('Abandoned', review.row('Second'));
  await review.texts('.diff-code').toEqual(['1', '2']);
});

test('when the answer to a rewind is lost, the page finds out that it was done', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 'lost', 'Edit', 'echo 2 >a');
  const { origin, token } = await serve(fixture.box);
  let losses = 0;
  const tunnel = createTunnel((near) => {
    const far = connect(Number(new URL(origin).port), '127.0.0.1');
    let isDoomed = false;
    near.on('data', (data) => (isDoomed ||= losses < 2 && data.includes('POST /api/rewind')));
    far.on('data', (data) => (isDoomed ? (losses++, near.destroy(), far.destroy()) : near.write(data)));
    far.on('error', () => near.destroy()).on('end', () => near.end());
    near.on('error', () => far.destroy()).pipe(far);
  });
  const review = await open(`${await originOf(tunnel)}/#token=${token}`);
  await review.press('Rewind to before this turn');
  await review.answer('Rewind');
  await review.sees('Rewound to “Session start”.');
  expect([losses, await fixture.files()]).toEqual([2, { a: '1' }]);
});

test('a server that is stopped, or has died, is not called live', async () => {
  const fixture = await openFixture(await mounted('echo 1 >a'));
  const review = await open((await serve(fixture.box)).url);
  const { serverPid } = await fixture.ws.status();
  await review.texts('.connection').toEqual(['Live']);
  process.kill(serverPid!, 'SIGSTOP');
  try {
    await review.texts('.connection').toEqual(['No answer']);
    await review.page.getByRole('alert').first().waitFor();
  } finally {
    process.kill(serverPid!, 'SIGCONT');
  }
  await review.texts('.connection').toEqual(['Live']);
  await fixture.box.killDaemons();
  await review.sees('This workspace is not mounted');
  await review.texts('.connection').toEqual(['Not mounted']);
});

test('the focus stays on the page when a dialog takes away the button that opened it', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a; echo 1 >b'));
  await fixture.sh('echo 2 >a; echo 2 >b');
  const review = await open((await serve(fixture.box)).url);
  await review.button('Revert file').press('Enter');
  await review.page.keyboard.press('Escape');
  await review.texts('button:focus').toEqual(['Revert file']);
  await review.page.keyboard.press('Enter');
  await review.answer('Revert file');
  await review.paths().toEqual(['b']);
  await review.page.locator('.list:focus').waitFor();
});

test("in a narrow window the browser's Back goes back one pane, and every pane has a way back", async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await fixture.sh('echo 2 >a');
  const review = await open((await serve(fixture.box)).url, { viewport: { width: 500, height: 700 } });
  const go = (steps: number) => review.page.evaluate(`history.go(${steps})`);
  await review.select('Working tree');
  await review.file('a').click();
  await review.texts('.diff-code').toEqual(['1', '2']);
  await go(-1);
  await review.files.waitFor();
  await go(-1);
  await review.rail.waitFor();
  await go(2);
  await review.press('Revert file');
  await review.answer('Revert file');
  await review.sees('No changes');
  await review.press('Back');
  await review.rail.waitFor();
  await expect.poll(() => review.page.evaluate('history.state')).toBe(0);
});

test("the Chinese page gives the server's messages in Chinese", async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a; mkdir $T/full; touch $T/full/x'));
  await fixture.sh('epochfs save -w $W', fixture.box.tmp);
  const review = await open(`${(await serve(fixture.box)).url}&lang=zh`);
  const alert = () => review.texts(review.dialog.getByRole('alert').locator('p'));
  await review.sees('−10 没有记录测试');
  await review.button('创建检查点').click();
  await review.dialog.getByLabel('名称').fill('a/b');
  await review.page.keyboard.press('Enter');
  await alert().toEqual(['检查点名称“a/b”不能包含斜杠或反斜杠。']);
  await review.answer('取消');
  await review.press('分叉');
  await review.dialog.getByLabel('目录').fill(`${fixture.box.tmp}/full`);
  await review.page.keyboard.press('Enter');
  await alert().toEqual([`无法分叉到 ${fixture.box.tmp}/full：它不是空目录。`]);
});
