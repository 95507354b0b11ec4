import { describe, expect, test } from 'vitest';
import type { FileStat, WatchEvent } from '../../src/index.js';
import { killIfAlive, pathsOf, REPOSITORY, sharedFixture, until } from '../support/index.js';

const fixture = sharedFixture();
const row = ({ kind, from, path, content, added, removed }: FileStat) =>
  `${kind} ${from ? `${from} ` : ''}${path} ${content} +${added} -${removed}`;

describe('line counts', () => {
  test('each kind of entry is labelled as what it is', async () => {
    const { ws, sh, a } = fixture();
    await sh(String.raw`seq 5 >text; seq 6 >same; seq 7 >moved; seq 8 >copied; echo >mode; printf 'caf\xe9\n' >latin; ck $a
      seq 2 7 >text; seq 6 >same; mv moved there; echo 8 >>there; cp copied copy; rm copied; chmod +x mode
      printf '\xe9\n' >>latin; printf 'a\0' >binary; truncate -s 1T huge; ln -s text link; mkdir empty; mkfifo pipe`);
    const { files, added, removed } = await ws.diffStat(a);
    expect(files.map(row)).toEqual([
      'added binary binary +0 -0',
      'renamed copied copy none +0 -0',
      'added empty directory +0 -0',
      'added huge oversized +0 -0',
      'modified latin non-utf8 +1 -0',
      'added link symlink +1 -0',
      'modified mode none +0 -0',
      'added pipe special +0 -0',
      'modified text text +2 -1',
      'renamed moved there text +1 -0',
    ]);
    expect([added, removed, files[6].newMode]).toEqual([5, 1, '100755']);
    expect(pathsOf((await ws.diffStat(a, 'live', { paths: ['text', 'moved'] })).files)).toEqual([
      'moved',
      'text',
    ]);
  });

  test.each([
    ['clean', String.raw`build/\n/top\n*.cache\n!kept.cache\ncaf\xc3\xa9\n`],
    [
      'from Windows',
      String.raw`\xef\xbb\xbfbuild/\r\n/top  \r\n\r\n# note\r\n*.cache\r\n!kept.cache\r\ncaf\xc3\xa9`,
    ],
  ])('.git and the directories that git ignores are folded (%s)', async (_, rules) => {
    const { ws, sh, a } = fixture();
    const folded = ['build', 'café', 'sub/build', 'sub/own', 'top', 'x.cache'];
    const shown = ['Build', 'kept.cache', 'own', 'sub/top'];
    await sh(`${REPOSITORY}; printf '${rules}' >.gitignore; mkdir -p ${[...folded, ...shown].join(' ')}
      echo own >sub/.gitignore; ck $a; for d in ${[...folded, ...shown].join(' ')}; do echo $d >$d/f; done; git add .`);
    const stat = await ws.diffStat(a);
    expect(stat.folded.map(({ path }) => path)).toEqual(['.git', ...folded]);
    expect(pathsOf(stat.files)).toEqual(shown.map((name) => `${name}/f`));
    expect(await sh("git ls-files '*/f'")).toBe(shown.map((name) => `${name}/f\n`).join(''));
    expect(pathsOf((await ws.diffStat(a, 'live', { all: true })).files)).toEqual(pathsOf(await ws.diff(a)));
  });

  test('a comparison that takes too long is cut short, and the mount answers meanwhile', async () => {
    const { box, ws, sh, a } = fixture();
    await sh('seq 100000 >f; ck $a; seq 100000 | tac >f');
    const writer = box.start('echo ready; read; while :; do echo >>log; echo tick; done');
    await writer.printed('ready');
    const comparing = ws.diffStat(a, 'live', { paths: ['f'] });
    const written = new Promise((resolve) => setTimeout(resolve, 300)).then(
      () => (writer.send(), writer.printed('tick')),
    );
    expect(await Promise.race([comparing, written.then(() => 'written')])).toBe('written');
    expect((await comparing).files).toMatchObject([{ timedOut: true, added: 100000, removed: 100000 }]);
  });
});

