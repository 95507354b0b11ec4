import { expect, test } from 'vitest';
import { pathsOf, REPOSITORY, sharedFixture } from '../support/index.js';

const fixture = sharedFixture();

test('a revert gives a fresh mtime to what it restores, and touches nothing else', async () => {
  const { box, ws, sh, a } = fixture();
  await sh(`echo 1 | tee same rewritten changed removed moved; touch -d 2001-01-01 *; ck $a
    echo 1 >rewritten; echo 2 >changed; rm removed; mv moved away; echo >added
    sleep 0.02; touch $T/mark; sleep 0.02`);
  const { same, rewritten } = await box.tree(box.dir, ['mtime', 'inode']);
  const { written, deleted } = await ws.revert(a);
  expect([written, deleted]).toEqual([
    ['changed', 'moved', 'removed'],
    ['added', 'away'],
  ]);
  expect(await sh('find * -newer $T/mark')).toBe('changed\nmoved\nremoved\n');
  expect(await box.tree(box.dir, ['mtime', 'inode'])).toMatchObject({ same, rewritten });
});

test('a revert copies no file data', async () => {
  const { ws, sh, a } = fixture();
  const sum = await sh('head -c 8M /dev/urandom >big; ck $a; cksum big; mv big moved; ck $b');
  const { storeBytes } = await ws.status();
  await ws.revert(a, { paths: ['big'] });
  expect((await ws.status()).storeBytes - storeBytes).toBeLessThan(1 << 20);
  expect(await sh('cmp big moved; cksum big')).toBe(sum);
});

test('nested repositories stay as they are, and one that was deleted comes back', async () => {
  const { box, ws, sh, files, a } = fixture();
  await sh(`for d in kept deleted; do mkdir $d; (cd $d; ${REPOSITORY}); done; mkdir linked; echo 'gitdir: a' >linked/.git
    ck $a; rm -rf deleted; echo 2 >kept/f; git -C kept commit -qam two; echo 'gitdir: b' >linked/.git
    mkdir new; cd new; ${REPOSITORY}`);
  const repositories = () =>
    Promise.all(['kept', 'new'].map((name) => box.tree(`${box.dir}/${name}/.git`, ['mtime'])));
  const before = await repositories();
  await ws.revert(a);
  expect(await files()).toEqual({ 'kept/f': '1', 'deleted/f': '1', 'linked/.git': 'gitdir: b' });
  expect(await repositories()).toEqual(before);
  expect(await sh('git -C deleted fsck; git -C deleted status --short')).toBe('');
  expect((await ws.revert(a)).changes).toEqual([]);
});

test('a path that cannot be reverted is refused by name', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${REPOSITORY}; ck $a`);
  const codes = { '.git/HEAD': 'INVALID_PATH', '../elsewhere': 'INVALID_PATH', never: 'PATH_NOT_FOUND' };
  for (const [path, code] of Object.entries(codes)) {
    await expect(ws.revert(a, { paths: ['f', path] })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(path),
    });
  }
});

test('a checkpoint of some paths limits revert and undo to those, but not rollback', async () => {
  const { ws, sh, files, a } = fixture();
  const scribble = () => sh('echo 2 | tee src/f src/new other later');
  await sh('touch later; ck $b; rm later');
  await sh('mkdir src; echo 1 | tee src/f other; cd src; epochfs checkpoint $a --only . ../later');
  expect((await ws.show(a)).only).toEqual(['src', 'later']);
  for (const goBack of [() => ws.undo(), () => ws.revert(a)]) {
    await scribble();
    await goBack();
    expect(await files()).toEqual({ 'src/f': '1', other: '2' });
  }
  await expect(ws.revert(a, { paths: ['other'] })).rejects.toThrow('only for src, later');
  await ws.rollback(a);
  expect(await files()).toEqual({ 'src/f': '1', other: '1' });
});

test('a preview says what the command then does, and changes nothing', async () => {
  const { box, ws, sh, turn, a } = fixture();
  await sh(`${REPOSITORY}; echo 1 >g`);
  await turn(a, 'echo 2 >f; echo >new; git commit -qam two');
  await turn(a, 'echo 3 >f');
  await sh('echo mine >g');
  const [{ name: start }] = await ws.list({ session: a });
  const state = async () => [await box.tree(box.dir, ['mtime']), await ws.list()];
  const before = await state();
  const [preview, whole] = [await ws.revert(start, { preview: true }), await ws.previewRollback(start)];
  expect(await state()).toEqual(before);
  expect(preview).toMatchObject({ written: ['f', 'g'], deleted: ['new'], saved: null });
  for (const { droppedTurns, overwritten } of [preview, whole]) {
    expect(droppedTurns).toEqual([1, 2].map((turn) => ({ session: a, turn })));
    expect(pathsOf(overwritten)).toEqual(['g']);
  }
  expect(preview.headMoved).toEqual({ from: whole.headMove!.to, to: whole.headMove!.from });
  expect(await ws.revert(start)).toEqual({
    ...preview,
    preview: false,
    saved: expect.any(String),
    stamp: undefined,
  });
});

test('a state whose redo has ended stays in the log', async () => {
  const { ws, sh, a, b } = fixture();
  await sh('echo 1 >f; ck $a; echo unsaved >f');
  const { saved } = await ws.undo();
  await sh('echo 3 >f; ck $b');
  await expect(ws.redo()).rejects.toHaveProperty('code', 'NOTHING_TO_DO');
  expect((await ws.log()).slice(-3).map(({ name }) => name)).toEqual([a, saved, b]);
  expect(String(await ws.readFile(saved!, 'f'))).toBe('unsaved\n');
});

test('a revert finishes under a writer that never rests, and keeps what that wrote', async () => {
  const { box, ws, sh, a } = fixture();
  await sh('echo 1 >f; ck $a; echo 2 >f');
  const writer = box.start('echo ready; for ((n = 0; ; n++)); do echo $n >>log; done');
  await writer.printed('ready');
  await sh('until [ -s log ]; do sleep 0.01; done');
  const { saved } = await ws.revert(a);
  writer.kill();
  expect(await sh('cat f')).toBe('1\n');
  expect(String(await ws.readFile(saved!, 'log'))).toMatch(/^0\n/);
});

test('a tree of any depth can be moved and compared', async () => {
  const { box, ws, sh, a } = fixture();
  await box.python(`
    for name in ['d'] + ['x'] * 9000: os.mkdir(name); os.chdir(name)
    open('leaf', 'w').close()`);
  await sh('ck $a; mv d e');
  expect(String(await ws.patch(a))).toMatch(/^rename to e(\/x){9000}\/leaf$/m);
});
