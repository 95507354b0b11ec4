import fs from 'node:fs';
import { expect, test } from 'vitest';
import { openWorkspace, sharedMount } from '../support/index.js';

const shared = sharedMount();
const REPOSITORY = `git init -q; mkdir src; echo 1 >a; echo 1 >b; echo 1 >src/c; echo '*.log' >.gitignore
  git add -A; git commit -qm First`;

/** Saves after one script, and verifies after another. */
async function verifyAfter(before: string, after: string, options = {}) {
  const workspace = await openWorkspace(shared());
  await shared().sh(before);
  await workspace.save(options);
  await shared().sh(after);
  return workspace.verify();
}

const paths = ({ drift }) => drift.changes.map(({ path }) => path);
const points = ({ confidenceBreakdown }) => confidenceBreakdown.map(({ points }) => points);

test('git is read without a write, and without running what the repository configures', async () => {
  const box = shared();
  await box.sh(`${REPOSITORY}
    git checkout -qb side; echo 2 >a; git commit -qam Side; git checkout -q main; echo 3 >a; git commit -qam Main
    git merge -q side || true
    echo 2 >b; git add b; echo 3 >b; echo 1 >'é new'; touch src/c x.log
    printf '#!/bin/sh\\ntouch "%s/ran"\\n' "$T" >.git/spy; chmod +x .git/spy
    echo '* filter=spy diff=spy' >.git/info/attributes; cp .git/spy .git/hooks/post-index-change
    for key in core.fsmonitor core.pager filter.spy.clean filter.spy.process diff.spy.textconv gpg.program
      do git config $key "$W/.git/spy"; done`);
  const before = await box.tree(box.dir, ['mtime']);
  expect((await box.json('save')).observed.git).toMatchObject({
    branch: 'main',
    subject: 'Main',
    staged: { items: ['b'] },
    unstaged: { items: ['b'] },
    untracked: { items: ['é new'] },
    conflicts: { items: ['a'] },
  });
  expect((await box.json('verify')).verdict).toBe('clean');
  expect(fs.readdirSync(box.tmp)).toEqual([]);
  expect(await box.tree(box.dir, ['mtime'])).toEqual(before);
  await box.trySh('git status');
  expect(fs.readdirSync(box.tmp)).toEqual(['ran']);
});

test('ignored files, times, the index and a new branch name are not drift', async () => {
  const result = await verifyAfter(
    `${REPOSITORY}; echo 2 >a`,
    'echo 1 >x.log; touch b; git add a; git branch -m new',
  );
  expect(result).toMatchObject({ verdict: 'clean', confidence: 80 });
  expect(result.drift).toMatchObject({
    ignored: [{ path: 'x.log' }],
    head: { moved: false, branchChanged: true },
  });
});

test('no ignore rule hides a change to a tracked or a saved file', async () => {
  const before = `${REPOSITORY}; echo 1 >kept.log; git add -f kept.log`;
  const result = await verifyAfter(before, 'echo 2 >kept.log; echo a >>.git/info/exclude; echo 2 >a');
  expect(paths(result)).toEqual(['a', 'kept.log']);
});

test('a do-not entry guards a directory, a pattern, an ignored file and the source of a move', async () => {
  const doNot = ['src/', '*.log', `${shared().dir}/a`, 'b', 'the public API', '../src', '..'];
  const { drift } = await verifyAfter(REPOSITORY, 'echo 1 >src/d; echo 1 >x.log; mv a z', { doNot });
  expect(drift.forbidden).toEqual([
    { rule: 'src/', paths: ['src/d'] },
    { rule: '*.log', paths: ['x.log'] },
    { rule: 'a', paths: ['a'] },
  ]);
});

test("a new mode of the root is drift, which no do-not entry but the root's guards", async () => {
  const { drift } = await verifyAfter(REPOSITORY, 'chmod 777 .', { doNot: ['.*', '.'] });
  expect(drift.changes).toMatchObject([{ path: '.', newMode: '40777' }]);
  expect(drift.forbidden).toEqual([{ rule: '.', paths: ['.'] }]);
});

test('--do-not starts at the current directory, and warns of what guards nothing', async () => {
  const { stdout, stderr } = await shared().trySh(
    'mkdir d; cd d; touch f; epochfs save --do-not f --do-not g --json',
  );
  expect(JSON.parse(stdout).reported.do_not).toEqual(['d/f', 'g']);
  expect(stderr).toMatch(/^warning: the do-not entry 'g' is no existing path[^\n]*\n$/);
});

test('--do-not warns of a path outside the workspace', async () => {
  const { stderr } = await shared().trySh('mkdir t; epochfs save --do-not ../t --do-not .');
  expect(stderr).toMatch(/^warning: the do-not entry '..\/t' is no existing path in the workspace[^\n]*\n$/);
});

test('each deduction has its limit, and the confidence has a floor', async () => {
  const before = `${REPOSITORY}; touch s1 s2 s3 s4 u1 u2 u3; git add s?`;
  const after = 'rm -rf .git s? u? a; git init -qb other; git commit -qm New --allow-empty';
  const result = await verifyAfter(before, after, { tests: ['true'] });
  expect([points(result), result.confidence]).toEqual([[50, 10, 30, 20, 10, 15], 0]);
});

test('a first commit moves HEAD, and that alone is drift', async () => {
  const result = await verifyAfter('git init -q', 'git commit -qm First --allow-empty');
  expect([result.verdict, paths(result), points(result)]).toEqual(['drift', [], [20, 10]]);
});

test('a broken repository does not stop a save, and makes a verdict unknown', async () => {
  expect((await verifyAfter(REPOSITORY, 'echo broken >.git/HEAD')).verdict).toBe('unknown');
  const { observed, warnings } = await (await openWorkspace(shared())).save();
  expect([observed.git, warnings]).toEqual([
    null,
    [expect.stringContaining('cannot read the git repository')],
  ]);
});

test('a handoff holds in the fork that restores it, and one saved there outlives the fork', async () => {
  const box = shared();
  await box.sh(`${REPOSITORY}; epochfs save $a; epochfs restore $a --path "$T/fork"; echo 2 >a
    cd "$T/fork"; epochfs verify; echo 3 >b; epochfs save $b --test 'grep 3 b'; cd /; epochfs unmount "$T/fork"`);
  const result = await (await openWorkspace(box)).verify(box.env.b);
  expect([result.integrity.ok, paths(result)]).toEqual([true, ['a', 'b']]);
});
