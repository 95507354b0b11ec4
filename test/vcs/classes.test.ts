import fs from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { Classifier } from '../../dist/history/classes.js';
import {
  announce,
  count,
  mounted,
  NO_TIME_LIMIT,
  openWorkspace,
  pathsOf,
  Random,
  scratch,
} from '../support/index.js';
import { Project } from './support.js';

/** A path that ends in a slash is a directory's. */
function classOf(classifier: Classifier, path: string): string {
  const { kind, root, record, isLock } = classifier.classify(path.replace(/\/$/, ''), path.endsWith('/'));
  return [kind, root, record, isLock && 'lock'].filter(Boolean).join(' ');
}

async function expectClasses(project: Project, script: string, expected: Record<string, string>) {
  const classifier = new Classifier([await project.after(script)], project.dir);
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, classOf(classifier, path)]))).toEqual(
    expected,
  );
}

/** Which of the paths git ignores, and which the classifier does. */
async function ignoredAmong(project: Project, paths: string[]): Promise<[git: string[], own: string[]]> {
  const classifier = new Classifier([await project.after()], project.dir);
  const isDirectory = (path: string) =>
    fs.statSync(project.path(path), { throwIfNoEntry: false })?.isDirectory();
  const output = project.sh(
    'git check-ignore -z --stdin || test $? = 1',
    paths.map((path) => `${path}\0`).join(''),
  );
  const own = paths.filter(
    (path) => classifier.classify(path, isDirectory(path) ?? false).kind === 'ignored',
  );
  return [output.split('\0').slice(0, -1), own];
}

describe('random rules', () => {
  const NAMES = [
    'a',
    'b',
    'ab',
    'A',
    'aB',
    'a.o',
    'b ',
    '\xc3\xa9',
    '\xff',
    '-',
    ']',
    '!a',
    '#a',
    'a1',
    '\t',
  ];
  const ODD_NAMES = ['*', '?', '[a]', '\\', 'a\\'];
  const WILD =
    String.raw`* * * ** ** ? ?? a* *b *.o a*b *a* [ab] [!a] [^a]* [a-c] [A-C]* [c-a] []] [a-] [--a] [\]a] [a
    [[:alpha:]] [[:upper:]]* *[[:digit:]] [[:space:]] [[:punct:]] [[:x:]] [[:a] [[:]] [a/b] \a \A \* \? \\ \[a] \!a \#a
    *** ?**b [[:lower:]-b] [a-\c]`.split(/\s+/);

  function line(random: Random): string {
    const part = () =>
      random.pick(random.oneIn(2) ? WILD : NAMES) + (random.oneIn(8) ? random.pick(NAMES) : '');
    const parts = Array.from({ length: random.pick([1, 1, 1, 2, 2, 3]) }, part);
    const start = random.pick(['', '', '', '!', '!', '/', '!/', ' ']);
    return (
      start +
      parts.join(random.oneIn(12) ? '\\/' : '/') +
      random.pick(['', '', '', '', '/', '  ', '\\ ', '\\', '/ '])
    );
  }

  function writeRules(random: Random, path: string | Buffer): void {
    const lines = Array.from({ length: 1 + random.below(6) }, () => line(random));
    const text =
      random.pick(['', '', '\xef\xbb\xbf']) + lines.join(random.pick(['\n', '\n', '\r\n', '\n\n']));
    fs.writeFileSync(path, text + random.pick(['', '\n', '\r\n']), 'latin1');
  }

  /** Git reads the paths that it is asked about as patterns, when it looks for them in the index. */
  function makeTree(
    random: Random,
    project: Project,
    path: string,
    depth: number,
    isTracked: boolean,
  ): string[] {
    fs.mkdirSync(project.path(path));
    if (depth === 0 || random.oneIn(3)) writeRules(random, project.path(`${path}/.gitignore`));
    const names = Array.from({ length: 6 - depth }, () =>
      random.pick(isTracked ? NAMES : [...NAMES, ...ODD_NAMES]),
    );
    return [...new Set(names)].flatMap((name) => {
      const child = `${path}/${name}`;
      if (depth < 3 && random.oneIn(2))
        return [child, ...makeTree(random, project, child, depth + 1, isTracked)];
      fs.writeFileSync(project.path(child), '');
      return child;
    });
  }

  test('ignore what `git check-ignore` says', NO_TIME_LIMIT, async () => {
    const [random, rounds] = [new Random(), count('IGNORE_ROUNDS', 4, 400)];
    announce(`${rounds} rounds of random ignore rules`);
    const project = new Project();
    let [ignored, all] = [0, 0];
    for (let round = 0; round < rounds; round++) {
      project.sh(`find . -mindepth 1 -delete; git init -q; git config core.excludesFile $T/excludes
        git config core.ignoreCase ${round % 4 >= 2}`);
      for (const path of [`${project.env.T}/excludes`, project.path('.git/info/exclude')])
        writeRules(random, path);
      const isTracked = round % 2 === 1;
      const paths = Array.from({ length: 10 }, (_, n) =>
        makeTree(random, project, `top${n}`, 0, isTracked),
      ).flat();
      const tracked = paths.filter(
        (path) => isTracked && random.oneIn(8) && fs.statSync(project.path(path)).isFile(),
      );
      project.sh(
        'git -c core.ignoreCase=false update-index --add -z --stdin',
        tracked.map((path) => `${path}\0`).join(''),
      );
      const [git, own] = await ignoredAmong(project, paths);
      expect(own, `round ${round}`).toEqual(git);
      [ignored, all] = [ignored + git.length, all + paths.length];
    }
    expect(Math.min(ignored, all - ignored)).toBeGreaterThan(rounds);
  });
});

