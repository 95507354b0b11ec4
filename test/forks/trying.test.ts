/** run --fork, unmount --discard, --ttl and --hide. */
import { expect, test } from 'vitest';
import { expectSound } from '../model/real-workspace.js';
import { mounted, needsRoot, openFixture, REPOSITORY, until } from '../support/index.js';
import { asEachUser, FAILS, linesOf } from './support.js';

asEachUser((open) => {
  test('run --fork says what changed and what to do, and a discarded fork leaves nothing', async () => {
    const box = await open();
    await box.sh('mkdir d; echo 1 >d/f');
    await box.mount();
    const lines = await linesOf(
      box,
      `${FAILS}; before=$(epochfs list --json); cd d; epochfs run --fork -- sh -c 'pwd; echo 2 >f; exit 3' 2>&1 || echo $?
      fork=$(echo $W-fork-*); cat f $fork/d/f; epochfs checkpoint -w $fork kept --pin >/dev/null
      fails epochfs unmount $fork --discard; fails epochfs unmount $fork/d --discard; fails epochfs unmount $W --discard
      epochfs unpin -w $fork kept >/dev/null; epochfs unmount $fork --discard; [ ! -e $fork ]; [ "$before" = "$(epochfs list --json)" ]`,
    );
    expect(lines.map((line) => line.replace(/-fork-\w{8}/g, '-fork'))).toEqual([
      ...['$W/d', 'In the fork $W-fork:', 'M  d/f  +1 -1', '', '1 change, +1 -1'],
      'To keep the changes: epochfs merge $W-fork',
      'To remove the fork:  epochfs unmount $W-fork --discard',
      ...['3', '1', '2', "error: the fork's checkpoint 'kept' is pinned"],
      'error: $W-fork/d is not the path of the workspace, $W-fork',
      ...['error: $W is not a fork', '✓ Discarded $W-fork'],
    ]);
  });

  test('a hidden path cannot be read by any name or command, and a merge leaves it alone', async () => {
    const box = await open();
    await box.sh(`${REPOSITORY}; mkdir -p conf/keys; echo SECRET | tee .env conf/keys/a conf/real >/dev/null; echo open >conf/open
      ln .env hard; ln -s $W/.env soft; ln -s conf/real token`);
    await box.mount();
    await box.sh(`ck old; epochfs run -- sh -c 'echo SECRET >>.env'; epochfs fork $T/sibling`);
    const attempts = `${FAILS}; grep -Rs SECRET . .epochfs || echo none; find . -path ./.git -prune -o -print | sort | xargs
      for command in 'cat old .env' 'cat epoch/1 .env' 'diff old --patch --all' 'rollback old' 'rollback -n 5' 'revert old .env' \\
        'undo --force 2' "export old $T/out" "fork $T/again --from old" "cat -w $T/sibling live .env" "fork -w $T/sibling $T/again"
      do fails epochfs $command | cut -c1-6; done | uniq -c | xargs
      epochfs show $(epochfs list --json | grep -om1 'fork-start[^"]*') >/dev/null; epochfs log conf/open >/dev/null; epochfs save >/dev/null
      git log --format=%s; rm -r conf; echo mine >.env; echo 2 >f`;
    const { stdout, stderr, code } = await box.trySh(
      `epochfs run --fork $T/fork --hide .env --hide conf/keys --hide token -- bash -ec "$ATTEMPTS"`,
      { env: { ATTEMPTS: attempts } },
    );
    expect([code, stdout.split('\n')], stderr).toEqual([
      0,
      ['none', '. ./conf ./conf/open ./f ./soft', '11 error:', 'one', ''],
    ]);
    expect(
      await linesOf(
        box,
        `${FAILS}; fails epochfs merge $T/fork; rm $T/fork/.env; epochfs merge $T/fork >/dev/null; cat f .env hard token conf/keys/a | xargs; ls conf | xargs`,
      ),
    ).toEqual([
      expect.stringMatching(/conflict.* \.env$/),
      '2 SECRET SECRET SECRET SECRET SECRET SECRET',
      'keys real',
    ]);
  });
});

