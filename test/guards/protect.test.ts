/** Rules that keep sessions from changing paths, and from destroying history. */
import { expect, test } from 'vitest';
import { asEachUser, FAILS, linesOf } from '../forks/support.js';
import { announce, count, mounted, openFixture, REPOSITORY, seed } from '../support/index.js';

const DENIED = expect.stringContaining('Permission denied');

asEachUser((open) => {
  test('every changing system call of a session is refused, and the protected tree stays identical', async () => {
    const box = await open();
    await box.sh(`mkdir -p top/safe/{d,empty} free/{deep,carrier}; touch free/carrier/inside; ln -s f top/safe/link
      seq 3000 | tee top/safe/{f,d/g} free/deep/id.key >/dev/null; ln top/safe/f free/other-name
      setfattr -n user.old -v 1 top/safe{,/f,/d,/d/g,/empty} free/deep/id.key`);
    await box.mount();
    await box.sh(`epochfs protect top/safe/ '*.key' /absent later/inside`);
    const trees = () =>
      Promise.all(
        ['top', 'free/deep'].map((top) =>
          box.tree(`${box.dir}/${top}`, ['mtime', 'xattrs', 'owner', 'links', 'inode']),
        ),
      );
    const [before, rounds] = [await trees(), count('GUARD_ROUNDS', 3, 100)];
    announce(`${rounds} rounds of system calls against a protected tree`);
    const calls = `${box.env.PYTHONPATH}/../../guards/calls.py`;
    expect(await linesOf(box, `epochfs run -- python3 -S ${calls} ${seed} ${rounds}`)).toEqual(['[]', '40']);
    expect(await trees()).toEqual(before);
    expect(await box.sh('echo mine >top/safe/f; mv top up; cat up/safe/f')).toBe('mine\n');
  });

  test('a session cannot destroy history, nor lift the rules, and a person can', async () => {
    const box = await open();
    await box.sh('echo 1 >f');
    await box.mount();
    await box.sh('ck pinned --pin; ck theirs; epochfs protect f; epochfs fork $T/theirs');
    const script = `${FAILS}; epochfs checkpoint mine; epochfs checkpoint kept --pin; epochfs fork $T/own; cd /
      for command in 'delete pinned --force' 'delete kept --force' 'delete theirs' 'delete before-turn-1' 'unpin pinned' 'purge f --yes' \\
        'prune --keep 0' 'config --max-size 1M' 'unmount --forget --force' 'unmount --force' 'protect --remove f' 'protect !f'
      do fails epochfs $command -w $W; done; fails epochfs config -g --max-size 1M; fails epochfs unmount $T/theirs --discard
      fails ws-ckpt delete -w $W -s pinned --force; epochfs delete -w $W mine; epochfs unmount $T/own --discard`;
    const lines = (await box.sh('epochfs run -- bash -ec "$SCRIPT"', { env: { SCRIPT: script } })).split(
      '\n',
    );
    expect(lines.filter((line) => !line.startsWith('✓') && line)).toEqual(
      Array(15).fill(expect.stringContaining('session may not')),
    );
    expect(await box.checkpoints()).toEqual(expect.arrayContaining(['pinned', 'theirs', 'kept']));
    await box.sh('epochfs delete pinned --force; epochfs protect --remove f; epochfs run -- rm f');
  });

  test("run's rules hold for its session and those that it starts, and its refusals are shown", async () => {
    const box = await open();
    await box.sh(`${REPOSITORY}; mkdir d; echo 1 >d/g; echo 1 >Cargo.lock`);
    await box.mount();
    expect(
      await linesOf(
        box,
        `${FAILS}; export -f fails; cd d
        epochfs run --session s --protect '*.lock' --protect ./g -- bash -c 'fails rm g; fails epochfs run -- mv ../Cargo.lock x; echo 2 >../f; git commit -qam two' 2>&1
        cd ..; epochfs show after-turn-1 --session s | tail -2; epochfs run --session other -- rm d/g; epochfs protect --list | grep 'session s)'
        epochfs run --read-only -- bash -c 'cat f; fails touch new; fails chmod 700 .; fails git tag t' 2>/dev/null
        epochfs protect --session s --remove '*.lock'; epochfs run --session s -- rm Cargo.lock`,
      ),
    ).toEqual([
      ...[DENIED, DENIED, 'Refused by the rules:', '  remove d/g', 'Refused by the rules:', '  remove d/g'],
      ...[
        '*.lock  (session s)',
        '/d/g  (session s)',
        '2',
        DENIED,
        DENIED,
        DENIED,
        '✓ No longer protected: *.lock',
      ],
    ]);
  });

  test('in a sandbox that forbids sockets, a command says so and what works', async () => {
    const box = await open();
    await box.mount();
    const sandbox = 'strace -fqq --seccomp-bpf -o /dev/null -e trace=connect -e inject=connect:error=EPERM';
    const { stderr, stdout } = await box.trySh(
      `${sandbox} sh -c 'epochfs checkpoint; mkdir .epochfs/checkpoints/a'; epochfs list`,
    );
    expect(stderr).toMatch(
      /^error: a sandbox, such as Codex's.*\nhint: .*mkdir \.epochfs\/checkpoints\/NAME/,
    );
    expect(stdout).toMatch(/\ba\b/);

    const { server_pid } = await box.status();
    for (const command of ['status', 'restart --force'])
      expect(await box.trySh(`${sandbox} epochfs ${command}`)).toMatchObject({ code: 1, stdout: '', stderr });
    expect(await box.status()).toMatchObject({ state: 'mounted', server_pid });
  });
});