test('an ignored path names the topmost ignored directory that holds nothing tracked', () =>
  expectClasses(
    new Project(),
    `git init -q; printf '%s\n' out .env '*.log' >.gitignore; mkdir -p out/deep src/out; echo '!keep.log' >src/.gitignore
    touch out/kept; git add -f out/kept; ln -s ../src/.gitignore out/.gitignore`,
    {
      '.env': 'ignored .env',
      'src/out/a/b': 'ignored src/out',
      'src/out/': 'ignored src/out',
      'src/keep.log': 'source',
      'src/out/keep.log': 'ignored src/out',
      'out/': 'source',
      'out/kept': 'source',
      'out/other': 'ignored out/other',
      'out/deep/f': 'ignored out/deep',
      '/': 'source',
    },
  ));

test('rules count without a repository, but not through a link', () =>
  expectClasses(new Project(), 'echo a >.gitignore; echo b >rules; mkdir d; ln -s ../rules d/.gitignore', {
    'd/a': 'ignored d/a',
    'd/b': 'source',
  }));

test('rules come from the first view that has their file, and what any view tracks is source', async () => {
  const project = new Project();
  const before = await project.after(`git init -q; mkdir d; echo a >.gitignore; echo 'c*' >d/.gitignore
    touch d/c1; git add -f d/c1`);
  const after = await project.after('echo b >.gitignore; rm d/.gitignore; git rm -q --cached d/c1');
  const classifier = new Classifier([after, before], project.dir);
  const kinds = ['a', 'b', 'd/c1', 'd/c2'].map((path) => classifier.classify(path, false).kind);
  expect(kinds).toEqual(['source', 'ignored', 'source', 'ignored']);
});

