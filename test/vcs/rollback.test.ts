import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { encodeTable } from '../../dist/history/vcs/refs/reftable.js';
import { REPOSITORY, sharedFixture } from '../support/index.js';
import { Direct } from '../store/direct.mjs';
import { needsReftable, Project, SAME_GIT } from './support.js';

const fixture = sharedFixture();
const COMMIT = 'git commit -q --allow-empty -m more';

describe("HEAD's move is reported", () => {
  async function expectMove(prepare: string) {
    const { ws, sh, a } = fixture();
    const script = `${SAME_GIT}; ${prepare}; git rev-parse @; ck $a; git switch -qc side; ${COMMIT}; git rev-parse @`;
    const [then, now] = (await sh(script)).split('\n');
    const move = { from: { branch: 'side', commit: now }, to: { branch: 'main', commit: then } };
    expect([(await ws.previewRollback(a)).headMove, (await ws.rollback(a)).headMove]).toEqual([move, move]);
  }

  test.for(['sha1', 'sha256'])('with reftables (%s)', (format, context) => {
    needsReftable(context);
    return expectMove(`git init -q --ref-format=reftable --object-format=${format}; ${COMMIT}
      seq -f 'create refs/heads/b%.0f @' 1000 | git update-ref --stdin; git pack-refs`);
  });

  test('with reftables that are made here', async () => {
    const { box, ws, sh, a } = fixture();
    const [then, now] = ['1', '2'].map((digit) => digit.repeat(40));
    const table = (update: number, refs: object) =>
      fs.writeFileSync(
        join(box.tmp, `${update}.ref`),
        encodeTable(Object.entries(refs), [], [update, update], 20),
      );
    table(1, { HEAD: { value: 'ref: refs/heads/main' }, 'refs/heads/main': { value: then } });
    table(2, { HEAD: { value: now }, 'refs/heads/main': null });
    await sh(`mkdir -p .git/reftable; echo 'ref: refs/heads/.invalid' >.git/HEAD; cp $T/*.ref .git/reftable
      echo 1.ref >.git/reftable/tables.list; ck $a; echo 2.ref >>.git/reftable/tables.list`);
    expect((await ws.rollback(a)).headMove).toEqual({
      from: { branch: null, commit: now },
      to: { branch: 'main', commit: then },
    });
  });

  test('where the git directory has another name', () =>
    expectMove(`git init -q --separate-git-dir=.store; ${COMMIT}`));

  test('where the workspace is a linked worktree of a repository in it', () =>
    expectMove(`git init -q inner; cd inner; ${COMMIT}; git switch -q --detach; git worktree add -q $T/wt main; cd ..
      mv $T/wt/.git .; git worktree repair 2>/dev/null`));
});

test('a rollback says which linked worktrees it orphans and revives', async () => {
  const { box, ws, sh, a } = fixture();
  await sh(`${REPOSITORY}; git worktree add -q --detach $T/old; git worktree add -q --detach $T/kept; ck $a
    git worktree remove $T/old; git worktree add -q --detach $T/new; git -C $T/kept status`);
  const worktrees = { orphaned: [`${box.tmp}/new`], revived: [`${box.tmp}/old`] };
  expect((await ws.previewRollback(a)).worktrees).toEqual(worktrees);
  const warnings = await sh(
    'for flag in --preview --json; do epochfs rollback $a $flag 2>&1 >$T/result; done',
  );
  expect(warnings.replaceAll(box.tmp, '$T').split('\n')).toEqual([
    'warning: git would no longer know the linked worktree $T/new',
    'warning: git would know the linked worktree $T/old again; if its files are gone, run: git worktree prune',
    'warning: git no longer knows the linked worktree $T/new',
    'warning: git knows the linked worktree $T/old again; if its files are gone, run: git worktree prune',
    '',
  ]);
  expect(JSON.parse(await sh('cat $T/result')).worktrees).toEqual(worktrees);
});

describe("version control's locks", () => {
  const LOCKS =
    `.git/index.lock .git/refs/heads/main.lock .git/worktrees/wt/HEAD.lock apps/web/.git/index.lock
    .hg/wlock .bzr/branch/lock/held`.replace(/\s+/g, ' ');
  const LOCKED = `${REPOSITORY}; git worktree add -q wt; git init -q --template= apps/web; mkdir -p .hg .git/hooks .bzr/branch/lock/held
    touch .git/{index,refs/heads/main,worktrees/wt/HEAD,hooks/yarn}.lock apps/web/.git/index.lock .bzr/branch/lock/held/info yarn.lock
    ln -s host:1 .hg/wlock`;
  const LIST = 'find . -name "*lock" ! -type d -o -name held | sort';
  const OTHERS = './.git/hooks/yarn.lock\n./yarn.lock\n';

  test('do not come back with a rollback', async () => {
    const { ws, sh, a } = fixture();
    await sh(`${LOCKED}; ck $a; rm -r ${LOCKS} yarn.lock; ${COMMIT}`);
    for (let round = 0; round < 2; round++) {
      await ws.rollback(a);
      expect(await sh(`${LIST}; ${COMMIT}`)).toBe(OTHERS);
    }
    expect(await sh('ls .epochfs/checkpoints/$a/.git/*.lock | wc -l')).toBe('1\n');
  });

  test('do not come back after git has renamed its lock into place', async () => {
    const { ws, sh, a } = fixture();
    await sh(
      `${REPOSITORY}; echo 2 >f; GIT_EDITOR="mkdir .epochfs/checkpoints/$a; echo two >" git commit -qa`,
    );
    await ws.rollback(a);
    expect(await sh(`git status -s; git commit -qam again; git fsck`)).toBe(' M f\n');
  });

  test('are not in a new fork, and stay in its origin', async () => {
    const { sh, fork } = fixture();
    await sh(LOCKED);
    expect(await sh(`${LIST}; ${COMMIT}`, (await fork('fork')).path)).toBe(OTHERS);
    expect(await sh(`ls -d ${LOCKS} | wc -l`)).toBe('6\n');
  });

  test.each([
    ['the same file', ':'],
    ['another file', 'rm .git/index.lock'],
  ])('stay as they are if they are held now too (%s)', async (_, script) => {
    const { box, ws, sh, a } = fixture();
    await sh(`${REPOSITORY}; touch .git/index.lock; ck $a; ${script}`);
    const git = box.start(`exec 3>>.git/index.lock; head -c 20 .git/index >&3; echo ready; read
      tail -c +21 .git/index >&3; mv .git/index.lock .git/index`);
    await git.printed('ready');
    await ws.rollback(a);
    git.send();
    await git.output();
    expect(await sh('git ls-files; git status -s')).toBe('f\n');
  });

  test('go even if the server dies just after the switch', async () => {
    const direct = await new Direct(join(new Project().top, 'store')).start();
    onTestFinished(() => direct.stop());
    direct.mkdir('/.git', 0o755);
    direct.create('/.git/index.lock', 0o644);
    const { epoch } = await direct.checkpoint('locked');
    direct.unlink('/.git/index.lock');
    direct.door.branches.rollBack(direct.live.branch, epoch, { touch: false });
    await direct.abandon();
    expect(Object.keys(direct.describe())).toEqual(['.', './.git']);
    expect((await direct.fsck()).problems).toEqual([]);
  });

  test('leave the store sound', async () => {
    expect((await fixture().box.json('fsck')).problems).toEqual([]);
  });
});
