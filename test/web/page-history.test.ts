import { expect, test } from 'vitest';
import { mounted, openFixture } from '../support/index.js';
import { prompt, serve, sharedBrowser } from './support.js';

const open = sharedBrowser();
const MOMENT = expect.stringMatching(/^Moment at \d\d:\d\d:\d\d$/);

test('a turn opens into its moments, and one of them can be kept and rewound to', async () => {
  const fixture = await openFixture(await mounted('echo 0 >a'));
  await prompt(fixture, 's', 'Thrice', 'echo 1 >a; echo 2 >a; echo 3 >a');
  const review = await open(`${(await serve(fixture.box)).url}&span=turn`);
  const moments = review.row('Moment at');

  await review.button('Show the moments that lead here', review.row('Thrice')).click();
  await review.texts(moments.locator('.title')).toEqual([MOMENT, MOMENT, MOMENT]);
  await review.texts(moments.locator('.counts')).toEqual(['+1 −1', '+1 −1', '+1 −1']);
  await moments.nth(1).locator('.graph').click();
  await review.texts('.diff-code').toEqual(['1', '2']);

  await review.press('Rewind');
  await review.answer('Rewind');
  expect(await fixture.files()).toEqual({ a: '2' });
  await moments.nth(2).locator('.graph').click();
  await review.press('Keep as a checkpoint');
  await review.dialog.getByLabel('Name').fill('first-save');
  await review.answer('Take checkpoint');
  await review.texts('h1').toEqual(['first-save']);
  expect(await fixture.sh('epochfs cat first-save a')).toBe('1\n');
});

test('a time leads to the state of then, and one before all moments is refused', async () => {
  const fixture = await openFixture(await mounted('echo 0 >a'));
  const time = (await fixture.sh('echo 1 >a; sleep 0.02; date -u +%FT%T.%3NZ; sleep 0.02; echo 2 >a')).trim();
  await prompt(fixture, 's', 'Later', 'echo 3 >a');
  const review = await open(`${(await serve(fixture.box)).url}&span=turn`);

  await review.button('Go to time').click();
  await review.dialog.getByLabel('Time').fill('2 days ago');
  await review.button('Show', review.dialog).click();
  await review.sees('the earliest moment is', review.dialog);
  await review.dialog.getByLabel('Time').fill(time);
  await review.answer('Show');
  await review.texts('h1').toEqual([MOMENT]);
  await review.texts('.diff-code').toEqual(['0', '1']);
  expect(await fixture.files()).toEqual({ a: '3' });
});

test('a file has its versions through a rename, and each line its writer', async () => {
  const fixture = await openFixture(await mounted('echo old >a'));
  await prompt(fixture, 'one', 'Add <b>two', 'echo two >>a');
  await fixture.sh('echo mine >>a');
  await prompt(fixture, 'two', 'Move', 'mv a b; echo four >>b');
  const review = await open((await serve(fixture.box)).url);
  const versions = review.page.getByRole('grid', { name: 'Versions' });

  await review.press('Show who wrote each line');
  await review.texts('.origin .title').toEqual(['Came with the mount', 'Add <b>two', 'A person', 'Move']);
  await review.texts('.origin .session').toEqual(['one', 'two']);
  await review.texts('.blamed').toEqual(['1 old', '2 two', '3 mine', '4 four']);
  await review.page.locator('.origin').nth(1).click();
  await review.texts('h1').toEqual(['History of b']);
  await review
    .texts(versions.locator('.title'))
    .toEqual(['Move', 'A person', 'Add <b>two', 'Came with the mount']);
  await review.texts('.diff-code').toEqual(['old', 'two']);
  await versions.press('End');
  await review.texts('.diff-code-insert').toEqual(['old']);

  await fixture.sh('echo five >>b');
  await review.sees('5 versions');
  await versions.press('Home');
  await review.texts('.diff-code-insert').toEqual(['five']);
  await versions.press('ArrowDown');
  await review.press('Restore this version');
  await review.answer('Revert file');
  expect(await fixture.sh('cat b')).toBe('old\ntwo\nmine\nfour\n');

  await review.page.getByLabel('Path of a file').fill('nothing');
  await review.page.keyboard.press('Enter');
  await review.sees('has never existed');
});

test('what was deleted within a turn is listed and recovered, in Chinese in a narrow window too', async () => {
  const fixture = await openFixture(await mounted('mkdir d; echo 1 >d/x; echo 2 >d/y'));
  await prompt(fixture, 's', 'Tidy', 'rm -r d; echo precious >draft; rm draft');
  const { url } = await serve(fixture.box);
  const review = await open(url);
  await review.button('Deleted files').click();
  await review.texts('.files .path').toEqual(['draft', 'd/']);
  await review.sees('Deleted in the turn “Tidy”.');
  await review.texts('.diff-code').toEqual(['precious']);
  await review.press('Recover');
  await review.texts('.files .path').toEqual(['d/']);
  expect(await fixture.files()).toEqual({ draft: 'precious' });

  const narrow = await open(url, { locale: 'zh-CN', viewport: { width: 380, height: 700 } });
  await narrow.button('已删除的文件').click();
  await narrow.page.getByRole('grid', { name: '已删除的文件' }).getByRole('row').click();
  await narrow.press('找回');
  await narrow.sees('已找回 d，含 2 个文件。');
  await narrow.sees('没有已删除的文件');
  expect(await fixture.sh('cat d/x d/y')).toBe('1\n2\n');
});
