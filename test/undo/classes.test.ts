import { describe, expect, test } from 'vitest';
import { edit, edited, sharedProject } from './project.js';

const project = sharedProject();

describe('ignored files', () => {
  test('an output that comes back is older than its source, so it is built again', async () => {
    const { ws, sh, turn, a } = project();
    await sh(`make -s; ${edit(25, 'mine')}`);
    await turn(a, `${edit(2, 'agent')}; make -sB`);
    await ws.undo();
    expect(await sh(`${edited('out/f')}; echo; make -s; ${edited('out/f')}`)).toBe('\n25:mine ');
  });

  test('what a server stores after the turn has ended stays', async () => {
    const { ws, sh, as, turn, a } = project();
    await sh('sqlite3 app.db "create table t (x)"');
    await turn(a, `${edit(2, 'agent')}; sqlite3 app.db "insert into t values (1)"; make -s`);
    await as(a, 'sqlite3 app.db "insert into t values (2)"; echo >uploaded.log; echo >out/late; echo >late');
    expect(await ws.undo()).toMatchObject({
      deleted: ['late', 'out', 'out/f', 'out/late'],
      kept: ['app.db'],
    });
    expect(await sh('sqlite3 app.db "select * from t"; ls *.log')).toBe('1\n2\nuploaded.log\n');
  });

  test('force takes back a single file that I have changed since, and a failed run says that it stays', async () => {
    const { box, ws, sh, turn, a, b } = project();
    await turn(a, 'echo example >.env');
    await sh('echo mine >>.env');
    expect(await ws.undo({ force: true })).toMatchObject({ kept: [], conflicts: ['.env'] });
    expect(await sh('cat .env')).toBe('secret\n');
    const job = box.start(
      `epochfs run --session ${b} --rollback-on-failure sh -c 'echo x >.env; echo ready; read x; exit 2'`,
    );
    await job.printed('ready');
    await sh('echo mine >>.env');
    expect((await job.result()).stderr).toMatch(/changed \.env.*epochfs revert/);
  });

  test('a long list of changes folds them', async () => {
    const { sh, turn, a } = project();
    await turn(a, 'mkdir out; touch out/{1..30} z');
    expect(await sh('epochfs undo')).toMatch(/\n- {2}z\n… {2}out\/ \(31 changes\)\n/);
  });

  test('all comes back although something has made the directory again', async () => {
    const { ws, sh, turn, a } = project();
    await sh('make -s');
    await turn(a, 'rm -r out .env');
    await sh('mkdir out; echo >out/cache');
    expect((await ws.undo()).kept).toEqual([]);
    expect(await sh('cat .env; ls out')).toBe('secret\ncache\nf\n');
  });

  test.each(['echo other', 'echo built'])(
    'a directory stays whole if I have rebuilt a part of it (%s)',
    async (build) => {
      const { ws, sh, turn, a } = project();
      await turn(a, `${edit(2, 'agent')}; mkdir out; echo built | tee out/bin out/map`);
      await sh(`${build} >out/bin`);
      expect(await ws.undo({ session: a })).toMatchObject({
        written: ['f'],
        deleted: [],
        kept: ['out'],
        conflicts: [],
      });
      expect(await sh(`${edited()}; ls out`)).toBe('bin\nmap\n');
    },
  );

  test('a directory that I have built again stays, and undo says how to restore it', async () => {
    const { sh, turn, a } = project();
    await sh('make -s; echo old >out/cache');
    await turn(a, 'rm -r out');
    await sh('mkdir out; echo new >out/cache');
    const said = await sh('epochfs undo');
    expect(said).toContain('what it wrote has to stay');
    expect(await sh('ls out')).toBe('cache\n');
    await sh(said.match(/epochfs revert .*/)![0].replace('PATH', 'out'));
    expect(await sh('cat out/cache; ls out')).toBe('old\ncache\nf\n');
  });

  test.each(['rm .env', "mv .env t; sed '6s/.*/agent/' t >.env; rm t"])(
    'what I save in one during the turn outlasts `%s`',
    async (theirs) => {
      const { ws, sh, as, a } = project();
      await sh('seq 30 >.env');
      await ws.beginTurn(a);
      await as(a, edit(2, 'agent', '.env'));
      await sh("mv .env .env~; sed '25s/.*/mine/' .env~ >.env; rm .env~");
      await as(a, theirs);
      await ws.endTurn(a);
      await ws.undo();
      expect(await sh(edited('.env'))).toBe('25:mine ');
    },
  );

  test('a text file merges if it can, and otherwise stays', async () => {
    const { ws, sh, turn, a } = project();
    await sh('seq 30 >.env');
    await turn(a, edit(2, 'one', '.env'));
    await turn(a, edit(10, 'two', '.env'));
    await sh(edit(2, 'mine', '.env'));
    expect((await ws.undo()).merged).toEqual(['.env']);
    expect((await ws.undo({ markers: true })).kept).toEqual(['.env']);
    expect(await sh(edited('.env'))).toBe('2:mine ');
  });

  test('a turn that built the same bytes again does not make the one before look rebuilt', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'make -s');
    await turn(a, 'echo >g; make -sB');
    await ws.undo();
    expect((await ws.undo()).kept).toEqual([]);
    expect(await sh('ls')).toBe('Makefile\na\nf\n');
  });

  test("a fork and its origin merge by lines, and each one's caches are no conflict", async () => {
    const { sh, fork } = project();
    const side = await fork('side');
    const work = (line: number, who: string) =>
      `${edit(line, who)}; mkdir __pycache__; printf '${who}\\0' >__pycache__/m.pyc`;
    await sh(work(25, 'fork'), side.path);
    await sh(work(2, 'origin'));
    expect(await side.merge()).toMatchObject({ merged: ['f'], kept: ['__pycache__'], conflicts: [] });
    expect(await sh(edited())).toBe('2:origin 25:fork ');
  });

  test("a fork's output does not pass as current for the origin's edit", async () => {
    const { sh, fork } = project();
    const side = await fork('side');
    await sh(edit(2, 'origin'));
    await sh('echo >new; make -s', side.path);
    await side.merge();
    expect(await sh(`make -s; ${edited('out/f')}`)).toBe('2:origin ');
  });
});

