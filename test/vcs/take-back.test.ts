import fs from 'node:fs';
import { dirname } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { takeBackGit } from '../../dist/history/vcs/take-back.js';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { needsReftable, Project } from './support.js';

const FUNCTIONS = 'commit() { echo ${2:-$1} >$1; git add $1; git commit -qm "${2:-$1}"; }';
const CLASH = 'git switch -qc side; commit f side; git switch -q main; commit f main';
const PRUNE = 'git reflog expire --expire=now --all; git gc -q --prune=now';

/** All that is to go back, as git tells it, in each worktree and submodule. */
const STATE = `for top in $(find . -name .git -prune -printf '%h\\n' | sort); do (cd $top; echo "== $top"
  git for-each-ref --format='%(refname) %(objectname) %(*objectname) %(symref)' | grep -v ^refs/remotes
  git symbolic-ref -q HEAD; git rev-parse -q --verify HEAD; git ls-files -stv --sparse; git stash list --format='%gd %H %gs'
  git worktree list --porcelain; for ref in CHERRY_PICK_HEAD REVERT_HEAD; do git rev-parse -q --verify $ref; done
  cd $(git rev-parse --git-dir); find MERGE_{HEAD,MSG,MODE} rebase-* sequencer BISECT_LOG -exec cksum {} + 2>/dev/null | sort
  ) || true; done`;

class Repository extends Project {
  roots = ['.git'];

  constructor(flags: string, prepare = '') {
    super();
    this.sh(`git init -q ${flags}; commit f; commit g; ${prepare}`);
  }

  override sh = (script: string, input?: string) => super.sh(`${FUNCTIONS}\n${script}`, input);
  state = () => this.sh(`set +e; ${STATE}`);

  async step(script: string, authorOf: (path: string) => string = () => 'own') {
    return { before: await this.after(), after: await this.after(script), authorOf };
  }

  /** Makes the writes, and gives the result with the stretch that they are. */
  async takeBack(stretches: unknown[], force = false) {
    const before = await this.after();
    const { changed, conflicts, writes } = takeBackGit(stretches, before, this.roots, force);
    for (const { path, data } of writes) {
      fs.rmSync(this.path(path), { recursive: true, force: true });
      if (!data) continue;
      fs.mkdirSync(this.path(dirname(path)), { recursive: true });
      fs.writeFileSync(this.path(path), data);
    }
    if (writes.length > 0) this.sh('git fsck --no-dangling --no-progress');
    return {
      changed,
      conflicts,
      writes,
      stretch: { before, after: await this.after(), authorOf: () => 'own' },
    };
  }
}