describe('a patch', () => {
  test('is applied by git byte for byte, forwards and back', async () => {
    const { box, sh } = fixture();
    await sh(String.raw`
      names=('with space' ' edge ' 'quo"te' 'back\slash' $'new\nline' $'ta\tb' $'n\xfe' 日本 -dash 'a b/c d'); mkdir 'a b' dir was-dir
      for name in "${'$'}{names[@]}"; do echo "1 $name" | tee -- "$name" "$name.old" >/dev/null; done
      printf 'a\r\nb\r\nc\r\n' | tee crlf to-lf; printf 'a\rb\r' >cr; printf 'caf\xe9\n' >latin; printf '\xff\xfea\0\n\0' >utf16
      printf 'a\nb' | tee no-newline gains-newline; echo a | tee loses-newline emptied to-link mode was-dir/f was-file
      touch empty-removed filled; head -c 3000 /dev/urandom >binary; printf '\0gone' >binary-removed; printf '\0moved' >binary-moved
      ln -s a link; ln -s a to-file; ln -s b link-moved; seq 50 >dir/f; seq 60 >edited; printf -- '-- a\n\\ b\n# c\n' >marks
      ck $a; cp -r . $T/before; cp -r . $T/copy
      for name in "${'$'}{names[@]}"; do echo 2 >>"$name"; mv -- "$name.old" "$name.new"; touch -- "$name.empty"; done
      printf 'a\r\nB\r\nc\r\n' >crlf; printf 'a\nb\nc\n' >to-lf; printf 'a\rc\r' >cr; printf '\xe0\n' >>latin; printf 'b\0' >>utf16
      printf c >>no-newline; echo >>gains-newline; printf a >loses-newline; : >emptied; ln -sf x to-link; chmod +x mode
      rm -r was-dir was-file empty-removed binary-removed to-file; echo x | tee was-dir filled to-file; mkdir was-file; echo y >was-file/f
      printf '\0' >>binary; mv binary-moved elsewhere; ln -sf b link; mv link-moved link2; mv dir lib; sed -i s/25/x/ lib/f
      mv edited renamed; echo 61 >>renamed; chmod +x renamed; printf -- '++ a\n@@ b\n' >marks; mkdir empty
      epochfs diff $a --patch >$T/patch; rmdir empty`);
    const copy = `${box.tmp}/copy`;
    await sh('git apply --whitespace=nowarn ../patch', copy);
    expect(await box.tree(copy)).toEqual(await box.tree());
    await sh(
      'git apply -R --whitespace=nowarn --exclude=to-link --exclude=to-file ../patch; cp -P --remove-destination ../before/to-{link,file} .',
      copy,
    );
    expect(await box.tree(copy)).toEqual(await box.tree(`${box.tmp}/before`));
  });

  test('puts a directory where a link has moved away', async () => {
    const { box, sh } = fixture();
    await sh(`
      ln -s nowhere link; ck $a; cp -r . $T/copy
      mv link moved; mkdir link; echo 1 >link/f
      epochfs diff $a --patch | git -C $T/copy apply`);
    expect(await box.tree(`${box.tmp}/copy`)).toEqual(await box.tree());
  });

  test('says what it leaves out', async () => {
    const { box, sh } = fixture();
    await sh(`ck $a; ${REPOSITORY}; truncate -s 11M big`);
    const { stdout, stderr } = await box.trySh(
      'epochfs diff $a --patch | tee $T/patch; cd $T; git apply patch',
    );
    expect(stderr).toBe('warning: oversized file added, and not in this patch: big\n');
    expect(stdout.match(/^(diff|#) .*/gm)).toEqual([
      '# oversized file added, and not in this patch: big',
      'diff --git a/f b/f',
    ]);
  });
});

test("a file's versions are listed, and each can be read", async () => {
  const { ws, sh, a, b } = fixture();
  const sum = await sh(
    `head -c 700K /dev/urandom >$a; ck $a; cksum <$a; echo >other; ck x$a; rm $a; ck $b; ln -s /etc/passwd $a`,
  );
  const versions = await ws.fileLog(a);
  expect(versions.map(({ checkpoint, change, size }) => [checkpoint?.name, change.kind, size])).toEqual([
    [a, 'added', 700 << 10],
    [b, 'removed', null],
    [undefined, 'added', 11],
  ]);
  expect(await sh('epochfs cat $a $a | cksum')).toBe(sum);
  expect(String(await ws.readFile('live', a))).toBe('/etc/passwd');
  await expect(ws.readFile(b, a)).rejects.toHaveProperty('code', 'PATH_NOT_FOUND');
  await expect(ws.readFile(a, '.')).rejects.toHaveProperty('code', 'INVALID_PATH');
  await expect(ws.fileLog('never')).rejects.toHaveProperty('code', 'PATH_NOT_FOUND');
});

test('watch streams what happens, and goes on after a server kill', async () => {
  const { box, ws, sh, a } = fixture();
  const job = box.start('epochfs watch');
  const next = async (action: () => Promise<unknown>, last: string) => {
    job.stdout = '';
    await action();
    await job.printed(last);
    await until('a whole line', () => job.stdout.endsWith('\n'));
    return job.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line) as WatchEvent);
  };
  await job.printed('ready');
  const made = await next(() => sh('mkdir d; echo 1 >d/f; ck $a'), '"checkpoint"');
  expect(made.at(-1)).toMatchObject({ type: 'checkpoint', name: a, kind: 'named' });
  expect(new Set(made.flatMap((event) => (event.type === 'change' ? event.paths : [])))).toEqual(
    new Set(['d', 'd/f']),
  );
  await next(() => sh('mv d/f g'), '"g"');
  const moved = { type: 'change', paths: ['d/f', 'g'] };
  expect(await next(() => ws.rollback(a), '"g"')).toMatchObject([
    { kind: 'safety' },
    { type: 'rollback', target: a },
    moved,
  ]);
  await next(async () => killIfAlive((await ws.status()).serverPid!), 'ready');
  await next(() => sh('mv d/f g; ck $b'), '"checkpoint"');
  expect(await next(() => ws.undo(), '"g"')).toMatchObject([{ type: 'revert', target: a }, moved]);
});
