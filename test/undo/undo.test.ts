import { expect, test } from 'vitest';
import { mounted, sharedServer } from '../support/index.js';

const server = sharedServer();

test('undo walks back one state at a time, and redo forward, across a restart', async () => {
  const box = await mounted();
  await box.sh('for n in 1 2 3; do echo $n >f; ck s$n; done; echo 4 >f');
  const after = (command: string) => box.sh(`epochfs ${command} >/dev/null; cat f`);
  expect(await after('undo')).toBe('3\n');
  expect(await after('undo 2')).toBe('1\n');
  expect((await box.trySh('epochfs undo')).stderr).toContain('nothing to undo');
  await box.unmount();
  await box.mount();
  expect(await after('redo')).toBe('2\n');
  expect(await after('redo 2')).toBe('4\n');
  expect((await box.trySh('epochfs redo')).stderr).toContain('nothing to redo');
  expect(await after('undo')).toBe('3\n');
});

test('a checkpointed change ends redo, and undo then skips what was undone', async () => {
  const box = await server.mounted();
  await box.sh('echo 1 >f; ck a; echo 2 >f; ck b; epochfs undo; echo 3 >f; ck c');
  expect((await box.trySh('epochfs redo')).code).toBe(1);
  expect(await box.sh('epochfs undo >/dev/null; cat f; epochfs cat b f')).toBe('1\n2\n');
});

test('redo reverses a rollback, and keeps edits made since an undo', async () => {
  const box = await server.mounted();
  await box.sh('echo 1 >f; ck a; echo 2 >f; rb a; epochfs redo');
  expect(await box.sh('cat f; epochfs undo >/dev/null; echo mine >g; epochfs redo >/dev/null; cat f g')).toBe(
    '2\n2\nmine\n',
  );
});

test("a session's undo takes its changes and leaves the rest", async () => {
  const box = await server.mounted('echo 0 >shared');
  await box.sh(
    `epochfs run --session A -- sh -c 'mkdir d; echo a >d/a; echo a >a'; echo mine >b; echo mine >d/b`,
  );
  await box.sh('epochfs undo --session A');
  expect(Object.keys(await box.tree())).toEqual(['b', 'd', 'd/b', 'shared']);

  await box.sh(`epochfs run --session A -- sh -c 'echo a >>shared; echo a >a'; echo mine >>shared`);
  const before = await box.tree();
  const refused = await box.trySh('epochfs undo --session A');
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringMatching(/conflict.*shared/)]);
  expect(await box.tree()).toEqual(before);
  expect(await box.sh('epochfs undo --session A --force >/dev/null; cat shared; ls')).toBe(
    '0\nb\nd\nshared\n',
  );
});

test('undo leaves commits and the index, and revert brings back a deleted repository', async () => {
  const box = await server.mounted('git init -q; echo 1 >f; git add f; git commit -qm one');
  const log = await box.sh(
    'ck a >&2; echo 2 >f; git commit -qam two; echo s >s; git add s; git log --oneline',
  );
  await box.sh('epochfs undo');
  expect(await box.sh('git log --oneline')).toBe(log);
  expect(await box.sh('cat f; git diff --cached --name-only; ls')).toBe('1\ns\nf\n');
  expect(await box.sh('ck b >&2; rm -rf .git f; epochfs revert b >&2; git fsck >&2; git log --oneline')).toBe(
    log,
  );
});

test('a revert of one path copies a file that has moved elsewhere', async () => {
  const box = await server.mounted('mkdir d; echo 1 >d/f; echo 1 >d/g');
  await box.sh('ck a; mv d e; echo 2 >>e/f; epochfs revert a d/f; echo 3 >>d/f');
  expect(await box.sh('cat d/f e/f; ls d e')).toBe('1\n3\n1\n2\nd:\nf\n\ne:\nf\ng\n');
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
});

test('forks are apart, nest, merge and close', async () => {
  const box = await server.mounted('echo 0 >f; echo 0 >g; echo 0 >h');
  await box.sh(`epochfs fork $T/one; cd $T/one; echo 1 >f; ck same; epochfs fork $T/two; echo 2 >$T/two/new`);
  await box.sh('echo w >g; ck same; epochfs merge $T/two; epochfs merge $T/one');
  expect(await box.sh('cat f g new $T/one/g')).toBe('1\nw\n2\n0\n');
  await box.sh('echo w >h; echo 1 >$T/one/h; echo 11 >$T/one/f');
  expect((await box.trySh('epochfs merge $T/one')).stderr).toMatch(/also changed h\n/);
  expect((await box.status()).forks).toHaveLength(2);
  const { checkpoint } = JSON.parse(await box.sh('epochfs unmount $T/one --json'));
  expect(await box.sh(`epochfs cat ${checkpoint} f; ls $T`)).toBe('11\ntwo\n');
  expect((await box.json('fsck', '--deep')).problems).toEqual([]);
});