describe.for([
  ['files', ''],
  ['reftable', '--ref-format=reftable'],
])('refs in %s', ([format, flags]) => {
  if (format === 'reftable') beforeEach(needsReftable);
  const [main, head] = ['refs/heads/main', 'HEAD'];

  test.for([
    ['a commit', '', 'commit h', ['index', main]],
    ['an amended commit, packed', 'git pack-refs --all', 'git commit -q --amend -m x; git gc -q', [main]],
    ['a new branch', '', 'git switch -qc a/b; commit f 2', [head, 'index', 'refs/heads/a/b']],
    ['a detached HEAD', '', 'git checkout -q @~', [head, 'index']],
    [
      'packed refs that were deleted, and made',
      'git tag -am 1 v1; git branch a; git pack-refs --all',
      'git tag -d v1; git branch -m a a/b; git tag -am 2 v2; git pack-refs --all',
      ['refs/heads/a', 'refs/heads/a/b', 'refs/tags/v1', 'refs/tags/v2'],
    ],
    ['a symbolic ref', '', `git symbolic-ref refs/heads/alias ${main}`, ['refs/heads/alias']],
    ['a first stash', 'echo 2 >f', 'git stash -q', ['refs/stash']],
    [
      'a dropped stash',
      'for n in 1 2 3; do echo $n >f; git stash -q; done',
      'git stash drop -q 1',
      ['refs/stash'],
    ],
    ['a cleared stash', 'for n in 1 2; do echo $n >f; git stash -q; done', 'git stash clear', ['refs/stash']],
    [
      'flags',
      'touch h',
      'git add -N h; git update-index --assume-unchanged f; git update-index --chmod=+x g',
      ['index'],
    ],
    ['a file that became a directory', '', 'git rm -q f; mkdir f; touch f/a; git add f', ['index']],
    ['a merge that was begun', CLASH, '! git merge -q side', ['MERGE_HEAD', 'index']],
    [
      'a merge that was ended',
      `${CLASH}; ! git merge -q side`,
      'commit f both',
      ['MERGE_HEAD', 'index', main],
    ],
    ['a rebase that was begun', CLASH, '! git rebase -q side', [head, 'index', 'rebase-merge']],
    [
      'a rebase that was given up',
      `${CLASH}; ! git rebase -q side`,
      'git rebase --abort',
      [head, 'index', 'rebase-merge'],
    ],
    ['a cherry-pick', CLASH, '! git cherry-pick side side~', ['CHERRY_PICK_HEAD', 'index', 'sequencer']],
    [
      'a commit in a linked worktree',
      'git worktree add -q wt',
      'cd wt; git switch -q --detach; commit h',
      ['worktrees/wt/HEAD', 'worktrees/wt/index'],
    ],
    [
      'a commit in a submodule',
      'git clone -q . $T; git submodule -q add $T lib/a',
      'cd lib/a; commit h',
      ['lib/a: index', `lib/a: ${main}`],
    ],
  ] as const)('%s is taken back, and made again', async ([, prepare, script, changed]) => {
    const repository = new Repository(flags, prepare);
    const [before, step, after] = [repository.state(), await repository.step(script), repository.state()];
    const undo = await repository.takeBack([step]);
    expect([undo.changed, undo.conflicts, repository.state()]).toEqual([changed, [], before]);
    const redo = await repository.takeBack([undo.stretch]);
    expect([redo.changed, redo.conflicts, repository.state()]).toEqual([changed, [], after]);
  });

  test('looking, packing, fetching and resetting to the same commit change nothing', async () => {
    const repository = new Repository(flags, 'git tag -am 1 v; echo 2 >f; git stash -q; git remote add o .');
    const step =
      await repository.step(`touch f; git status -s; git reset -q; git fetch -q o; git pack-refs --all
      git gc -q; git update-index --index-version 4 --split-index; git hash-object -w --stdin`);
    expect(await repository.takeBack([step])).toMatchObject({ changed: [], conflicts: [], writes: [] });
  });

  test('what others did since to other refs and entries stays', async () => {
    const repository = new Repository(flags);
    const step = await repository.step('commit f 2; git tag own');
    repository.sh('git tag theirs; echo 2 >g; git add g; git gc -q');
    expect((await repository.takeBack([step])).conflicts).toEqual([]);
    expect(repository.sh('git log --format=%s; git tag; git status -s')).toBe('g\nf\ntheirs\n M f\nM  g\n');
  });

  test.for([
    ['a moved branch', 'commit h', 'commit i', [main]],
    ['a changed entry', 'echo 2 >f; git add f', 'echo 3 >f; git add f', ['index entry f']],
    ['an entry in the way', 'git rm -q f', 'mkdir f; touch f/a; git add f', ['index entry f']],
    ['a held index', 'commit h', 'touch .git/index.lock', ['.git/index.lock (git holds this lock)']],
    [
      'a branch that was checked out',
      'git branch a',
      'git switch -q a',
      ['HEAD (its branch would not exist)'],
    ],
    [
      'a merge that was begun',
      'commit h',
      'git switch -qc side; commit i; git switch -q main; git merge -q --no-ff --no-commit side',
      ['MERGE_HEAD'],
    ],
  ] as const)('%s is a conflict, which force overrides', async ([, script, later, conflicts]) => {
    const repository = new Repository(flags);
    const state = () =>
      repository.sh(`git rev-parse ${main}; git for-each-ref refs/heads/a; git ls-files -s f h 'f/*'`);
    const [before, step] = [state(), await repository.step(script)];
    repository.sh(later);
    expect(await repository.takeBack([step])).toMatchObject({ conflicts, writes: [] });
    expect([(await repository.takeBack([step], true)).conflicts, state()]).toEqual([conflicts, before]);
  });

  test.for([
    ['a pruned commit', 'git reset -q --soft @~', PRUNE, `${main} (its commit has been pruned)`],
    [
      'pruned content',
      'git reset -q; git reset -q --hard',
      PRUNE,
      'index entry f (its content has been pruned)',
    ],
    ['a ref in the way', 'git branch -qD a', 'git branch a/b', 'refs/heads/a (another ref is in its way)'],
  ])('%s is a conflict that force leaves alone', async ([, script, later, conflict]) => {
    const repository = new Repository(flags, 'git branch a @~; echo staged >f; git add f');
    const step = await repository.step(script);
    repository.sh(later);
    const state = repository.state();
    expect([(await repository.takeBack([step], true)).conflicts, repository.state()]).toEqual([
      [conflict],
      state,
    ]);
  });

  test("force takes only the step's own entry out of the stash", async () => {
    const repository = new Repository(flags, 'echo 1 >f; git stash -qm first');
    const step = await repository.step('echo 2 >f; git stash -qm own');
    repository.sh('echo 3 >f; git stash -qm theirs');
    expect((await repository.takeBack([step], true)).conflicts).toEqual(['refs/stash']);
    expect(repository.sh('git stash list --format=%s; git stash drop -q; git show stash:f')).toBe(
      'On main: theirs\nOn main: first\n1\n',
    );
    repository.sh('echo 4 >f; git stash -qm later');
    await repository.takeBack([step], true);
    expect(repository.sh('git stash list --format=%s')).toBe('On main: later\nOn main: first\n');
  });

  test("only the step's own files count, and its stretches are joined", async () => {
    const repository = new Repository(flags);
    const steps = [await repository.step('commit h'), await repository.step('git tag theirs', () => 'other')];
    steps.push(await repository.step('commit i; git tag brief'), await repository.step('git tag -d brief'));
    const shared = await repository.step('git tag both', () => 'shared');
    expect(await repository.takeBack([...steps, shared])).toMatchObject({
      conflicts: ['refs/tags/both'],
      writes: [],
    });
    expect(await repository.takeBack(steps)).toMatchObject({ changed: ['index', main], conflicts: [] });
    expect(repository.sh('git log --format=%s; git tag')).toBe('g\nf\nboth\ntheirs\n');
    const first = await repository.step('commit j');
    repository.sh('commit theirs');
    expect((await repository.takeBack([first, await repository.step('commit k')])).conflicts).toEqual([main]);
  });

  test('the reflogs keep every commit that is left, where the repository has them', async () => {
    const repository = new Repository(flags);
    const step = await repository.step(
      `commit h; git branch a $(git commit-tree -m aside @^{tree}); echo 2 >f; git stash -qm kept`,
    );
    await repository.takeBack([step]);
    const subjects = repository.sh(
      `git gc -q --prune=now; git log -s --no-walk=unsorted --format=%s main@{1} HEAD@{1}; git log -g --format=%s`,
    );
    expect(subjects.split('\n')).toEqual(expect.arrayContaining(['aside', 'On main: kept']));
    expect(subjects).toMatch(/^h\ng\n/);
    repository.roots = ['plain/.git'];
    repository.sh(
      `git -c core.logAllRefUpdates=false init -q ${flags} plain; cd plain; git config core.logAllRefUpdates false; commit f`,
    );
    await repository.takeBack([await repository.step('cd plain; commit g')]);
    expect(
      repository.sh(
        'cd plain; git log --format=%s; git reflog exists HEAD || git reflog exists refs/heads/main || echo none',
      ),
    ).toBe('f\nnone\n');
  });

  test('a worktree, a submodule and a repository that the step made', async () => {
    const repository = new Repository(flags, 'git clone -q . $T');
    const before = repository.state();
    const step = await repository.step(
      `git worktree add -q wt; git submodule -q add $T sub; git init -q ${flags} new; cd new; commit f`,
    );
    repository.roots = ['.git', 'wt/.git', 'sub/.git', 'new/.git'];
    expect(await repository.takeBack([step])).toMatchObject({
      changed: [
        'config',
        'index',
        'refs/heads/wt',
        'sub: HEAD',
        'worktrees/wt/HEAD',
        'new: index',
        `new: ${main}`,
      ],
      conflicts: [],
    });
    expect(repository.sh('git -C new status -sb; rm -r new')).toBe('## No commits yet on main\n?? f\n');
    expect(repository.state()).toBe(before);
  });

  test('a repository is followed when its directory is moved', async () => {
    const repository = new Repository(flags, `git init -q ${flags} a; cd a; commit f`);
    const before = await repository.after();
    repository.roots = ['b/.git'];
    const stretch = {
      before,
      after: await repository.moved('a', 'b', 'git -C b tag v'),
      authorOf: () => 'own',
    };
    expect((await repository.takeBack([stretch])).changed).toEqual(['b: refs/tags/v']);
  });

  test('many refs come back with their logs, in SHA-256', NO_TIME_LIMIT, async () => {
    const refs = count('REFS', 100, 5200);
    const repository = new Repository(
      `${flags} --object-format=sha256`,
      `seq -f 'create refs/heads/b%.0f @' ${refs} | git update-ref --stdin; git pack-refs --all`,
    );
    const state = () => repository.sh('git for-each-ref; git ls-files -s');
    const before = state();
    const step = await repository.step(
      `seq -f 'delete refs/heads/b%.0f' 2 ${refs} | git update-ref --stdin; commit h`,
    );
    expect((await repository.takeBack([step])).changed).toHaveLength(refs + 1);
    expect([state(), repository.sh('git gc -q; git log -g --format=%gs b9')]).toEqual([
      before,
      'epochfs: taken back\n\n',
    ]);
  });

  test('random steps are taken back in reverse, and made again', NO_TIME_LIMIT, async () => {
    const [random, rounds] = [new Random(), count('GIT_STEPS', 4, 150)];
    announce(`${rounds} random steps of git with refs in ${format}`);
    const COMMANDS =
      `commit NAME $RANDOM; echo $RANDOM >NAME; git add -A; git rm -qf NAME; git switch -qc NAME; git switch -q NAME
      git branch -D NAME; git branch -m NAME/x; git tag -fam m tNAME; git stash -q; git stash pop; git stash drop 1; git reset --hard @~
      git merge NAME; git merge --abort; git rebase NAME; git rebase --skip; git cherry-pick NAME; git revert -n @; git commit -am m
      git checkout --detach; git pack-refs --all; git gc -q; git status; git update-index --split-index; git bisect start; git bisect reset
      git update-index --index-version 4`.split(/;|\n/);
    const command = () =>
      `{ ${random.pick(COMMANDS).replaceAll('NAME', random.pick(['f', 'g', 'h']))}; } || true`;
    const repository = new Repository(flags, 'git branch f @~; git branch g');
    const [states, steps] = [[repository.state()], [] as unknown[]];
    for (let round = 0; round < rounds; round++) {
      steps.push(await repository.step(Array.from({ length: 4 }, command).join('\n')));
      states.push(repository.state());
    }
    for (const expected of [states.slice(0, -1).reverse(), states.slice(1)]) {
      for (const [n, step] of steps.splice(0).reverse().entries()) {
        const { conflicts, stretch } = await repository.takeBack([step]);
        expect([conflicts, repository.state()], `step ${n}`).toEqual([[], expected[n]]);
        steps.push(stretch);
      }
    }
  });
});

