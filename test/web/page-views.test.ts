import { expect, test } from 'vitest';
import { openFixture, REPOSITORY, sharedServer } from '../support/index.js';
import { prompt, serve, sharedBrowser } from './support.js';

const server = sharedServer();

const open = sharedBrowser();
const MARKUP = '<img src=x onerror=alert(1)>';
const svg = (width: number) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="9" onload="alert(1)"><script>alert(2)</script></svg>`;

test('it shows what each turn changed, and choosing a row changes nothing', async () => {
  const fixture = await openFixture(
    await server.mounted(
      `echo "const a = 1;" >a.ts; seq 3 >gone; seq 9 >old; echo deps >.gitignore; ${REPOSITORY}`,
    ),
  );
  await prompt(fixture, 'one', 'Edit', 'echo "const a = 2;" >a.ts');
  await prompt(
    fixture,
    'one',
    'Tidy',
    'rm gone; mv old new; mkdir deps; touch deps/lib; git commit -q --allow-empty -m two',
  );
  await prompt(fixture, 'two', 'Count', 'seq 2000 >long');
  const [tree, review] = [await fixture.box.tree(), await open((await serve(fixture.box)).url)];
  const { page } = review;

  await review
    .texts('.rail .title')
    .toEqual([
      'Working tree',
      'Count',
      'Session start',
      'Tidy',
      'Edit',
      'Session start',
      'As it was mounted',
    ]);
  await review.texts('.rail .counts').toEqual(['+2,000 −0', '+0 −3', '+1 −1']);
  await review.press('Show more (1,500 lines left)');
  await review.texts('.diff-line:last-child').toEqual(['2000 2000']);

  await review.select('Tidy');
  await review.paths().toEqual(['a.ts', 'gone', 'new', '.git/', 'deps/']);
  await review.texts('.files .pill').toEqual(['Modified', 'Deleted', 'Renamed', 'Folded', 'Folded']);
  await review.texts('.files .session').toEqual(['one', 'one', 'one', 'one', 'one']);
  await review.texts('.files header').toEqual(['3 files +1 −4']);
  await review.texts('.viewer tr').toEqual(['@@ -1,1 +1,1 @@ Undo hunk', '1 const a = 1;', '1 const a = 2;']);
  await review.texts('.hljs-keyword').toEqual(['const', 'const']);
  await review.texts('.diff-code-edit').toEqual(['1', '2']);
  expect(await page.locator('.viewer time').getAttribute('datetime')).toBe(
    (await fixture.sh('date -ur a.ts +%FT%T.%3NZ')).trim(),
  );
  await review.button('Hide the checkpoint list').click();
  await review.rail.waitFor({ state: 'hidden' });
  await review.press('Side by side');
  await review.texts('.diff-line').toEqual(['1 const a = 1; 1 const a = 2;']);

  await review.press('This turn');
  await review.paths().toEqual(['gone', 'new', '.git/', 'deps/']);
  await review.file('deps/').click();
  await review.paths().toEqual(['deps/lib']);
  await review.press('Compare with…');
  await review.select('Count');
  await review.texts(review.files.getByRole('row')).toEqual(['long +0 −2,000 Deleted two']);
  await review.press('Since session start');
  await review.button('Hide the checkpoint list').click();

  await page.getByRole('combobox', { name: 'Session' }).selectOption('one');
  await review.texts('.rail .title').toEqual(['Tidy', 'Edit', 'Session start']);
  await review.rail.press('ArrowDown');
  await review.texts('h1').toEqual(['Edit']);
  await review.paths().toEqual(['a.ts']);
  await page.getByRole('button', { name: 'Also show' }).click();
  await review.texts('.rail .title').toEqual(['Tidy', 'Before turn 2', 'Edit', 'Session start']);

  await page.getByRole('button', { name: 'Disk use' }).click();
  await review.sees('long', review.dialog.getByRole('region', { name: 'Largest paths' }));
  expect(await fixture.box.tree()).toEqual(tree);
});

test('odd files get honest rows, and names, messages and contents stay text', async () => {
  const fixture = await openFixture(
    await server.mounted(`echo '${svg(10)}' >pic.svg; printf 'a\\n' >ends; echo secret >$T/secret`),
  );
  await prompt(
    fixture,
    MARKUP,
    `${MARKUP} \u202eexe`,
    `echo '${MARKUP}' >'${MARKUP}#?&%41.html'; echo '${svg(20)}' >pic.svg; printf 'a\\r\\n' >ends; printf 'a\\0' >binary; mkdir dir
     printf 'caf\\351' >latin; ln -s $T/secret link; truncate -s 11M huge; echo x >$'new\\nline'; echo x >$'raw\\xff'`,
  );
  const review = await open((await serve(fixture.box)).url);
  const shows = async (name: string, text: string) => {
    await review.file(name).click();
    await review.sees(text, review.page.locator('.content'));
  };

  await review.texts('h1').toEqual([`${MARKUP} ⟨U+202E⟩exe`]);
  await review
    .paths()
    .toEqual([
      `${MARKUP}#?&%41.html`,
      'binary',
      'dir/',
      'ends',
      'huge',
      'latin',
      'link',
      'new␊line',
      'pic.svg',
      'raw\\xff',
    ]);
  await review.texts('.files .tag').toEqual(['binary', 'directory', 'over 10 MiB', 'not UTF-8', 'symlink']);
  await shows('.html', MARKUP);
  await shows('binary', 'no lines to compare');
  await shows('ends', 'a␍');
  await shows('huge', 'is over 10 MiB');
  await shows('latin', 'café');
  await shows('link', `${fixture.box.tmp}/secret`);
  await shows('raw', 'name of this file is not UTF-8');
  await shows('pic.svg', 'alert(2)');
  await review
    .texts('figcaption')
    .toEqual([expect.stringContaining('Before 10 × 9'), expect.stringContaining('After 20 × 9')]);

  await review.press('Rewind to before this turn');
  await review.sees(`${MARKUP}#?&%41.html`, review.dialog);
  expect(await review.page.locator('img[src=x], body script').count()).toBe(0);
  await review.answer('Rewind');
  expect(await fixture.files()).toEqual({ 'pic.svg': svg(10), ends: 'a' });
});

