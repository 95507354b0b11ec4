import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Change } from '../../src/index.js';
import { announce, count, NO_TIME_LIMIT, Random, sharedFixture } from '../support/index.js';

const fixture = sharedFixture();
const renamesIn = (changes: Change[]) =>
  changes.filter(({ kind }) => kind === 'renamed').map(({ from, path }) => `${from} ${path}`);

test('a file that was moved and then saved anew is one rename', async () => {
  const { ws, sh, a } = fixture();
  await sh('seq 30 >f; ck $a; mv f g; sed -i 2s/2/two/ g');
  expect(await ws.diff(a)).toMatchObject([{ kind: 'renamed', from: 'f', path: 'g' }]);
  expect((await ws.diffStat(a)).files).toMatchObject([{ kind: 'renamed', from: 'f', added: 1, removed: 1 }]);
  expect((await sh('epochfs diff $a --patch')).match(/^(rename|[-+]).*/gm)).toEqual([
    'rename from f',
    'rename to g',
    '--- a/f',
    '+++ b/g',
    '-2',
    '+two',
  ]);
});

test('renames are found in any kind of file, and git applies their patch', async () => {
  const { box, ws, sh, a } = fixture();
  await sh(String.raw`
    seq 100 199 | tr '\n' '\r' >cr; seq 200 299 >lf; seq 300 399 | iconv -t utf16 >utf16; seq 400 499 >'to dir'
    { printf '\0'; head -c 3000 /dev/urandom; } >binary; seq 500 599 >mode; mkdir was-dir; seq 600 699 >was-dir/f
    ck $a; cp -r . $T/copy
    { printf 'x\r'; cat cr; } >cr2; { printf '\xef\xbb\xbf'; sed 's/$/\r/' lf; } >crlf; seq 300 400 | iconv -t utf16 >utf16-2
    { cat binary; echo more; } >binary2; sed 1d mode >mode2; chmod +x mode2; sed 1d 'to dir' >$T/f; sed 1d was-dir/f >$T/g
    rm -r cr lf utf16 binary mode 'to dir' was-dir; mkdir 'to dir'; cp $T/f 'to dir/f'; cp $T/g was-dir
    epochfs diff $a --patch | git -C $T/copy apply --whitespace=nowarn`);
  expect(renamesIn(await ws.diff(a))).toEqual([
    'binary binary2',
    'cr cr2',
    'lf crlf',
    'mode mode2',
    'to dir to dir/f',
    'utf16 utf16-2',
    'was-dir/f was-dir',
  ]);
  expect(await box.tree(`${box.tmp}/copy`)).toEqual(await box.tree());
});

test('a copy comes first, then the best score, then the same name, and half alike is enough', async () => {
  const { ws, sh, a } = fixture();
  await sh(`
    mkdir d; seq 100 199 >copy; seq 200 299 >best; seq 300 399 >name; seq 400 499 >half; seq 500 599 >less
    touch empty; ln -s target link; ck $a
    tac copy >d/copy; cp copy d/z; sed 1,2d best >d/best; sed 1d best >d/y; sed 1d name | tee d/a >d/name
    head -50 half >d/half; head -49 less >d/less; touch d/empty; ln -s target d/link
    rm copy best name half less empty link`);
  expect(renamesIn(await ws.diff(a))).toEqual(['half d/half', 'name d/name', 'best d/y', 'copy d/z']);
});

test('past the limit a crowded directory is left out, but not its copies or a rename beside it', async () => {
  const { box, ws, sh, a } = fixture();
  const install = (version: number) =>
    box.python(`
      os.makedirs("app/modules/v${version}")
      for i in range(1100):
        with open(f"app/modules/v${version}/{i}", "w") as file: file.write(f"module {i}\\n" * 9 + ("${version}" if i else ""))`);
  await install(1);
  await sh('seq 30 >app/f; ck $a; rm -r app/modules/v1; mv app/f app/g; sed -i 1d app/g');
  await install(2);
  expect(renamesIn(await ws.diff(a))).toEqual(['app/f app/g', 'app/modules/v1/0 app/modules/v2/0']);
});

/** Git's score goes by a short hash of each line. No two of these have the same one. */
const LINES = Array.from({ length: 200 }, (_, i) => `line ${i}${'.'.repeat(i % 40)}\n`);

/** Up to four files, since git weighs only that many for each new one. They are related, and no two are equal. */
function randomFiles(random: Random, directory: string, ancestors: string[][]): Map<string, string[]> {
  const files = new Map<string, string[]>();
  for (let i = 1 + random.below(4); i > 0; i--) {
    const odds = random.pick([2, 3, 5, 10, 1000]);
    const lines = random
      .pick(ancestors)
      .flatMap((line) => (random.oneIn(odds) ? random.pick([[], [random.pick(LINES)], [line, line]]) : line));
    if (lines.length > 0 && ![...files.values()].some((other) => other.join() === lines.join()))
      files.set(`${directory}/${random.pick([...'abcde'])}`, lines);
  }
  return files;
}

/** Writes the trees `1` and `2`, which have no path in common. */
function writeCase(random: Random, root: string): void {
  const ancestor = () => Array.from({ length: 5 + random.below(40) }, () => random.pick(LINES));
  const lost = randomFiles(random, '1/old', [ancestor(), ancestor()]);
  for (const side of ['1/old', '2/new']) mkdirSync(join(root, side), { recursive: true });
  for (const [path, lines] of [...lost, ...randomFiles(random, '2/new', [...lost.values(), ancestor()])])
    writeFileSync(join(root, path), lines.join(''));
}

test('renames are those that git diff -M finds', NO_TIME_LIMIT, async () => {
  const { box, ws, sh, a } = fixture();
  const [random, total] = [new Random(), count('RENAMES', 30, 2000)];
  let found = 0;
  announce(`${total} sets of renames`);
  for (let i = 0; i < total; i++) {
    writeCase(random, join(box.tmp, `${i}`));
    // Without the variable, git takes a file of the same name that is 75% alike before a better one.
    const byGit = await sh(`
      cp -r $T/${i}/1/old .; ck $a-${i}; rm -r old; cp -r $T/${i}/2/new .; ck $a-${i}-after; rm -r new; cd $T/${i}
      GIT_BASENAME_FACTOR=100 git diff --no-index -M --name-status 1 2 || test $? = 1`);
    const expected = [...byGit.matchAll(/^R\d+\t1\/(.*)\t2\/(.*)/gm)].map(([, from, to]) => `${from} ${to}`);
    expect(renamesIn(await ws.diff(`${a}-${i}`, `${a}-${i}-after`)), `case ${i}`).toEqual(expected);
    found += expected.length;
  }
  announce(`they held ${found} renames`);
  expect(found).toBeGreaterThan(0);
});
