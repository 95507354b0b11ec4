import { afterEach, expect, test } from 'vitest';
import { pathsOf, sharedFixture } from '../support/index.js';

const fixture = sharedFixture();
afterEach(async () => {
  const { ws } = fixture();
  const { patterns } = await ws.exclusions();
  if (patterns.length > 0) await ws.exclude(patterns, { remove: true });
});

test('no diff shows an excluded path, and no rollback touches it, even to before the rule', async () => {
  const { box, ws, a, sh, files, fork } = fixture();
  await sh(`mkdir target; echo 1 | tee f target/old target/both >/dev/null; touch -d 2001-01-01 f; ck ${a}`);
  await box.sh("epochfs exclude target/ 'dev.db*'");
  expect(await box.sh('epochfs exclude --list')).toBe('target/\ndev.db*\n');
  await sh(
    'rm target/old; mkdir new; echo 2 | tee f target/both target/new dev.db new/dev.db new/source >/dev/null',
  );
  expect(pathsOf(await ws.diff(a))).toEqual(['f', 'new', 'new/source']);
  const expected = { f: '1', 'target/both': '2', 'target/new': '2', 'dev.db': '2', 'new/dev.db': '2' };
  expect(await files((await fork('old', ws, a)).path)).toEqual(expected);
  const untouched = await box.tree(`${box.dir}/target`, ['mtime', 'inode']);
  await ws.rollback(a);
  expect(await files()).toEqual(expected);
  expect(await box.tree(`${box.dir}/target`, ['mtime', 'inode'])).toEqual(untouched);
  expect(await sh('[ f -nt target/both ] && echo rebuilt')).toBe('rebuilt\n');
});

test('undo leaves an excluded path, and a database that is open there does not stop a rollback', async () => {
  const { box, ws, a, sh, turn, files } = fixture();
  await ws.exclude('dev.db*');
  await sh(`ck ${a}`);
  await turn(a, 'echo 1 | tee f dev.db.log');
  await ws.undo();
  expect(await files()).toEqual({ 'dev.db.log': '1' });
  const database = box.startPython(`
    import sqlite3
    db = sqlite3.connect("dev.db"); db.executescript("pragma journal_mode=wal; create table t(n); insert into t values (1)")
    print("open"); input()
    db.executescript("insert into t values (2)"); db.close()`);
  await database.printed('open');
  await ws.rollback(a);
  database.send();
  await database.output();
  expect(await sh('sqlite3 dev.db "select sum(n) from t; pragma integrity_check"')).toBe('3\nok\n');
});

test('an excluded file keeps its bytes through a rollback, a collection and the way back', async () => {
  const { ws, a, b, sh, files, fork } = fixture();
  await ws.exclude('dev.db');
  await sh(`ck ${a}; echo data >dev.db; ck ${b}`);
  await ws.rollback(a);
  await ws.gc();
  expect(await files((await fork('old', ws, b)).path)).toEqual({ 'dev.db': 'data' });
  await ws.rollback(b);
  await ws.gc();
  expect(String(await ws.readFile('live', 'dev.db'))).toBe('data\n');
});

test('in a fork of an earlier state, a build notices that its excluded output is of later sources', async () => {
  const { ws, a, b, sh, files, fork } = fixture();
  await ws.exclude('out');
  await sh(`echo good | tee src out >/dev/null; ck ${a}; echo bad | tee src out >/dev/null; ck ${b}`);
  const check = ['sh', '-c', '[ src -nt out ] && cp src out; grep -q good out'];
  expect(await ws.bisect(a, check, { bad: b })).toMatchObject({ firstBad: b });
  const old = await fork('old', ws, a);
  expect(await old.diff(a)).toEqual([]);
  await sh('echo new >new', old.path);
  await old.merge();
  expect(await files()).toEqual({ src: 'bad', out: 'bad', new: 'new' });
});

test('du suggests a path, whose old versions then take no space', async () => {
  const { ws, a, b, sh } = fixture();
  const rebuild = (name: string) =>
    sh(`for n in 1 2 3 4; do head -c 2M /dev/urandom >out/app; ck ${name}-$n; done`);
  await sh('git init -q; echo out/ >.gitignore; mkdir out');
  await rebuild(a);
  expect((await ws.du()).candidates).toMatchObject([{ pattern: '/out/' }]);
  await ws.exclude('/out/');
  const { afterBytes } = await ws.gc();
  await rebuild(b);
  expect((await ws.gc()).afterBytes - afterBytes).toBeLessThan(3e6);
  await ws.exclude('/out/', { forget: true });
  expect((await ws.gc()).afterBytes).toBeLessThan(afterBytes - 4e6);

  // With the rule gone, a rollback still cannot bring back bytes that were let go. So it leaves the file.
  await ws.exclude('/out/', { remove: true });
  const present = await sh('sha1sum out/app');
  await ws.rollback(`${a}-1`);
  expect(await sh('sha1sum out/app')).toBe(present);
  expect((await ws.fsck({ deep: true })).problems).toEqual([]);
});

test('a source that was moved into an excluded directory keeps its history', async () => {
  const { ws, a, sh, files } = fixture();
  await ws.exclude('cache/');
  await sh(`mkdir src cache; echo precious >src/f; ck ${a}; mv src cache/; echo spoiled >cache/src/f; ck $b`);
  await ws.gc({ exhaustive: true });
  await ws.rollback(a);
  expect(await files()).toEqual({ 'src/f': 'precious', 'cache/src/f': 'spoiled' });
});

test('a rollback keeps an excluded file whose directory was moved out of the excluded paths', async () => {
  const { ws, a, sh, files } = fixture();
  await ws.exclude(['cache/', '*.db']);
  await sh(`mkdir -p cache/d; echo data >cache/d/dev.db; ck ${a}; mv cache data`);
  await ws.rollback(a);
  expect(await files()).toEqual({ 'data/d/dev.db': 'data' });
});

test.each(['*', '.git'])('%s cannot be excluded', async (pattern) => {
  await expect(fixture().ws.exclude(pattern)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

test('a session cannot exclude', async () => {
  const { stderr, code } = await fixture().box.trySh('epochfs run -- epochfs exclude src');
  expect([code, stderr]).toEqual([1, expect.stringContaining('session')]);
  expect(await fixture().ws.exclusions()).toEqual({ patterns: [] });
});
