/** Work in a fork does not change the origin. */
import { expect, test } from 'vitest';
import { longTest, mounted, REPOSITORY, scratch } from '../support/index.js';
import { needsReftable, SAME_GIT } from '../vcs/support.js';
import { asEachUser, FAILS, linesOf, VIRTUALENV, WHEEL } from './support.js';

asEachUser((open) => {
  test('symbolic links that lead to the origin lead to the fork, and merge as the origin has them', async () => {
    const box = await open();
    await box.sh(`mkdir d; echo 1 >d/f; ln -s $W $T/alias; ln -s $W/d/f absolute; ln -s $T/alias/d aliased
      ln -s ../../w/d/f d/around; ln -s $W/../w/d/f winding; ln -s $W-other/f other; ln -s d/f relative`);
    await box.mount();
    const before = await box.tree();
    expect(
      await linesOf(
        box,
        `n=0; epochfs fork ../one >/dev/null; epochfs fork -w ../one $T/two >/dev/null; cd ../one
        for link in absolute aliased/f d/around winding .epochfs/checkpoints/*/absolute; do echo $((++n)) >>$link; done
        echo $(<d/f); readlink other relative; [ $(stat -c %s absolute) = $(readlink -n absolute | wc -c) ]
        ln -s $PWD/d made; [ $(readlink made) = $PWD/d ]; echo 2 >$T/two/absolute; cat $T/two/d/f
        epochfs diff latest`,
      ),
    ).toEqual(['1 1 2 3 4 5', '$W-other/f', 'd/f', '2', 'M  d/f', '+  made (symlink)', '', '2 changes']);
    expect(await box.tree()).toEqual(before);
    expect(await linesOf(box, 'epochfs merge ../one >/dev/null; readlink absolute made')).toEqual([
      '$W/d/f',
      '$W/d',
    ]);
  });

  test('Python environments work on the fork, whatever its path, and what is installed there merges', async () => {
    const box = await open();
    await box.sh(`${WHEEL}; wheel alpha; echo .venv >.gitignore; ${REPOSITORY}; mkdir -p src deep/er; echo >src/own.py
      ${VIRTUALENV} .venv; /usr/bin/python3 -m venv --without-pip deep/er/env
      for env in .venv deep/er/env; do echo $W/src >$(echo $env/lib/*/site-packages)/own.pth; done`);
    await box.mount();
    const before = await box.tree();
    expect(
      await linesOf(
        box,
        `${WHEEL}; fork="$T/it's a fork"; epochfs fork "$fork" >/dev/null; cd "$fork"; epochfs diff latest
        . .venv/bin/activate; pip install $T/alpha-*.whl; dirname "$(realpath "$(alpha)")" | sed 's,/lib/.*,,'
        own() { realpath "$(python -c 'import own; print(own.__file__)')"; }; own; . deep/er/env/bin/activate; own`,
      ),
    ).toEqual([
      'No differences found.',
      "$T/it's a fork/.venv",
      ...Array(2).fill("$T/it's a fork/src/own.py"),
    ]);
    expect(await box.tree()).toEqual(before);
    expect(
      await linesOf(
        box,
        `epochfs merge $T/it* >/dev/null; epochfs unmount $T/it* --discard >/dev/null; ls $EPOCHFS_HOME/links
        .venv/bin/alpha | sed 's,/lib/.*,,'; head -qn1 .venv/bin/{pip,alpha}`,
      ),
    ).toEqual(['$W/.venv', '#!$W/.venv/bin/python', '#!$W/.venv/bin/python']);
  });

  test('a fork of a linked worktree, and the worktrees inside it, have their own HEAD, index and branches', async () => {
    const box = await open();
    await box.sh(
      `rmdir $W; git init -q $T/main; cd $T/main; ${REPOSITORY}; git worktree add -q $W -b work; cd $W
      echo '/inner/' >.gitignore; git worktree add -q inner -b inner; git add .gitignore`,
      { cwd: '/' },
    );
    await box.mount();
    const before = [await box.tree(), await box.tree(`${box.tmp}/main`)];
    expect(
      await linesOf(
        box,
        `ck early >/dev/null; epochfs fork $T/fork >/dev/null; cd $T/fork; git status -sb; epochfs diff latest
        echo 2 >f; git commit -qam two; git -C inner commit -q --allow-empty -m inside; git branch new; git gc -q
        git log --format=%s; git -C inner log --format=%s; ck late >/dev/null
        rb early >/dev/null 2>&1; git commit -qm again; git log --format=%s; rb late >/dev/null 2>&1; git fsck`,
      ),
    ).toEqual([
      '## work',
      'A  .gitignore',
      'No differences found.',
      'two',
      'one',
      'inside',
      'one',
      'again',
      'one',
    ]);
    expect([await box.tree(), await box.tree(`${box.tmp}/main`)]).toEqual(before);
    expect(
      await linesOf(
        box,
        `epochfs fork $T/idle >/dev/null; epochfs merge $T/idle | { ! grep commits; }; epochfs merge $T/fork >/dev/null; cat f; stat -c %F .git inner/.git; git fetch -q $T/fork HEAD; git log -1 --format=%s FETCH_HEAD`,
      ),
    ).toEqual(['2', 'regular file', 'regular file', 'two']);
  });

  test("what run, save and replay start in a fork finds it at the origin's path", async () => {
    const box = await open();
    await box.sh('echo 1 >f');
    await box.mount();
    expect(
      await linesOf(
        box,
        `epochfs fork $T/fork >/dev/null; id=$(id -u)
        env 'odd.name=kept' epochfs run -w $T/fork -- bash -ec "pwd; [ \\$(id -u) = $id ]; printenv odd.name; echo 2 >$W/f; cd $W
          epochfs checkpoint inside >/dev/null; epochfs cat inside $W/f; epochfs run -- sh -c 'echo 3 >$W/g'"
        ls $T/fork; cat f $T/fork/.epochfs/checkpoints/inside/f
        epochfs save --test "pwd; echo 4 >$W/f; test 4 = \\$(cat f)" >/dev/null; epochfs replay --json | grep -o '"verdict.*\\|"output_tail.*'
        ls; cat f; ls .epochfs/checkpoints | grep -c inside || true`,
      ),
    ).toEqual([
      ...['$T/fork', 'kept', '2', 'f', 'g', '1', '2'],
      ...['"verdict": "consistent",', ...Array(2).fill('"output_tail": "$W\\n",'), 'f', '1', '0'],
    ]);
  });

  test('unmount names a process that uses the mount from another mount namespace', async () => {
    const box = await open();
    await box.mount();
    await box.sh('mkdir $T/elsewhere');
    const writer = box.start(
      `exec unshare -rm sh -c 'mount --bind $W $T/elsewhere; exec 3>$T/elsewhere/log; echo ready; exec cat'`,
      { cwd: '/' },
    );
    await writer.printed('ready');
    const { code, stderr } = await box.epochfs('unmount', box.dir);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`(pid ${writer.pid})`)]);
    await writer.result();
    await box.unmount();
  });

  test('without namespaces the links still hold, and run and doctor say what is missing', async () => {
    const box = await open();
    await box.sh('echo 1 >f; ln -s $W/f link');
    await box.mount();
    const lines = await linesOf(
      box,
      `forbidden() { strace -fqq --seccomp-bpf -o /dev/null -e trace=unshare -e inject=unshare:error=EPERM "$@" 2>&1; }
      forbidden epochfs run --fork $T/fork -- sh -c 'pwd; echo 2 >link' | sed -n 1,2p; cat f $T/fork/f
      { forbidden epochfs doctor || true; } | grep -A1 namespaces`,
    );
    expect(lines.slice(0, 4)).toEqual([
      expect.stringMatching(/^warning: .*Operation not permitted/),
      '$T/fork',
      '1',
      '2',
    ]);
    expect(lines.slice(4).join()).toMatch(/cannot get a mount namespace.*allow user namespaces/);
  });

  test('four forks of one project each install, edit, test and commit at once, and then all merge', async () => {
    const box = await open();
    await box.sh(`${WHEEL}; printf '%s\\n' .venv node_modules wt __pycache__ >.gitignore; seq 40 >lines; echo {} >package.json
      git init -q; git add .; git commit -qm one; git worktree add -q wt; ${VIRTUALENV} .venv; mkdir node_modules
      for n in 1 2 3 4; do wheel p$n; mkdir -p $T/$n/package; echo "{\\"name\\":\\"m$n\\",\\"version\\":\\"1.0.0\\"}" >$T/$n/package/package.json
        echo "exports.n = $n" >$T/$n/package/index.js
        tar -C $T/$n -czf $T/m$n.tgz package; done`);
    await box.mount();
    const before = await box.tree();
    const work = (n: number) => `. .venv/bin/activate; pip install $T/p${n}-*.whl
      npm install --offline --no-save --no-audit --no-update-notifier $T/m${n}.tgz
      sed -i '${n * 8}s/.*/fork ${n}/' lines; p${n}; node -e 'assert.equal(require("m${n}").n, ${n})'
      git commit -qam ${n}; git -C wt commit -q --allow-empty -m ${n}; [ "$(git -C wt log --format=%s | xargs)" = "${n} one" ]`;
    await Promise.all(
      [1, 2, 3, 4].map((n) =>
        box.sh(
          n % 2
            ? `${WHEEL}; epochfs run --fork $T/fork${n} -- bash -ec "$WORK"`
            : `${WHEEL}; epochfs fork $T/fork${n}; cd $T/fork${n}; eval "$WORK"`,
          { env: { WORK: work(n) } },
        ),
      ),
    );
    expect(await box.tree()).toEqual(before);
    expect(
      await linesOf(
        box,
        `for n in 1 2 3 4; do epochfs merge $T/fork$n; epochfs unmount $T/fork$n --discard; done >/dev/null
        grep fork lines | xargs; git status -s; git log --all --format=%s; ls node_modules | xargs
        for n in 1 2 3 4; do .venv/bin/p$n; done | sed 's,/lib/.*,,' | uniq -c | xargs`,
      ),
    ).toEqual(['fork 1 fork 2 fork 3 fork 4', ' M lines', 'one', 'm1 m2 m3 m4', '4 $W/.venv']);
  });
});

