import { test } from 'vitest';
import { mounted, openFixture } from '../support/index.js';
import { prompt, serve, sharedBrowser } from './support.js';

const open = sharedBrowser();

test("a person's edits have rows of their own, and each turn has one, however it ends", async () => {
  const fixture = await openFixture(await mounted('echo deps >.gitignore'));
  const { box, ws, sh, as } = fixture;
  await sh('seq 2 >before');
  await prompt(fixture, 'one', 'Twice', 'seq 3 >first');
  await ws.client.call('resumeTurn', { session: 'one', pid: process.pid });
  await as('one', 'seq 4 >second');
  await ws.endTurn('one', { message: 'Twice' });
  await sh('seq 5 >between');
  const agent = box.spawn(['sleep', '600']);
  await ws.beginTurn('one', { pid: agent.pid, message: 'Doomed' });
  await as('one', 'seq 6 >last');
  await sh('seq 8 >during; mkdir deps');
  const review = await open((await serve(box)).url);
  await review.sees('Running', review.row('Doomed'));

  agent.kill();
  await review.sees('Cut short', review.row('Doomed'));
  const outside = 'Changes made outside a turn';
  await review
    .texts('.rail .title')
    .toEqual(['Working tree', 'Doomed', outside, 'Twice', 'Session start', outside, 'As it was mounted']);
  await review.texts('.rail .counts').toEqual(['+6 −0', '+5 −0', '+7 −0', '+2 −0']);
  await review.texts(review.row(outside).locator('.session')).toEqual([]);
  await review.press('This turn');
  await review.paths().toEqual(['during', 'last', 'deps/']);
  await review.texts('.files .session').toEqual(['No session', 'one', 'No session']);
});

test('a turn shows what the rules refused', async () => {
  const fixture = await openFixture(await mounted('echo 1 >"<b>key"'));
  await fixture.ws.protect('*key');
  await prompt(fixture, 'one', 'Tidy up', 'rm *key || touch other');
  const review = await open((await serve(fixture.box)).url);
  await review.sees('Refused', review.row('Tidy up'));
  await review.texts('.refusals summary').toEqual(['The rules refused 1 change in this turn']);
  await review.page.click('.refusals summary');
  await review.texts('.refusals li').toEqual(['Remove <b>key']);
});