test('no command does for a session what a rule forbids, and no merge carries its change past one', async () => {
  const { box, ws, sh, files, fork } = await openFixture(
    await mounted('mkdir d; echo 1 >d/safe; echo 1 >free'),
  );
  await sh('ck old; echo 2 >d/safe; ck new');
  const [agents, own] = [await fork('agents'), await fork('own')];
  await box.sh(`epochfs run -w $T/agents -- sh -c 'mv d e; echo 3 >free'; echo mine >$T/own/d/safe`);
  await ws.protect('d/safe');
  await expect(agents.merge({ force: true })).rejects.toMatchObject({
    code: 'PROTECTED',
    message: expect.stringContaining('d/safe'),
  });
  expect(
    await linesOf(
      box,
      `${FAILS}; export -f fails; epochfs run -- bash -c 'for command in "rollback old" "revert old --force" "merge $T/own"; do fails epochfs $command; done
        fails rm $T/own/d/safe; echo 4 >free; epochfs revert new free --force >/dev/null' 2>/dev/null`,
    ),
  ).toEqual([
    ...Array(3).fill('error: nothing was changed: a session may not change the protected d/safe'),
    DENIED,
  ]);
  expect(await files()).toEqual({ 'd/safe': '2', free: '1' });
  await own.merge();
  await ws.protect('d/safe', { remove: true });
  await agents.merge();
  expect(await files()).toEqual({ 'e/safe': 'mine', free: '3' });
});

test('patterns are taken as people type them, and outlast a restart', async () => {
  const { box, ws } = await openFixture(await mounted('mkdir d; touch .env d/{a,b} é'));
  const { patterns, warnings } = await ws.protect(['\ufeff.env\r', `${box.dir}/d/*`, '!d/b', './é', '.ENV']);
  expect([patterns, warnings]).toEqual([
    ['.env', '/d/*', '!d/b', '/é', '.ENV'],
    [expect.stringContaining("'.ENV' matches nothing")],
  ]);
  for (const bad of [' ', 'a\nb', '#a', '../a', 'a'.repeat(1001), Array.from({ length: 1001 }, String)])
    await expect(ws.protect(bad)).rejects.toHaveProperty('code', 'INVALID_ARGUMENT');
  await expect(ws.protect('other', { remove: true })).rejects.toThrow("no rule 'other'");
  await ws.restart();
  expect(await linesOf(box, 'epochfs run -- rm -f .env d/a d/b é 2>/dev/null || ls -A . d | xargs')).toEqual([
    '.: .env d é d: a',
  ]);
});

test("a handoff's do-not paths can be enforced on whoever resumes it", async () => {
  const box = await mounted("mkdir d e; touch d/f e/d 'a[1]' x.sql");
  await box.sh(
    `epochfs save lru --do-not d --do-not 'a[1]' --do-not '*.sql' --do-not 'the public API' --do-not ../out`,
  );
  const wreck = `rm -f d/f e/d 'a[1]' x.sql 2>&1 | wc -l`;
  expect(
    await linesOf(
      box,
      `${FAILS}; epochfs run --enforce lru -- sh -c "${wreck}"; epochfs run -- sh -c "epochfs resume --enforce >/dev/null; ${wreck}"
      ls e; fails epochfs resume --enforce`,
    ),
  ).toEqual(['3', '3', expect.stringContaining('in no session')]);
});

test("a person's stores to a mapping of a protected file are kept, and a session's are not", async () => {
  const box = await mounted('echo old >f');
  await box.sh('epochfs protect f');
  const store = (text: string) =>
    `python3 -S -c "from syscalls import *; page = mmap.mmap(os.open('f', os.O_RDWR), 3); page[:] = b'${text}'; page.close()"`;
  await box.sh(`${store('new')}; epochfs run -- ${store('bad')}`);
  expect(await box.sh('ck a >/dev/null; cat .epochfs/checkpoints/a/f')).toBe('new\n');
  await expect.poll(() => box.sh('cat f'), { timeout: 60_000 }).toBe('new\n');
});

test('the fuse-native driver enforces the rules too', async () => {
  const box = await mounted('echo old >f', '--driver', 'fuse-native');
  const lines = await linesOf(
    box,
    `${FAILS}; epochfs protect f >/dev/null; fails epochfs run -- rm f; fails epochfs run -- sh -c ': >>f'; cat f`,
  );
  expect(lines).toEqual([DENIED, DENIED, 'old']);
});

test("a session gets at nothing by another name, a fork that holds the user's work, or a fork that hides", async () => {
  const box = await mounted('echo old >f; ln f other; echo key >secret');
  await box.sh(`epochfs protect f; ck early -m private
    epochfs run --session s -- epochfs fork $T/made; touch $T/made/mine`);
  expect(
    await linesOf(
      box,
      `${FAILS}; export -f fails; epochfs run --session s -- bash -c 'rm other; fails tee -a f <<<new
        fails epochfs unmount $T/made --discard' 2>/dev/null
      epochfs run --fork $T/hiding --hide secret -- bash -c 'echo dummy >secret; fails epochfs merge --force $T/hiding
        fails epochfs du; epochfs log | grep -c private' 2>/dev/null || true; cat f secret`,
    ),
  ).toEqual([
    expect.stringMatching(/new|Permission denied/),
    ...Array(2).fill(expect.stringContaining('session may not')),
    ...[expect.stringContaining('hides paths'), '0', 'old', 'key'],
  ]);
});