test("a fork's control directory has its base and its own checkpoints", async () => {
  const box = await mounted('echo key >secret');
  expect(
    await linesOf(
      box,
      `${FAILS}; { ck with; rm secret; ck without; epochfs fork $T/one; cd $T/one; touch g; ck own; epochfs fork $T/two; } >/dev/null
      ls .epochfs/checkpoints | xargs; fails cat .epochfs/checkpoints/with/secret; cd /
      epochfs unmount $T/one >/dev/null; ls $T/two/.epochfs/checkpoints`,
    ),
  ).toEqual(['own without', expect.stringContaining('No such file'), 'own']);
});

test('a file that names the origin reads, grows and moves as any other', async () => {
  const box =
    await mounted(`mkdir -p env/bin; touch env/pyvenv.cfg; printf "#!$W/env/bin/python\\nprint('$W-x', '/x$W')\\n" >env/bin/a
    cp env/bin/a env/bin/b; printf "$W\\0" >env/bin/binary; echo $W >notes`);
  await box.sh('epochfs fork $T/fork');
  const fork = `${box.tmp}/fork`;
  const script = `#!${fork}/env/bin/python\nprint('${box.dir}-x', '/x${box.dir}')\n`;
  expect(
    await box.python(
      `report(read('env/bin/a'), os.stat('env/bin/a').st_size, read('env/bin/binary'), read('notes'))
      with open('env/bin/a', 'ab') as file: file.write(b'more')
      os.rename('env/bin/b', 'moved')
      report(uncached('env/bin/a'), uncached('moved'))
      fd = create('env/bin/c')
      for piece in [b'#!' + os.environb[b'W'], b'/env/bin/', b'python']:
          os.write(fd, piece)
          uncached('env/bin/c')
      report(uncached('env/bin/c'))`.replace(/^ {6}/gm, ''),
      { cwd: fork },
    ),
  ).toEqual([
    script,
    script.length,
    `${box.dir}\0`,
    `${box.dir}\n`,
    `${script}more`,
    script,
    `#!${box.dir}/env/bin/python`,
  ]);
  await expect
    .poll(() => box.sh('cat env/bin/c', { cwd: fork }), { timeout: 60_000 })
    .toBe(`#!${fork}/env/bin/python`);
  expect(await linesOf(box, 'epochfs merge $T/fork >/dev/null; head -qn1 env/bin/{a,c}')).toEqual(
    Array(2).fill('#!$W/env/bin/python'),
  );
});

