import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, openFixture, sharedServer } from '../support/index.js';
import { prompt, serve, sharedBrowser } from './support.js';

const server = sharedServer();

const open = sharedBrowser();
const WORDS = 'grep "[a-z]" a | xargs';

test('one turn, and then one hunk, go back while later edits stay', async () => {
  const fixture = await openFixture(await server.mounted('seq 40 >a'));
  await prompt(fixture, 'part', 'First', 'sed -i s/^2$/first/ a; echo new >b');
  await prompt(fixture, 'part', 'Second', 'sed -i "s/^15$/bad/; s/^30$/good/" a');
  await fixture.sh('sed -i "1i mine" a');
  const review = await open(`${(await serve(fixture.box)).url}&span=turn`);

  await review.select('First');
  await review.press('Undo turn');
  await review.listed('Turns taken back').toEqual(['Turn 1 First part']);
  await review.listed('To be deleted').toEqual(['b']);
  await review.answer('Undo turn');
  expect(await fixture.sh(`${WORDS}; ls`)).toBe('mine bad good\na\n');
  await review.sees('Undone', review.row('First'));

  await review.select('Second');
  await review.texts('.diff-code-insert').toEqual(['bad', 'good']);
  await review.button('Undo hunk').first().click();
  await review.texts('.hunk :is(.plus, .minus)').toEqual(['− 15', '+ bad']);
  await review.answer('Undo hunk');
  expect(await fixture.sh(WORDS)).toBe('mine good\n');
  await review.sees('Took back changes to a.');
  await review.button('Redo').first().click();
  await review.answer('Redo');
  expect(await fixture.sh(WORDS)).toBe('mine bad good\n');
});

test('a conflict is settled line by line', async () => {
  const fixture = await openFixture(await server.mounted('seq 30 | sed "s/^5$/old/; s/^15$/former/" >a'));
  await prompt(fixture, 'clash', 'Edit', 'sed -i "s/old/agent/; s/former/model/; s/^25$/clean/" a');
  await fixture.sh('sed -i "s/agent/mine/; s/model/also/" a');
  const review = await open((await serve(fixture.box)).url);
  const choose = (line: number, name: string) =>
    review.button(name, review.dialog.getByRole('group', { name: `a, line ${line}` })).click();

  await review.press('Undo turn');
  await review.listed('in conflict').toEqual(['a']);
  await review.texts('.overlap pre').toEqual(['mine', 'old', 'also', 'former']);
  await choose(5, 'As it is now');
  expect(await review.button('Overwrite and go on').isDisabled()).toBe(true);
  await choose(15, 'Both');
  await review.answer('Undo turn');
  expect(await fixture.sh(WORDS)).toBe('mine also former\n');
});

test("going back from a fork's row changes the fork, and the dialog names it", async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  const fork = await fixture.fork('side');
  await fixture.sh('echo 2 >a; ck forked; echo 3 >a', fork.path);
  await fixture.sh('echo mine >a');
  const review = await open((await serve(fixture.box)).url);
  await review.select('forked');
  await review.press('Rewind');
  await review.texts('.where').toEqual([`This changes the fork ${fork.path}`]);
  await review.answer('Rewind');
  expect([await fixture.files(), await fixture.files(fork.path)]).toEqual([{ a: 'mine' }, { a: '2' }]);
  await review.button('Redo').click();
  await review.answer('Redo');
  expect([await fixture.files(), await fixture.files(fork.path)]).toEqual([{ a: 'mine' }, { a: '3' }]);
});

test('forks are made at typed paths, compared side by side, merged and discarded', async () => {
  const fixture = await openFixture(await mounted('seq 9 >a'));
  const review = await open((await serve(fixture.box)).url);
  const beside = dirname(fixture.box.dir);
  const paths = {
    queue: `${beside}/queue`,
    '../cache': `${beside}/cache`,
    '~/home': `${fixture.box.env.HOME}/home`,
  };
  await review.select('As it was mounted');
  for (const [typed, path] of Object.entries(paths)) {
    await review.press('Fork');
    await review.dialog.getByLabel('directory').fill(typed);
    await review.answer('Fork');
    await review.sees(`The fork is mounted at ${path}.`);
  }
  await fixture.sh('sed -i s/5/queue/ a; echo new >b', paths.queue);
  await fixture.sh('sed -i s/5/cache/ a', paths['../cache']);
  await fixture.sh('sed -i s/5/mine/ a');
  const press = (fork: string, name: string) =>
    review.button(name, review.page.locator(`.card[aria-label=${fork}]`)).click();

  await review.button('Compare forks').click();
  await review.texts('.card .totals').toEqual(['2 files +2 −1', '1 file +1 −1', '0 files +0 −0']);
  await review.texts(review.files.getByRole('row')).toEqual(['a queue cache', 'b queue']);
  await review.texts('.side-by-side .diff-code-insert').toEqual(['queue', 'cache']);

  await press('queue', 'Merge');
  await review.texts('.where').toEqual([`This changes the workspace ${fixture.box.dir}`]);
  await review.button('The fork’s', review.dialog).click();
  await review.button('Merge', review.dialog).waitFor();
  await fixture.sh('echo newer >b', paths.queue);
  await review.button('Merge', review.dialog).click();
  await review.sees('changed after the preview', review.dialog);
  await review.button('The fork’s', review.dialog).click();
  await review.answer('Merge');
  expect(await fixture.sh(`${WORDS}; cat b`)).toBe('queue\nnewer\n');

  await press('cache', 'Discard');
  await review.listed('Changed in the fork').toEqual(['Modified a +1 −1']);
  await fixture.sh('echo late >late', paths['../cache']);
  await review.button('Discard', review.dialog).click();
  await review.listed('Changed in the fork').toEqual(['Modified a +1 −1', 'Created late +1 −0']);
  await review.answer('Discard');
  await press('home', 'Discard');
  await review.dialog.getByRole('checkbox').check();
  await review.answer('Close fork');
  await review.sees('Its last state is fork-home-');
  await review.texts('.card > h2').toEqual(['queue']);
  expect(existsSync(paths['../cache'])).toBe(false);
});
