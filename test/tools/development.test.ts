import { afterAll, beforeAll, expect, test } from 'vitest';
import { isLong, projectRoot, Sandbox, type TreeDetail } from '../support/index.js';

// The tests share one mount, so that the last of them wipes and restores what real tools have made.
let box: Sandbox;

beforeAll(async () => {
  box = new Sandbox();
  box.env.PROJECT = projectRoot;
  await box.mount();
});
afterAll(() => box.dispose());

test('git clones, commits, collects and checks', async () => {
  await box.sh(`
    git init -q "$T/origin"; cd "$T/origin"; ${isLong ? 'cp -r "$PROJECT"/{src,test} .' : 'cp -rT "$PROJECT/src/cli" src; cp -rT "$PROJECT/test/support" test'}
    ln -s src link
    git add .; git commit -qm first`);
  await box.sh('git clone -q --no-local "$T/origin" clone');
  expect(await box.tree(`${box.dir}/clone/src`)).toEqual(await box.tree(`${box.tmp}/origin/src`));

  const seen = await box.sh(`
    cd clone
    git checkout -qb topic; git mv test checks; echo new >file; git add .; git commit -qm second
    git checkout -q main; echo other >other; git add .; git commit -qm third; git rebase -q main topic
    git gc -q --prune=now; git fsck --full --strict --no-dangling
    git status --porcelain; git log --format=%s; git count-objects | cut -d, -f1`);
  expect(seen).toBe('second\nthird\nfirst\n0 objects\n');
});

/** Cuts the copy of this project down to one package and one folder of sources, which are not type-checked. */
const SHRINK = `
  const fs = require('node:fs');
  const edit = (path, change) => fs.writeFileSync(path, JSON.stringify(change(JSON.parse(fs.readFileSync(path)))));
  const own = ({ name, version, type, devDependencies: { typescript } }) => ({ name, version, type, devDependencies: { typescript } });
  edit('package.json', own);
  edit('package-lock.json', (lock) => ({ ...lock, packages: { '': own(lock.packages['']), 'node_modules/typescript': lock.packages['node_modules/typescript'] } }));
  const quick = { noCheck: true, noResolve: true, declaration: false, types: [] };
  edit('tsconfig.json', ({ compilerOptions }) => ({ compilerOptions: { ...compilerOptions, ...quick }, include: ['src/cli'] }));`;

test('npm ci and tsc build this project, with the same output as outside', { timeout: 300_000 }, async () => {
  const build = `
    mkdir project; cd project; cp -r "$PROJECT"/{package.json,package-lock.json,.npmrc,tsconfig.json,src} .
    ${isLong ? '' : 'node -e "$SHRINK"'}
    npm ci --prefer-offline --ignore-scripts --no-audit --no-fund
    node_modules/.bin/tsc`;
  // npm needs the caller's own settings and cache.
  await box.sh(build, { env: { ...process.env, EPOCHFS_HOME: box.home, SHRINK }, timeout: 280_000 });
  const scripts = 'find . -name "*.js" | sort | xargs sha1sum';
  const built = await box.sh(`cd project/dist; ${scripts}`);
  expect(built).toContain('./cli/main.js');
  expect(await box.sh(`cd "$PROJECT/dist"; sha1sum --quiet -c <<<'${built.trim()}'`)).toBe('');
});

test('make compiles a C program with a shared library, and rebuilds only what changed', async () => {
  const seen = await box.sh(`
    mkdir c; cd c
    echo 'int answer(void) { return 41; }' >answer.c
    printf '#include <stdio.h>\\nint answer(void);\\nint main(void) { printf("%%d\\\\n", answer()); }\\n' >main.c
    printf '%s\\n' 'main: main.o libanswer.so; cc -o $@ main.o -L. -lanswer -Wl,-rpath,.' \\
      'libanswer.so: answer.c; cc -shared -fPIC -o $@ $<' >Makefile
    make -s; ./main; make -q && echo current
    sed -i s/41/42/ answer.c; make | grep -c '^cc'; ./main`);
  expect(seen).toBe('41\ncurrent\n2\n42\n');
});

test('SQLite in WAL mode serves three writers at once', async () => {
  const seen = await box.sh(`
    sqlite3 db 'pragma journal_mode = wal; create table t(writer, v)'
    for writer in 1 2 3; do
      for n in {1..100}; do echo "insert into t values ($writer, randomblob(2000));"; done |
        sqlite3 -bail -cmd '.timeout 30000' db &
    done
    wait
    sqlite3 db 'delete from t where writer = 2; vacuum; pragma integrity_check; select count(*) from t'`);
  expect(seen).toBe('wal\nok\n200\n');
});

test('the tree is identical after a wipe and a rollback, after an unmount, and after a new mount', async () => {
  const details: TreeDetail[] = ['mtime', 'links'];
  await box.sh('echo SECRET=1 >.env; ck whole');
  const whole = await box.tree(box.dir, details);

  expect(await box.sh('find . -mindepth 1 -delete; ls -A')).toBe('');
  await box.sh('rb whole');
  expect(await box.tree(box.dir, details)).toEqual(whole);

  // Git's index has each file's inode and ctime, which are brought up to date so that git finds it clean.
  const files = (tree: object) => Object.entries(tree).filter(([path]) => !path.endsWith('.git/index'));
  const staged = await box.sh('git -C clone ls-files --stage');
  await box.unmount();
  expect(files(await box.tree(box.dir, details))).toEqual(files(whole));
  expect(await box.sh('git -C clone ls-files --stage')).toBe(staged);

  await box.mount();
  expect(await box.tree(box.dir, details)).toEqual(whole);
  expect((await box.json('diff', 'whole')).changes).toEqual([]);
});