test('a submodule as the workspace gets its own repository, and a .git that is not found leads nowhere', async () => {
  const box = scratch();
  await box.sh(
    `git init -q $T/library; cd $T/library; ${REPOSITORY}; git init -q $T/outer; cd $T/outer
    git -c protocol.file.allow=always submodule -q add $T/library sub; cd sub; mkdir d{1..300}
    git -C $T/library worktree add -q $PWD/d1/far/away; cd ..; epochfs mount sub; epochfs fork -w sub $T/fork`,
  );
  const before = await box.tree(`${box.tmp}/outer`);
  expect(
    await linesOf(
      box,
      `${FAILS}; cd $T/fork; echo 2 >f; git commit -qam two; git log --format=%s; fails git -C d1/far/away commit --allow-empty -m no`,
    ),
  ).toEqual(['two', 'one', expect.stringContaining('the-repository-is-outside-this-fork')]);
  expect(await box.tree(`${box.tmp}/outer`)).toEqual(before);
});

test('a linked worktree of a reftable repository gets its own refs', async (context) => {
  needsReftable(context);
  const box = scratch();
  const git = SAME_GIT;
  await box.sh(
    `${git}; rmdir $W; git init -q --ref-format=reftable $T/main; cd $T/main; git commit -q --allow-empty -m one; git worktree add -q $W`,
    { cwd: '/' },
  );
  await box.mount();
  const before = await box.tree(`${box.tmp}/main`);
  expect(
    await linesOf(
      box,
      `${git}; epochfs fork $T/fork >/dev/null; cd $T/fork; git commit -q --allow-empty -m two; git status -sb; git log --format=%s`,
    ),
  ).toEqual(['## w', 'two', 'one']);
  expect(await box.tree(`${box.tmp}/main`)).toEqual(before);
});