describe('databases', () => {
  const sql = (file: string, text: string) =>
    `python3 -S -c 'import os, sqlite3; db = sqlite3.connect("${file}", isolation_level=None); db.executescript("pragma journal_mode=wal; ${text}"); os._exit(0)'`;
  const rows = (file: string) => `sqlite3 ${file} 'pragma integrity_check; select count(*) from t'`;

  test.each(['app.db', 'app.sqlite'])(
    '%s does not go back under a log that I have written since',
    async (file) => {
      const { ws, sh, turn, a } = project();
      await sh(`sqlite3 ${file} 'pragma journal_mode=wal; create table t(n)'`);
      await turn(a, `${edit(2, 'agent')}; sqlite3 ${file} 'create table u(n); insert into t values(1)'`);
      await sh(sql(file, 'insert into t values(2)'));
      if (file === 'app.db') expect((await ws.undo()).kept).toEqual([file]);
      else await expect(ws.undo()).rejects.toHaveProperty('code', 'CONFLICT');
      expect(await sh(rows(file))).toBe('ok\n2\n');
    },
  );

  test('a revert of a database takes its log along', async () => {
    const { ws, sh, a } = project();
    await sh(
      `sqlite3 app.db 'pragma journal_mode=wal; create table t(n)'; ck $a; ${sql('app.db', 'insert into t values(1)')}`,
    );
    await ws.revert(a, { paths: ['app.db'] });
    expect(await sh(rows('app.db'))).toBe('ok\n0\n');
  });

  test.each(['app.db', 'app.sqlite'])(
    '%s is not changed under a program that has it locked',
    async (file) => {
      const { box, ws, sh, turn, a } = project();
      await sh(`sqlite3 ${file} 'pragma journal_mode=wal; create table t(n)'`);
      const program = box.start(`exec sqlite3 ${file}`);
      await ws.bind(a, program.pid);
      await ws.beginTurn(a);
      program.send("insert into t values(1); select 'inserted';");
      await program.printed('inserted');
      await turn(a, 'true');
      if (file === 'app.db') expect((await ws.undo()).kept).toEqual([file]);
      else
        await expect(ws.undo()).rejects.toMatchObject({
          code: 'BUSY',
          message: expect.stringContaining(`${program.pid}`),
        });
      expect(await sh(rows(file))).toBe('ok\n1\n');
    },
  );
});