describe('global excludes', () => {
  const setting = String.raw`printf '[core]\nexcludesFile = ~/rules\n'`;
  const conditional = (condition: string) =>
    `${setting} >~/more; git config --global 'includeIf.${condition}.path' more`;

  test.each([
    ['the default file', true, 'mkdir -p ~/.config/git; cp ~/rules ~/.config/git/ignore'],
    [
      'an empty setting',
      false,
      `mkdir -p ~/.config/git; cp ~/rules ~/.config/git/ignore; git config core.excludesFile ''`,
    ],
    ["the user's config", true, `${setting} >~/.gitconfig`],
    ["the user's other config", true, `mkdir -p ~/.config/git; ${setting} >~/.config/git/config`],
    ["the system's config", true, `${setting} >>$GIT_CONFIG_SYSTEM`],
    [
      "the repository's over the user's",
      false,
      `${setting} >~/.gitconfig; git config core.excludesFile none`,
    ],
    [
      "a worktree's config",
      true,
      `git config extensions.worktreeConfig true; ${setting} >.git/config.worktree`,
    ],
    ["a worktree's config that is off", false, `${setting} >.git/config.worktree`],
    ['a path in the workspace', true, 'cp ~/rules .; git config core.excludesFile rules'],
    ['a link into the workspace', true, `mv ~/rules .; ln -s ../w/rules ~/rules; ${setting} >~/.gitconfig`],
    ['a link out of it', true, 'ln -s ~/rules .git/info/exclude'],
    ['a loop of links', false, 'ln -s exclude .git/info/exclude'],
    ['an include', true, `mkdir ~/d; ${setting} >~/d/more; git config --global include.path d/more`],
    ['a matching directory', true, conditional('gitdir:w/')],
    ['a directory in other case', true, conditional('gitdir/i:W/.GIT')],
    ['another directory', false, conditional('gitdir:~/')],
    ['a matching branch', true, conditional('onbranch:m*')],
    ['another branch', false, conditional('onbranch:main/')],
    [
      'a matching remote',
      true,
      `git remote add o /some/where; ${conditional('hasconfig:remote.*.url:/some/**')}`,
    ],
    [
      'another remote',
      false,
      `git remote add o /else/where; ${conditional('hasconfig:remote.*.url:/some/**')}`,
    ],
    [
      'a config as people write it',
      true,
      String.raw`mv ~/rules ~/'my #  rules'
      printf '\xef\xbb\xbf; note\r\n[CORE] bare\t= false\r\n ExcludesFILE = ~/my" #"  ru\\\r\nles  # note\r\n' >~/.gitconfig`,
    ],
  ])('%s', async (_, applies, script) => {
    const project = new Project();
    project.sh(`git init -q; echo secret >~/rules; ${script}`);
    const expected = applies ? ['secret'] : [];
    expect(await ignoredAmong(project, ['secret', 'plain'])).toEqual([expected, expected]);
  });

  test('the server looks where the environment of `mount` says', async () => {
    const box = scratch();
    await box.sh(`mkdir -p $T/git; echo one >$T/git/ignore; XDG_CONFIG_HOME=$T epochfs mount $W`);
    const ws = await openWorkspace(box);
    await box.sh('cd $W; ck a; mkdir one; touch one/f');
    expect((await ws.diffStat('a')).folded).toEqual([{ path: 'one', changes: 2 }]);
  });
});