test('what git has is hidden with its repository, and a path that is not there is refused', async () => {
  const box = await mounted(`${REPOSITORY}; echo 1 >g`);
  expect(
    await linesOf(
      box,
      `${FAILS}; for path in F . ../x; do fails epochfs fork $T/no --hide $path; done; fails epochfs run --hide f -- true; ls $T
      epochfs fork $T/fork --hide f 2>&1; ls -A $T/fork; echo 2 >$T/fork/g; epochfs merge $T/fork >/dev/null; git status -s; cat g`,
    ),
  ).toEqual([
    expect.stringContaining('cannot hide F:'),
    expect.stringContaining('cannot hide .:'),
    expect.stringContaining('outside the workspace'),
    'error: only a new fork can hide paths',
    'warning: the fork has no .git either, since a hidden path could be read from there',
    ...['✓ Forked $W into $T/fork', 'g', '?? g', '2'],
  ]);
});

test('hidden paths stay hidden, and unmerged, through nested forks, collection and a reboot', async () => {
  const { box, ws, sh, files } = await openFixture(await mounted('echo 1 >a; echo 1 >b; echo 1 >c'));
  const one = await ws.fork(`${box.tmp}/one`, { hide: ['a'] });
  await sh('echo 1 >by-one', one.path);
  const two = await one.fork(`${box.tmp}/two`, { hide: ['b'] });
  await sh('echo 2 >c', two.path);
  await one.unmount({ discard: true });
  for (const { name } of await ws.list()) await ws.delete(name);
  await ws.gc({ exhaustive: true });
  await box.killDaemons();
  await box.sh('fusermount3 -uz $W; fusermount3 -uz $T/two; epochfs mount $W', { cwd: '/' });
  expect(await files(two.path)).toEqual({ 'by-one': '1', c: '2' });
  for (const value of ['2', '3']) {
    await sh(`echo ${value} >c`, two.path);
    await two.merge();
    expect(await files()).toEqual({ a: '1', b: '1', 'by-one': '1', c: value });
  }
  await expectSound(ws);
  await Promise.all([one.close(), two.close()]);
});

test('a fork with a ttl is closed once nobody uses it, and its work is kept', async () => {
  const { box, ws } = await openFixture(await mounted());
  const user = box.start(
    'epochfs fork $T/idle --ttl 1s; epochfs fork $T/used --ttl 4s; cd $T/used; echo work >f; echo ready; read',
  );
  await user.printed('ready');
  await box.sh('epochfs fork $T/later --ttl 5s; epochfs fork $T/lasting');
  const left = async () => (await ws.status()).forks.map(({ path }) => path.slice(box.tmp.length + 1));
  await until('the idle forks to close', async () => (await left()).length === 2);
  expect(await left()).toEqual(['used', 'lasting']);
  await user.result();
  await until('the other to close', async () => (await left()).length === 1);
  expect(await box.sh('cat .epochfs/checkpoints/fork-used-*/f')).toBe('work\n');
  await expect(ws.fork(`${box.tmp}/no`, { ttl: 'soon' })).rejects.toHaveProperty('code', 'INVALID_ARGUMENT');
});

test('tests that a command in a fork saves run in a fork of that fork', async (context) => {
  needsRoot(context);
  const box = await mounted('echo 1 >f');
  expect(
    await linesOf(
      box,
      `epochfs run --fork $T/fork -- sh -c "echo 2 >f; epochfs save --json --test 'cat f; echo 3 >$W/f'" | grep -o '"output_tail.*'; cat f $T/fork/f`,
    ),
  ).toEqual(['"output_tail": "2\\n",', '1', '2']);
});

test('an ignored path that a merge leaves as it is, is offered again by the next', async () => {
  const box = await mounted('git init -q; echo .env >.gitignore; echo old >.env; echo 0 >f');
  await box.sh('epochfs fork $T/fork; echo theirs >$T/fork/.env; echo 1 >$T/fork/f; echo mine >.env');
  expect(
    await linesOf(
      box,
      `for n in 2 3; do epochfs merge $T/fork | grep -A1 '^Left' | tail -1; echo $n >$T/fork/f; done
      epochfs merge $T/fork --force >/dev/null; cat .env f; echo again >.env; epochfs merge $T/fork`,
    ),
  ).toEqual(['  .env', '  .env', 'theirs', '3', expect.stringContaining('Nothing differs')]);
});