describe('version control', () => {
  const subjects = 'git log --format=%s | tr "\\n" " "';

  test('a turn that only commits is said to, and the next undo goes on', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'echo >g');
    await turn(a, 'git add g; git commit -qm two');
    const said = await sh('epochfs undo');
    expect(said).toContain(`turn 2 of session ${a}: it changed only git`);
    expect(said).toContain(`epochfs undo --git --session ${a} --turn 2`);
    expect(await sh(`ls g; ${subjects}`)).toBe('g\ntwo one ');
    expect((await ws.undo()).deleted).toEqual(['g']);
  });

  test.each([{}, { turn: 2 }])('the offer to take git back too works (%o)', async (which) => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'echo >g');
    await turn(a, 'git add g; git commit -qm two');
    await ws.undo();
    expect(await ws.undo({ git: true, session: a, ...which })).toMatchObject({
      step: { turn: 2 },
      changes: [],
    });
    expect(await sh(`git status --porcelain; ${subjects}`)).toBe('?? g\none ');
  });

  test('with git, refs and the index go back with the files, and redo returns them', async () => {
    const { ws, sh, turn, a } = project();
    await turn(
      a,
      `git checkout -qb work; ${edit(2, 'agent')}; git commit -qam two; git tag v1; echo >g; git add g`,
    );
    const state = `git status --porcelain -b; git tag; git branch; git fsck --no-dangling; ${subjects}`;
    const after = await sh(state);
    await ws.undo({ git: true });
    expect(await sh(state)).toBe('## main\n* main\none ');
    await ws.redo();
    expect(await sh(state)).toBe(after);
  });

  test('a ref that I have moved since is a conflict', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, `${edit(2, 'agent')}; git commit -qam two`);
    await sh('git commit -qm mine --allow-empty');
    await expect(ws.undo({ git: true })).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('main'),
    });
    expect(await sh(`${edited()}; ${subjects}`)).toBe('2:agent mine two one ');
  });

  test("Mercurial's commit stays", async () => {
    const { ws, sh, turn, a } = project();
    const hg = 'hg -q --config ui.username=test';
    await sh(`${hg} init; ${hg} add f; ${hg} commit -m one`);
    await turn(a, `${edit(2, 'agent')}; ${hg} commit -m two`);
    await ws.undo();
    expect(await sh(`${edited()}; hg log -T '{desc} '`)).toBe('two one ');
  });

  test('a worktree that the turn removed comes back working', async () => {
    const { ws, sh, turn, a } = project();
    await sh('git worktree add -q wt; echo >wt/new');
    await turn(a, 'git worktree remove --force wt');
    await ws.undo();
    expect(await sh('git -C wt status --porcelain -b; git worktree list | wc -l')).toBe('## wt\n?? new\n2\n');
  });

  test('a turn that changed only hooks and config is named, and they go back with git', async () => {
    const { ws, sh, turn, a } = project();
    await sh(
      'mkdir .git/hooks; cd .git/hooks; echo true >pre-push; chmod 750 pre-push; ln -s pre-push post-merge',
    );
    await turn(a, 'echo >good');
    await turn(a, 'git config user.email bot; rm .git/hooks/*; echo false >.git/hooks/pre-commit');
    const git = ['config', 'hooks/post-merge', 'hooks/pre-commit', 'hooks/pre-push'];
    expect(await ws.undo()).toMatchObject({ step: { turn: 2 }, changes: [], git });
    await ws.undo({ git: true });
    expect(await sh('ls good; ! grep bot .git/config; cd .git/hooks; stat -c "%a %N" *')).toBe(
      "good\n777 'post-merge' -> 'pre-push'\n750 'pre-push'\n",
    );
  });

  test('git goes back in a repository that the turn has moved, and a worktree that it made goes', async () => {
    const { ws, sh, turn, a } = project();
    await sh('mkdir lib; cd lib; git init -q; git commit -qm one --allow-empty');
    await turn(a, 'git worktree add -q wt; git -C lib commit -qm two --allow-empty; mv lib moved');
    await ws.undo({ git: true });
    expect(await sh(`ls; git worktree list | wc -l; cd lib; ${subjects}`)).toBe(
      'Makefile\na\nf\nlib\n1\none ',
    );
  });

  test.each(['rm -rf .git', 'mv .git backup', 'rm -rf .git; git init -q; git add f; git commit -qm fresh'])(
    'the repository comes back after `%s`',
    async (script) => {
      const { ws, sh, turn, a } = project();
      await turn(a, script);
      await ws.undo();
      expect(await sh(`git fsck; git status --porcelain; ${subjects}`)).toBe('one ');
    },
  );

  test('a repository that the turn made anew stays once I have committed in it', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'rm -rf .git; git init -q; echo >g');
    await sh('git commit -qm mine --allow-empty');
    expect(await ws.undo()).toMatchObject({ deleted: ['g'], kept: ['.git'] });
    expect(await sh(subjects)).toBe('mine ');
  });

  const hinted = (said: string, command: string) => new RegExp(`epochfs ${command} [^\`\\n]+`).exec(said)![0];

  test('a branch whose commit the turn pruned is said to stay, and the rollback that is offered brings it back', async () => {
    const { ws, sh, turn, a } = project();
    const prune = 'git reflog expire --expire=now --all; git gc -q --prune=now';
    await turn(a, `${edit(2, 'agent')}; git commit -qa --amend -m amended; git tag v1; ${prune}`);
    const stuckInGit = [
      'index entry f (its content has been pruned)',
      'refs/heads/main (its commit has been pruned)',
    ];
    await expect(ws.undo({ git: true })).rejects.toMatchObject({
      message: `conflict, so nothing was changed: in git, ${stuckInGit.join(', ')} cannot go back`,
      hint: expect.stringMatching(/^--force takes back only the rest; `epochfs rollback before-turn-1/),
    });
    expect(await ws.undo({ git: true, preview: true })).toMatchObject({
      conflicts: stuckInGit,
      stuckInGit,
      git: ['refs/tags/v1'],
    });
    const said = await sh('epochfs undo --git --force');
    expect(said).toContain(`cannot go back, and stay as they are:\n  ${stuckInGit.join('\n  ')}\n`);
    expect(said).toContain('In git, it took back refs/tags/v1.');
    expect(said).not.toMatch(/conflicts/i);
    expect(await sh(`${edited()}; git tag; ${subjects}`)).toBe('amended ');
    await sh(hinted(said, 'rollback'));
    expect(await sh(`git fsck; git status -s; ${subjects}`)).toBe('one ');
  });

  test('for a replaced repository that I have used, undo names the cause and offers only the rollback', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'rm -rf .git; git init -q --template=; git add -A; git commit -qm fresh');
    await sh('git commit -qm mine --allow-empty');
    await expect(ws.undo({ git: true })).rejects.toMatchObject({
      message: expect.stringContaining(
        'changed: in git, refs/heads/main (its commit went when the repository was replaced)',
      ),
    });
    const [said, forced] = [await sh('epochfs undo'), await sh('epochfs undo --git --force')];
    expect(said.match(/epochfs \w+/g)).toEqual(['epochfs rollback']);
    expect(forced).toContain('what it did to git has to stay');
    expect(forced).not.toMatch(/Undid|took back|has gone/);
    expect(await sh(subjects)).toBe('mine fresh ');
    await sh(hinted(said, 'rollback'));
    expect(await sh(subjects)).toBe('one ');
  });

  test('the offer to take git back too has the force that a later commit makes it need', async () => {
    const { sh, turn, a } = project();
    await turn(a, `${edit(2, 'agent')}; git commit -qam two`);
    await sh('git commit -qm mine --allow-empty');
    const said = await sh('epochfs undo');
    expect(said).toContain("over someone else's changes to refs/heads/main:");
    await sh(hinted(said, 'undo'));
    expect(await sh(subjects)).toBe('one ');
  });

  const modes = 'find .git -printf "%m %p\\n" | sort -k2';

  test.each(['.', '.git'])(
    'the modes in .git go back with git after a chmod of %s, and redo returns them',
    async (top) => {
      const { ws, sh, turn, a } = project();
      const before = await sh(modes);
      await turn(a, `chmod -R 777 ${top}`);
      const after = await sh(modes);
      expect((await ws.undo()).git).toEqual(['config', 'the modes in .git']);
      expect(await sh(modes)).toBe(after);
      expect((await ws.undo({ git: true })).git).toEqual(['config', 'the modes in .git']);
      expect(await sh(modes)).toBe(before);
      await ws.redo();
      expect(await sh(modes)).toBe(after);
    },
  );

  test('a ref that goes back with the modes is not left open to all, and a mode that I have set since stays', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, `chmod -R 777 .git; ${edit(2, 'agent')}; git commit -qam two`);
    await sh('chmod 700 .git/objects');
    await ws.undo({ git: true });
    expect(
      await sh(`find .git -perm -002; stat -c %a .git/objects; git fsck --no-dangling; ${subjects}`),
    ).toBe('700\none ');
  });

  test('redo after a rollback keeps a commit made since, and otherwise brings the old ones back', async () => {
    const { ws, sh, a } = project();
    await sh(`ck $a; ${edit(2, 'two')}; git commit -qam two`);
    await ws.rollback(a);
    await sh(`${edit(25, 'mine')}; git status >/dev/null`);
    await ws.redo();
    expect(await sh(`${edited()}; git fsck; ${subjects}`)).toBe('2:two 25:mine two one ');
    await ws.rollback(a);
    await sh(`${edit(15, 'since')}; git commit -qam since`);
    expect((await ws.redo()).kept).toEqual(['.git']);
    expect(await sh(`${edited()}; git fsck; ${subjects}`)).toBe('2:two 15:since 25:mine since one ');
  });
});
