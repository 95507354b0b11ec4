/** The lines of several machines: merging them, and what cleanup leaves of them. */
import { expect, test } from 'vitest';
import { isRoot, openWorkspace, pathsOf, type Sandbox } from '../support/index.js';
import { cloned, inDirectory, machine, origin } from './machine.js';

async function twoMachines(prepare: string, script?: string) {
  const at = inDirectory();
  return [await origin(at, prepare, script), await cloned(at)];
}

test("pulled checkpoints do not count against a machine's own", async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await b.sh('for n in 1 2; do mkdir .epochfs/checkpoints/b$n; done; epochfs push');
  await a.sh('for n in 1 2; do mkdir .epochfs/checkpoints/a$n; done; epochfs pull; epochfs prune --keep 2');
  expect(await a.sh('cd .epochfs/checkpoints; echo [ab][12]')).toBe('a1 a2 b1 b2\n');
});

test('a merge brings back nothing that the other machine has only merged from here', async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await b.sh('echo 2 >f; echo draft >g; ck b1; epochfs push; echo 3 >f; rm g');
  await a.sh('epochfs pull; epochfs merge b1; echo new >h; ck a1; epochfs push');
  expect(await b.sh('epochfs pull >&2; epochfs merge a1 >&2; grep . *')).toBe('f:3\nh:new\n');
});

test('a merge starts where the lines parted, even if that was deleted, and cleanup keeps its next base', async () => {
  const [a, b] = await twoMachines('echo 1 >f', 'echo draft >g; ck parted; epochfs push "$R"');
  await a.sh('rm g; ck later; epochfs push; epochfs delete parted');
  await b.sh('echo 2 >f; echo draft >h; ck b1; epochfs push');
  expect(await a.sh('epochfs pull >&2; epochfs merge b1 >&2; ls')).toBe('f\nh\n');
  await b.sh('echo 3 >f; ck b2; epochfs push');
  await a.sh('rm h; epochfs pull; epochfs prune --keep 1; epochfs gc --exhaustive; epochfs merge b2');
  expect(await a.sh('grep -H . *')).toBe('f:3\n');
});

test('a merge deletes no path that was excluded or pruned on the way', async () => {
  const [a, b] = await twoMachines('mkdir data; echo 1 | tee f data/rows >"a [1].env"');
  await a.sh(
    'epochfs exclude data; echo 2 >f; ck two; epochfs push; epochfs remote prune --path "a [1].env"',
  );
  await b.sh('epochfs pull; epochfs merge two');
  expect(await b.sh('cat f data/rows *.env')).toBe('2\n1\n1\n');
});

test('a merge from a closed fork deletes no path that it hid', async () => {
  const box = await origin(inDirectory(), 'echo 1 | tee f >secret', 'epochfs fork "$T/f" --hide secret');
  await box.sh('(cd "$T/f"; echo 2 >f; ck done); epochfs unmount "$T/f"; epochfs merge done');
  expect(await box.sh('cat f secret')).toBe('2\n1\n');
});

test('a merge keeps a path that was pruned before the other machine cloned', async () => {
  const script = 'ck one; epochfs push "$R"; epochfs remote prune --path .env';
  const [a, b] = await twoMachines('echo 1 | tee f >.env', script);
  await b.sh('echo 2 >f; ck two; epochfs push');
  expect(await a.sh('epochfs pull >&2; epochfs merge two >&2; cat f .env')).toBe('2\n1\n');
});

test('what an automatic push has yet to send outlasts cleanup, and is thinned last', async () => {
  const box = await origin(inDirectory(), 'echo 1 >f', 'epochfs remote add disk "$R" --auto @yearly');
  const ws = await openWorkspace(box);
  const take = async (...names: string[]) => {
    for (const name of names) await ws.checkpoint({ name, automatic: true });
  };
  const left = async () => (await ws.list()).map(({ name }) => name).filter((name) => /^[su]\d/.test(name));
  await take('s1', 's2');
  await box.sh('epochfs push');
  await take('u1', 'u2');
  await ws.checkpoint({ name: 'newest' });
  await ws.configure({ autoCleanupKeep: 1 });
  const { deleted } = await ws.prune({ dryRun: true });
  expect(deleted).toMatchObject([{ kind: 'safety' }, { name: 's1' }]);
  const thinThrough = (stage: number) => ws.client.call('thinHistory', { stage, time: 2 * Date.now() });
  await thinThrough(2);
  expect(await left()).toEqual(['s2', 'u1', 'u2']);
  await thinThrough(3);
  expect(await left()).toEqual(['s2']);
});

