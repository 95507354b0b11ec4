import { expect, test } from 'vitest';
import { openFixture, REPOSITORY, sharedServer } from '../support/index.js';
import { prompt, serve, sharedBrowser } from './support.js';

const server = sharedServer();

const open = sharedBrowser();

test('a file that was edited in a renamed directory shows its diff', async () => {
  const fixture = await openFixture(await server.mounted('mkdir old; seq 2 >old/a; seq 9 >old/b'));
  await prompt(fixture, 'mover', 'Move', 'mv old new; echo 3 >>new/a');
  const review = await open((await serve(fixture.box)).url);
  await review.texts('.files header').toEqual(['2 files +1 −0']);
  await review.file('new/a').click();
  await review.texts('.diff-code').toEqual(['1', '2', '3']);
  await review.sees('Renamed from old/a');
});

test("the counts are git's, and ignored files and directories stand apart", async () => {
  const fixture = await openFixture(
    await server.mounted(
      `${REPOSITORY}; printf '.env\\nbuild\\n' >.gitignore; mkdir build; echo 1 >build/kept; git add -f .; git commit -qm two`,
    ),
  );
  await prompt(
    fixture,
    'counter',
    'Write',
    'seq 50 >.env; mkdir src empty; seq 3 >src/a; seq 2 3 >build/kept; seq 70 >build/out',
  );
  const review = await open((await serve(fixture.box)).url);
  await review.paths().toEqual(['build/kept', 'empty/', 'src/a', '.env', 'build/out']);
  await review.texts('.files .tag').toEqual(['directory', 'ignored', 'ignored']);
  await review.texts('.files header').toEqual(['2 files +5 −1']);
  await review.texts('.uncounted').toEqual(['Not counted: 2 ignored paths, 1 directory']);
  await review.texts(review.row('Write').locator('.counts')).toEqual(['+5 −1']);
  expect(await fixture.sh('git add -N .; git diff --numstat')).toBe('2\t1\tbuild/kept\n3\t0\tsrc/a\n');
});

test("a session's filter shows its own lines of a shared file, reverts only those, and outlasts a reload", async () => {
  const fixture = await openFixture(await server.mounted('seq 20 >a'));
  await prompt(fixture, 'left', 'One', 'sed -i s/^2$/left/ a');
  await prompt(fixture, 'right', 'Two', 'sed -i s/^10$/right/ a');
  await fixture.sh('sed -i s/^14$/mine/ a');
  await prompt(fixture, 'left', 'Three', 'sed -i s/^19$/again/ a');
  const review = await open((await serve(fixture.box)).url);
  await review.texts('.diff-code-insert').toEqual(['left', 'right', 'mine', 'again']);
  await review.page.getByRole('combobox', { name: 'Session' }).selectOption('left');
  await review.texts('.diff-code-insert').toEqual(['left', 'again']);
  await review.texts('.files header').toEqual(['1 file +2 −2']);

  await review.page.getByLabel('Filter files').fill('a');
  await review.page.reload();
  await review.texts('.diff-code-insert').toEqual(['left', 'again']);
  expect(await review.page.getByLabel('Filter files').inputValue()).toBe('a');
  await review.press('Revert file');
  await review.answer('Revert file');
  expect(await fixture.sh('grep "[a-z]" a')).toBe('right\nmine\n');
});

test('a change far along a long line is shown', async () => {
  const line = (a: string, b: string) => `echo "$(seq -s ' ' 1000) ${a} $(seq -s ' ' 1000) ${b} end" >long`;
  const fixture = await openFixture(await server.mounted(line('cat', 'one')));
  await prompt(fixture, 'long', 'Edit', line('dog', 'two'));
  const review = await open((await serve(fixture.box)).url);
  await review.texts('.diff-code-edit').toEqual(['cat', 'one', 'dog', 'two']);
  expect((await review.page.locator('.diff-code-insert').innerText()).length).toBeLessThan(400);
});