longTest("cargo reuses its target directory in a fork at the origin's path", async () => {
  const box = await mounted(
    `mkdir src; echo 'fn main() {}' >src/main.rs; printf '[package]\\nname = "a"\\nversion = "1.0.0"\\n' >Cargo.toml`,
  );
  const built = await linesOf(
    box,
    'export PATH=/usr/bin:$PATH; cargo build -q; epochfs run --fork -- cargo build -v 2>&1',
  );
  expect(built[0]).toMatch(/Fresh a v1.0.0 \(\$W\)/);
});

test("a script keeps its bytes while it is open, and no move brings the fork's path into a merge", async () => {
  const box = await mounted(
    `mkdir -p env/bin; touch env/pyvenv.cfg; echo "#!$W/env/bin/python" >env/bin/moved`,
  );
  await box.sh('epochfs fork $T/a-longer-path');
  expect(
    await linesOf(
      box,
      `cd $T/a-longer-path; { echo "#!$W/env/bin/python"; epochfs run -- true; echo second; } >env/bin/slow
      mv env/bin/moved .; mkdir -p new/stage; touch new/pyvenv.cfg; echo "#!$PWD/new" >new/stage/t; mv new/{stage,bin}
      epochfs run -- true; cat env/bin/slow new/bin/t; cd $W; epochfs merge $T/a-longer-path >/dev/null; cat env/bin/slow moved new/bin/t`,
    ),
  ).toEqual([
    ...['#!$T/a-longer-path/env/bin/python', 'second', '#!$T/a-longer-path/new'],
    ...['#!$W/env/bin/python', 'second', '#!$W/env/bin/python', '#!$W/new'],
  ]);
});

test("a fork's git leaves alone a worktree that lies outside the project", async () => {
  const box = await mounted(`${REPOSITORY}; git worktree add -q $T/outside`);
  const before = await box.tree(`${box.tmp}/outside`);
  await box.sh(
    'epochfs fork $T/fork; cd $T/fork; git worktree repair || true; git worktree remove $T/outside || true',
  );
  expect(await box.tree(`${box.tmp}/outside`)).toEqual(before);
});