test('a handoff keeps facts and claims apart, and its verdict follows the files', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await fixture.sh(
    `node --input-type=module -e "
    const { Workspace } = await import('${new URL('../../dist/index.js', import.meta.url)}');
    await (await Workspace.open('$W')).save({ label: 'Done', completed: ['All tests pass ${MARKUP}'], tests: ['exit 3'] })"`,
    fixture.box.tmp,
  );
  const review = await open((await serve(fixture.box)).url);
  const [facts, claims] = ['Observed facts', 'Reported claims'].map((name) =>
    review.page.getByRole('region', { name }),
  );

  await review.sees('the workspace still matches');
  await review.sees(`All tests pass ${MARKUP}`, claims);
  await review.texts(facts.locator('summary')).toEqual(['exit 3 Exit 3']);
  expect(await facts.innerText()).not.toContain('All tests pass');
  await fixture.sh('echo 2 >a');
  await review.sees('the workspace has changed since');
  await review.sees('Stale', facts);
});

test('it works in Chinese in a narrow, dark window, and says what is wrong', async () => {
  const fixture = await openFixture(await server.mounted('echo 1 >a'));
  await prompt(fixture, 's', 'Edit', 'echo 2 >a');
  const { url, origin, job } = await serve(fixture.box);
  const review = await open(url, {
    locale: 'zh-CN',
    colorScheme: 'dark',
    viewport: { width: 380, height: 700 },
  });
  const { page } = review;
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');

  await review.sees('会话开始');
  await page.getByRole('grid', { name: '检查点' }).press('Enter');
  await page.locator('.files .list:focus, .heading .narrow:focus').waitFor();
  await page.getByRole('grid', { name: '文件' }).press('Enter');
  await page.locator('.content:focus .diff-code-insert').waitFor();
  expect(
    await page.evaluate(
      '[...document.querySelectorAll("button")].every((b) => b.getBoundingClientRect().right <= 380)',
    ),
  ).toBe(true);
  expect(await background()).toBe('rgb(18, 19, 22)');
  await review.button('主题：跟随系统').click();
  await review.button('English').click();
  await page.reload();
  await review.sees('Session start');
  expect(await background()).toBe('rgb(255, 255, 255)');

  await (await open(`${url}&session=new`)).sees('No checkpoints yet');
  await (await open(`${origin}/#token=wrong`)).sees('This address is not valid');
  await page.bringToFront();
  await fixture.ws.unmount();
  await review.sees('This workspace is not mounted');
  job.kill();
  await review.sees('epochfs ui does not answer');
});