test('counts from a comparison that timed out are marked wherever they stand', async () => {
  const fixture = await openFixture(await server.mounted('seq 60000 >big'));
  await prompt(fixture, 'slow', 'Reverse', 'seq 60000 -1 1 >big');
  const review = await open((await serve(fixture.box)).url);
  await review.texts('.counts').toEqual(Array(4).fill('at most +60,000 −60,000'));
  await review.sees('took too long', review.page.locator('.files'));
});

test('a confirmation lists sources first, and folds ignored directories', async () => {
  const fixture = await openFixture(await server.mounted(`${REPOSITORY}; echo node_modules >.gitignore`));
  await prompt(fixture, 'npm', 'Install', 'mkdir -p node_modules/p; touch node_modules/p/{1..250} zebra.js');
  const review = await open((await serve(fixture.box)).url);
  await review.press('Rewind to before this turn');
  await review.listed('To be deleted').toEqual(['zebra.js', 'node_modules/ 252 ignored paths']);
  await review.texts('dialog h3').toContain('To be deleted 253');
});

test('a handoff shows what its tests rewrote, and the ignored files that have changed since', async () => {
  const fixture = await openFixture(await server.mounted(`${REPOSITORY}; echo .env >.gitignore`));
  await fixture.sh('epochfs save -w $W --test "echo 2 >f"', fixture.box.tmp);
  await fixture.sh('echo secret >.env');
  const review = await open((await serve(fixture.box)).url);
  const items = (name: string) =>
    review.texts(review.page.getByRole('region', { name }).getByRole('listitem'));
  await items('files that they had changed').toEqual(['f']);
  await items('still matches').toEqual(['.env 1 change']);
  await review.sees('Ignored by git, and so not drift');
});

test('the disk chart follows the files, and its directories open', async () => {
  const fixture = await openFixture(
    await server.mounted('mkdir -p data/deep; head -c 1M /dev/urandom >data/deep/a'),
  );
  const review = await open((await serve(fixture.box)).url);
  const largest = review.dialog.getByRole('region', { name: 'Largest paths' });
  await review.page.getByRole('button', { name: 'Disk use' }).click();
  await review.button('data/', largest).click();
  await review.button('deep/', largest).click();
  await review.texts(largest.locator('.ranking')).toEqual(['a 1.0 MiB']);
  await fixture.sh('head -c 2M /dev/urandom >data/deep/b');
  await review.texts(largest.locator('.ranking')).toEqual(['b 2.0 MiB a 1.0 MiB']);
  await review.texts('.legend').toEqual(Array(2).fill(expect.stringContaining('Files 3.0 MiB')));
  await fixture.sh('rm data/deep/b');
  await review.texts('.legend').toEqual(Array(2).fill(expect.stringContaining('Files 1.0 MiB')));
  await review.button('Up', largest).click();
  await review.button('deep/', largest).waitFor();
});

test('a turn of many files shows its first rows before it is counted, and then follows each change', async () => {
  const fixture = await openFixture(await server.mounted('echo 0 >a'));
  await fixture.ws.beginTurn('bulk', { message: 'Generate' });
  await fixture.as('bulk', 'for i in {1000..3099}; do echo $i >f$i; done');
  const review = await open('about:blank');
  let count: () => void;
  const counted = new Promise<void>((resolve) => (count = resolve));
  await review.page.route(
    (url) => url.pathname === '/api/changes' && url.searchParams.get('first') !== 'true',
    (route) => counted.then(() => route.continue()),
  );
  await review.page.goto((await serve(fixture.box)).url);
  await review.sees('These are the first files');
  await review.texts('.diff-code').toEqual([expect.stringMatching(/^\d{4}$/)]);
  count();
  await review.texts('.files header').toEqual(['2,100 files +2,100 −0']);
  await fixture.as('bulk', 'seq 0 2 >a; rm f1000');
  await review.texts('.files header').toEqual(['2,100 files +2,101 −0']);
  await fixture.ws.endTurn('bulk');
});