describe('the index', () => {
  test.for([
    ['version 4', 'git update-index --index-version 4', 4],
    ['split', 'git config core.splitIndex true; git update-index --split-index', 2],
    ['sparse', 'git sparse-checkout set --sparse-index in', 3],
  ] as const)('%s', async ([, prepare, version]) => {
    const repository = new Repository(
      '',
      `mkdir in out; commit in/a; commit in/ab; commit out/a; commit out/a 2; ${prepare}`,
    );
    const before = repository.state();
    await repository.takeBack([await repository.step('git reset -q --hard @~; git rm -q in/a; commit in/b')]);
    expect([fs.readFileSync(repository.path('.git/index'))[7], repository.state()]).toEqual([
      version,
      before,
    ]);
  });

  test('a changed file never looks clean', async () => {
    const repository = new Repository(
      '',
      'git config core.trustCtime false; git config core.checkStat minimal',
    );
    const rewrite = (name: string) => `echo x >${name}; touch -d @1000000000 ${name}`;
    const step = await repository.step(
      `touch -d @1000000000 f g; git status -s; ${rewrite('f')}; git rm -q --cached f; git add f`,
    );
    repository.sh(`${rewrite('g')}; touch -d @1000000000 .git/index`);
    await repository.takeBack([step]);
    expect(repository.sh('git status -s')).toBe(' M f\n M g\n');
  });

  test('comes back after the step destroyed it, and is a conflict if others did', async () => {
    const repository = new Repository('');
    const before = repository.state();
    for (const script of ['rm .git/index', 'echo junk >.git/index']) {
      await repository.takeBack([await repository.step(script)]);
      expect(repository.state()).toBe(before);
    }
    const step = await repository.step('git rm -q f');
    repository.sh('echo junk >.git/index');
    expect((await repository.takeBack([step], true)).conflicts).toEqual(['index (it cannot be read)']);
  });

  test('is not read when the step left it alone', async () => {
    const repository = new Repository('');
    const step = await repository.step('echo 1 | git hash-object -w --stdin');
    const reads = [step.before, step.after].map((view) => vi.spyOn(view, 'readAt'));
    expect(takeBackGit([step], step.after, ['.git'], false).changed).toEqual([]);
    const paths = reads.flatMap(({ mock }) => mock.calls.map(([ino]) => step.after.pathOf(ino)));
    expect(paths.filter((path) => path !== '.git/config')).toEqual([]);
  });
});

test("packing someone else's branch does not make it the step's", async () => {
  const repository = new Repository('', 'git pack-refs --all');
  const step = await repository.step('git commit -q --allow-empty -m theirs; git pack-refs --all', (path) =>
    path === '.git/packed-refs' ? 'own' : 'other',
  );
  expect(await repository.takeBack([step])).toMatchObject({ conflicts: ['refs/heads/main'], writes: [] });
});

test('nothing is written through a link', async () => {
  const repository = new Repository('', 'mv .git/refs elsewhere; ln -s ../elsewhere .git/refs');
  const { conflicts, writes } = await repository.takeBack([await repository.step('commit h')], true);
  expect([conflicts, writes]).toEqual([['.git (it cannot be read or rewritten)'], []]);
});