describe('tracked files are source', () => {
  const long = `out/${`${'n'.repeat(200)}/`.repeat(21)}f`;

  test.each([
    ['version 2', '', ''],
    ['version 3', '', 'touch out/later; git add -fN out/later'],
    ['version 4', '', 'git update-index --index-version 4'],
    ['SHA-256', '--object-format=sha256', ''],
    ['no checksum', '', 'truncate -s -20 .git/index; truncate -s +20 .git/index'],
    [
      'a split index',
      '',
      `git config splitIndex.maxPercentChange 100; git update-index --split-index; touch out/later; echo 2 >out/d/7
      git add -f out/later out/d/7; git rm -q --cached out/d/1?? out/top`,
    ],
    ['a sparse index', '', 'git commit -qm 1; git sparse-checkout set --sparse-index other'],
    [
      'a sparse index over deltas',
      '',
      `git commit -qm 1; git rm -q out/d/5; git commit -qm 2; git branch later; git reset -q --hard @~; git gc -q
      git sparse-checkout set --sparse-index other`,
    ],
  ])('%s', async (name, flags, script) => {
    const project = new Project();
    const addLong = `git update-index --add --cacheinfo 100644,$(git hash-object -w out/top),${long}`;
    project.sh(
      `git init -q ${flags}; echo out >.gitignore; mkdir -p out/d; touch out/top out/d/{1..300}; git add -f .
      ${name.includes('sparse') ? '' : addLong}; ${script}`.replace(/^\s*;/m, ''),
    );
    const classifier = new Classifier([await project.after()], project.dir);
    const tracked = new Set(project.sh('git ls-files').split('\n'));
    const paths = [
      'out/top',
      'out/later',
      'out/d.x',
      long,
      ...Array.from({ length: 302 }, (_, n) => `out/d/${n}`),
    ];
    const source = paths.filter((path) => classifier.classify(path, false).kind === 'source');
    expect(source).toEqual(paths.filter((path) => tracked.has(path)));
    expect(source.length).toBeGreaterThan(200);
    expect(['out/', 'out/d/', 'out/e/'].map((path) => classOf(classifier, path))).toEqual([
      'source',
      'source',
      'ignored out/e',
    ]);
  });

  test('the index is read only for an ignored path, and once for each version', async () => {
    const project = new Project();
    const view = await project.after('git init -q; echo out >.gitignore; touch f out; git add -f .');
    const readAt = vi.spyOn(view, 'readAt');
    const readsFor = (path: string) => {
      readAt.mockClear();
      new Classifier([view], project.dir).classify(path, false);
      return readAt.mock.calls.filter(([ino]) => ino === view.resolve('.git/index')).length;
    };
    expect(['f', 'out', 'out'].map(readsFor)).toEqual([0, 1, 0]);
  });

  test('a damaged index never fails', async () => {
    const [project, random] = [new Project(), new Random()];
    project.sh(`git init -q; echo 'f*' >.gitignore; touch f{1..9}; git add -f .; cp .git/index $T/0
      git update-index --index-version 4; cp .git/index $T/1; git update-index --split-index; cp .git/index $T/2`);
    for (let round = 0; round < count('INDEX_DAMAGES', 30, 3000); round++) {
      const data = fs.readFileSync(`${project.env.T}/${round % 3}`);
      for (let n = 0; n < 4; n++) data[random.below(data.length)] = random.pick([0, 255, random.below(256)]);
      fs.writeFileSync(
        project.path('.git/index'),
        data.subarray(0, random.oneIn(4) ? random.below(data.length) : undefined),
      );
      expect(classOf(new Classifier([await project.after()], project.dir), 'fx')).toBe('ignored fx');
    }
  });
});