test('going back to a pulled checkpoint leaves the paths that only its machine excluded', async () => {
  const [a, b] = await twoMachines('mkdir data; echo 1 | tee f data/rows >dev.db');
  await a.sh('epochfs exclude data dev.db; echo 2 >f; ck two; epochfs push');
  await b.sh('echo mine | tee data/new dev.db-wal >g; epochfs pull; ck mine');
  const kept = () => b.sh('stat -c "%n %i %y" data/* dev.db*; cat data/* dev.db*');
  const before = await kept();
  const preview = await b.sh('epochfs rollback two --preview');
  expect(preview).toMatch(/ g\b/);
  expect(preview).not.toMatch(/data|dev\.db/);
  await expect(b.sh('epochfs revert two data')).rejects.toThrow('not sent with two');
  for (const command of ['revert', 'rollback']) {
    expect(await b.sh(`epochfs ${command} two >&2; cat f; echo *`)).toBe('2\ndata dev.db dev.db-wal f\n');
    expect(await kept()).toBe(before);
    await b.sh('epochfs rollback mine');
  }
  expect(await b.sh('epochfs rollback one >&2; echo * data/*')).toBe('data dev.db f data/rows\n');
});

test('a pulled turn keeps its time, is named in markers, and undo says where it lies', async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await a.sh(`epochfs run --session far -- sh -c 'echo 2 >f'; ck twö; epochfs push`);
  await b.sh('echo 3 >f; epochfs pull');
  const ws = await openWorkspace(b);
  const [start] = await ws.list({ session: 'far' });
  expect(await ws.sessions()).toMatchObject([{ id: 'far', createdAt: start.createdAt }]);
  for (const options of [{ session: 'far' }, { session: 'far', turn: 1 }, { turn: 1 }])
    await expect(ws.undo(options)).rejects.toMatchObject({
      message: expect.stringContaining('turn 1 of session far lies on another line'),
      hint: expect.stringContaining('epochfs rollback after-turn-1-'),
    });
  expect(await b.sh('epochfs merge twö --markers >&2 || true; tail -1 f')).toBe('>>>>>>> twö\n');
  await expect(ws.undo({ session: 'far' })).rejects.toThrow('came with a merge');
  expect(await b.sh('epochfs rollback after-turn-1 >&2; epochfs undo --session far >&2; cat f')).toBe('1\n');
});

test("a pulled line's versions are marked, and its files do not count as deleted here", async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await a.sh('echo theirs | tee f >g; ck two; epochfs push');
  await b.sh('echo mine >f; rm f; ck gone; epochfs pull');
  const ws = await openWorkspace(b);
  expect(await ws.deleted()).toMatchObject([{ path: 'f', size: 5 }]);
  expect(await ws.fileLog('g')).toMatchObject([{ standing: 'elsewhere' }]);
  expect(await b.sh('epochfs recover f g >&2; cat f g')).toBe('mine\ntheirs\n');
});

test("a clone's root is no change to merge, until someone changes it", async () => {
  const at = inDirectory();
  const [a, b] = [await origin(at, 'echo 1 >f; chmod 750 .'), machine(at)];
  await b.sh(`chmod 777 .; ${isRoot ? 'chown 1234:1234 .;' : ''} cd "$T"; epochfs clone "$R" "$W"`);
  await b.sh('echo 2 >f; cd "$T"; epochfs unmount "$W"; epochfs mount "$W"; cd "$W"; ck b1; epochfs push');
  const merged = async (box: Sandbox, name: string) =>
    pathsOf(JSON.parse(await box.sh(`epochfs pull >&2; epochfs merge ${name} --json`)).changes);
  expect(await merged(a, 'b1')).toEqual(['f']);
  await a.sh('chmod 700 .; ck a1; epochfs push');
  const owner = await b.sh('stat -c %u:%g .');
  expect(await merged(b, 'a1')).toEqual(['.']);
  expect(await b.sh('stat -c "%a %u:%g" .')).toBe(`700 ${owner}`);
});