describe('repositories', () => {
  const commit = 'touch f; git add f; git commit -qm 1';

  test('one inside another has its own rules, even where it is ignored', () =>
    expectClasses(
      new Project(),
      `git init -q; printf '%s\n' '*.o' trees >.gitignore; echo shared >.git/info/exclude; ${commit}
      git worktree add -q trees/wt; git init -q inner; echo own >inner/.git/info/exclude
      cd trees/wt; touch shared; git add -f shared`,
      {
        'inner/a.o': 'source',
        'inner/own': 'ignored inner/own',
        'inner/.git/index': 'vcs inner/.git',
        own: 'source',
        shared: 'ignored shared',
        'trees/other': 'ignored trees',
        'trees/wt/': 'source',
        'trees/wt/new': 'source',
        'trees/wt/shared': 'source',
        'trees/wt/d/shared': 'ignored trees/wt/d/shared',
        'trees/wt/.git': 'vcs trees/wt/.git',
      },
    ));

  test('a git directory outside the workspace is read from the host', () =>
    expectClasses(
      new Project(),
      `cd $T; git init -q; echo 'x*' >.git/info/exclude; ${commit}; git worktree add -q $W; cd $W; touch x1; git add -f x1`,
      { '.git': 'vcs .git', x1: 'source', x2: 'ignored x2' },
    ));

  test('a git directory of another name is one too', () =>
    expectClasses(new Project(), 'git init -q --separate-git-dir=.store', {
      '.store/': 'vcs .store',
      '.store/index.lock': 'vcs .store lock',
    }));

  test('records and locks are told apart', () =>
    expectClasses(
      new Project(),
      `(cd $T; git init -q; ${commit}); git init -q; ${commit}; git worktree add -q wt; git submodule -q add $T libs/a
      git -C libs/a worktree add -q $W/wt2`,
      {
        '.git/': 'vcs .git',
        '.git/index.lock': 'vcs .git lock',
        '.git/refs/heads/a/b.lock': 'vcs .git lock',
        '.git/reftable/tables.list.lock': 'vcs .git lock',
        '.git/hooks/yarn.lock': 'vcs .git',
        '.git/worktrees/': 'vcs .git',
        '.git/worktrees/wt/': 'vcs .git .git/worktrees/wt',
        '.git/worktrees/wt/locked': 'vcs .git .git/worktrees/wt',
        '.git/worktrees/wt/HEAD.lock': 'vcs .git .git/worktrees/wt lock',
        '.git/modules/libs/': 'vcs .git',
        '.git/modules/libs/a/index.lock': 'vcs .git .git/modules/libs/a lock',
        '.git/modules/libs/a/worktrees/wt2/HEAD': 'vcs .git .git/modules/libs/a/worktrees/wt2',
        'yarn.lock': 'source',
      },
    ));

  test('other systems are known by their directories, unless git tracks those', () =>
    expectClasses(
      new Project(),
      'git init -q; mkdir -p sample/.hg a/CVS b/CVS; touch sample/.hg/wlock a/CVS/Entries; git add sample',
      {
        '.hg/store/lock': 'vcs .hg lock',
        '.hg/store/data/lock': 'vcs .hg',
        'd/.sl/wlock': 'vcs d/.sl lock',
        '.svn/wc.db': 'vcs .svn',
        '.jj/working_copy/working_copy.lock': 'vcs .jj lock',
        '.bzr/branch/lock/': 'vcs .bzr',
        '.bzr/branch/lock/held/': 'vcs .bzr lock',
        '_darcs/lock': 'vcs _darcs lock',
        '.pijul/config': 'vcs .pijul',
        '.fslckout': 'vcs .fslckout',
        '_FOSSIL_-journal': 'vcs _FOSSIL_-journal',
        'a/CVS/Root': 'vcs a/CVS',
        'b/CVS/f': 'source',
        '.hg': 'source',
        '.hgignore': 'source',
        'sample/.hg/wlock': 'source',
      },
    ));
});

test('hostile rules and settings end, and the mount goes on answering', async () => {
  const box = await mounted(String.raw`git init -q; mkfifo $T/pipe; git config core.excludesFile $T/pipe
    for n in 1 2 3 4 5 6 7 8 9; do printf '[include]\npath = config\n' >>.git/config; done
    python3 -c 'print("*a" * 100 + "*b*\n" + "**/" * 5000 + "b*\n" + "[" + "[:" * 100000 + "\n" + ("*" + "a" * 120 + "b*\n") * 9000)' >.gitignore
    echo out >>.gitignore`);
  const ws = await openWorkspace(box);
  await box.sh(
    `ck a; name=${'a'.repeat(250)}; mkdir -p out $name/$name/$name; touch $name/$name/$name/$name out/f`,
  );
  const { files, folded } = await ws.diffStat('a');
  expect([files.length, folded]).toEqual([4, [{ path: 'out', changes: 2 }]]);
});

test('the server reads what leads back into its mounts from the store', async () => {
  const box = await mounted(
    `git init -q; echo one >rules; ln -s $W $T/link; git config core.excludesFile $T/link/rules`,
  );
  const ws = await openWorkspace(box);
  const fork = await ws.fork(`${box.tmp}/fork`);
  await box.sh(`git config core.excludesFile $T/fork/../w/rules`);
  for (const workspace of [ws, fork]) {
    await box.sh('ck b; mkdir one; touch one/f f', { cwd: workspace.path });
    const { files, folded } = await workspace.diffStat('b');
    expect([pathsOf(files), pathsOf(folded)]).toEqual([['f'], ['one']]);
  }
  await fork.close();
});
