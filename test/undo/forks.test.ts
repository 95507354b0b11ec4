import { describe, expect, test } from 'vitest';
import { expectSound } from '../model/real-workspace.js';
import {
  count,
  killIfAlive,
  mounted,
  mountsUnder,
  openFixture,
  REPOSITORY,
  sharedFixture,
  until,
} from '../support/index.js';

describe('a fork', () => {
  const fixture = sharedFixture();

  test('holds everything, from the live tree or a checkpoint, and has checkpoints of its own', async () => {
    const { box, ws, sh, files, fork, a } = fixture();
    await sh(`${REPOSITORY}; echo .env >.gitignore; echo key >.env; ck $a; echo unsaved >f`);
    const [one, old] = [await fork('one'), await fork('old', ws, a)];
    expect(await box.tree(one.path, ['mtime'])).toEqual(await box.tree(box.dir, ['mtime']));
    expect(await sh('git status --short; cat f .env', old.path)).toBe('?? .gitignore\n1\nkey\n');
    for (const [dir, text] of [
      [box.dir, 'w'],
      [one.path, 'one'],
    ])
      await sh(`echo ${text} >f; ck $b; echo later >f`, dir);
    const two = await fork('two', one);
    await one.undo();
    await two.rollback(a);
    expect(await sh('cat f $T/one/f $T/two/f {.,$T/one}/.epochfs/checkpoints/$b/f')).toBe(
      'later\none\n1\nw\none\n',
    );
    expect((await ws.status()).forks.map(({ path, origin, mounted }) => [path, origin, mounted])).toEqual([
      [one.path, box.dir, true],
      [old.path, box.dir, true],
      [two.path, one.path, true],
    ]);
    expect((await files(old.path)).f).toBe('1');
  });

  test('is refused where it would hide something or hang, and leaves no trace', async () => {
    const { box, ws, sh, fork } = fixture();
    await fork('one');
    await sh('mkdir $T/full $T/stood; touch $T/full/f $T/file; ln -s $W $T/link');
    await box.start('cd $T/stood; echo ready; read').printed('ready');
    const before = await ws.log();
    const reasons = {
      '../w/in': 'lies inside',
      'link/in': 'lies inside',
      'one/in': 'lies inside',
      one: 'a fork already',
      '..': 'holds',
      '../state/in': 'inside the store',
      full: 'not an empty',
      file: 'not an empty',
      'no/parent': 'parent',
      stood: 'in use',
    };
    for (const [path, reason] of Object.entries(reasons)) {
      const { message, hint } = await ws.fork(`${box.tmp}/${path}`).catch((error) => error);
      expect([path, message, hint]).toEqual([
        path,
        expect.stringContaining(reason),
        expect.not.stringContaining('--forget'),
      ]);
    }
    await expect(fork('new', ws, 'no-such')).rejects.toHaveProperty('code', 'CHECKPOINT_NOT_FOUND');
    expect(await sh('ls $T; ls')).toBe('file\nfull\nlink\none\nstood\n');
    expect(await ws.log()).toEqual(before);
  });

  test('stays as a checkpoint when closed, with its checkpoints and the forks made from it', async () => {
    const { box, ws, sh, files, fork, a } = fixture();
    const one = await fork('one');
    await sh('echo w >g; ck $a; cd $T/one; echo 1 >f; ck $a; echo 2 >f; echo >x');
    await one.merge();
    const two = await fork('two', one);
    const occupant = box.start('cd $T/one; echo ready; read');
    await occupant.printed('ready');
    await expect(one.unmount()).rejects.toHaveProperty('code', 'BUSY');
    await expect(ws.unmount({ forget: true })).rejects.toThrow('its forks need its history');
    await occupant.result();
    await sh('echo last >$T/one/f; echo 3 >$T/two/f; rm $T/two/x');
    const { checkpoint } = await one.unmount();
    expect([String(await ws.readFile(checkpoint!, 'f')), await sh('ls $T')]).toEqual(['last\n', 'two\n']);
    expect((await ws.list()).filter(({ name }) => name.includes(a))).toHaveLength(2);
    expect((await two.merge()).into).toBe(box.dir);
    expect(await files()).toEqual({ f: '3', g: 'w' });
  });

  test('is merged again and again, also after an undo', async () => {
    const { ws, sh, files, fork } = fixture();
    await sh('echo 0 | tee f g');
    const one = await fork('one');
    await sh('echo w >g; echo 1 | tee $T/one/{f,x}');
    expect((await one.merge({ preview: true })).written).toEqual(['f', 'x']);
    expect(await files()).toEqual({ f: '0', g: 'w' });
    await one.merge();
    await sh('echo 2 >$T/one/f; rm $T/one/x');
    for (let round = 0; round < 2; round++) {
      await one.merge();
      expect(await files()).toEqual({ f: '2', g: 'w' });
      await ws.undo();
      expect(await files()).toEqual({ f: '1', g: 'w', x: '1' });
    }
    await ws.undo();
    await one.merge();
    await sh('echo mine >f');
    expect((await one.merge()).changes).toEqual([]);
    expect(await files()).toEqual({ f: 'mine', g: 'w' });
  });

  test.each([
    ['echo w >d/f', 'sed -i s/0/1/ d/f', 'd/f'],
    ['rm d/f', 'echo 1 >d/f', 'd/f'],
    ['echo w >d/f', 'rm -r d', 'd/f'],
    ['echo w >n', 'mkdir n; echo 1 >n/f', 'n'],
    ['mkdir n; echo w >n/f', 'echo 1 >n', 'n'],
    ['mv d/f g', 'mv d/f h', 'g'],
    ['rm -r d; echo w >d', 'echo 1 >d/new', 'd'],
  ])('conflicts after `%s` here and `%s` there', async (ours, theirs, path) => {
    const { box, sh, files, fork } = fixture();
    await sh('mkdir d; echo 0 >d/f');
    const one = await fork('one');
    await sh(`${ours}; cd $T/one; ${theirs}; echo 1 >other`);
    const before = await box.tree();
    expect((await one.merge({ preview: true })).conflicts).toEqual([path]);
    await expect(one.merge()).rejects.toHaveProperty('code', 'CONFLICT');
    expect(await box.tree()).toEqual(before);
    const { written, conflicts } = await one.merge({ force: true });
    expect(conflicts).toEqual([path]);
    const wanted = Object.entries(await files(one.path)).filter(([name]) => written.includes(name));
    expect(await files()).toMatchObject({ ...Object.fromEntries(wanted), other: '1' });
  });

  test('merges what both sides did alike, and follows a directory that has moved', async () => {
    const { sh, files, fork } = fixture();
    await sh('mkdir d; echo 0 >d/f');
    const one = await fork('one');
    await sh('mv d e; echo 1 >$T/one/d/f');
    await one.merge();
    await sh('mkdir n $T/one/n; echo same | tee {.,$T/one}/n/same; echo w >n/w; echo 1 >$T/one/n/1');
    await one.merge();
    expect(await files()).toEqual({ 'e/f': '1', 'n/same': 'same', 'n/w': 'w', 'n/1': '1' });
  });

  test('spares a directory that holds new work, where it has removed the path', async () => {
    const { sh, files, fork } = fixture();
    await sh('mkdir d; echo 0 | tee c d/f');
    const one = await fork('one');
    await sh('rm -r c $T/one/{c,d}; mkdir c; echo w | tee {c,d}/new');
    expect((await one.merge()).conflicts).toEqual([]);
    expect(await files()).toEqual({ 'c/new': 'w', 'd/new': 'w' });
  });

  test('gives its mode to a directory that the origin has removed, and that its new file needs', async () => {
    const { sh, fork } = fixture();
    await sh('mkdir -m 755 d');
    const one = await fork('one');
    await sh('rmdir d; chmod 700 $T/one/d; echo key >$T/one/d/new');
    await one.merge();
    expect(await sh('stat -c %a d; cat d/new')).toBe('700\nkey\n');
  });

  test('keeps its commits out of a merge, which says how to fetch them', async () => {
    const { box, sh, fork } = fixture();
    await sh(`${REPOSITORY}; mkdir sub`);
    await fork('the fork');
    const commit = await sh(
      `cd "$T/the fork"; git switch -qc try; echo 2 >f; git commit -qam two; git rev-parse HEAD`,
    );
    const before = await box.tree(`${box.dir}/.git`, ['mtime']);
    expect((await box.trySh('epochfs merge "$T/the fork/sub"')).stderr).toContain('only a part of the fork');
    const [fetch] = /git -C .*/.exec(await sh('epochfs merge -w $W "$T/the fork"'))!;
    expect(await box.tree(`${box.dir}/.git`, ['mtime'])).toEqual(before);
    expect(await sh(`${fetch}; git rev-parse FETCH_HEAD; cat f`)).toBe(`${commit}2\n`);
  });
});

const FORKS = count('FORKS', 6, 32);

test(`${FORKS} forks build side by side, and none sees another's writes`, async () => {
  const rule = String.raw`out: id $(addsuffix .o,$(wildcard *.c))\n\tcat *.o >out\n%%.c.o: %%.c id\n\tcat $< id >$@\n`;
  const { box, ws, sh, files } = await openFixture(
    await mounted(`printf '${rule}' >Makefile; for n in a b c; do echo $n >$n.c; done`),
  );
  const before = await files();
  const numbers = Array.from({ length: FORKS }, (_, n) => n);
  await Promise.all(numbers.map((n) => ws.fork(`${box.tmp}/${n}`).then((fork) => fork.close())));
  await Promise.all(
    numbers.map((n) => sh(`echo ${n} | tee id own-${n} >>a.c; make -r; ck built`, `${box.tmp}/${n}`)),
  );
  const seen = await sh(`for n in {0..${FORKS - 1}}; do cd $T/$n; echo own-* $(<out); done`);
  expect(seen).toBe(numbers.map((n) => `own-${n} a ${n} ${n} b ${n} c ${n}\n`).join(''));
  expect(await files()).toEqual(before);
  await expectSound(ws);
});

test('forks outlive a server kill, a restart, an unmount of their workspace and a reboot', async () => {
  const { box, ws, sh, fork } = await openFixture(await mounted('echo w >f'));
  const one = await fork('one');
  const two = await fork('two', one);
  const read = () => sh('cat $W/f $T/one/f $T/two/f', '/');
  const holder = box.start('echo 1 >$T/one/f; cd $T/two; exec 3>f; echo ready; read; echo 2 >&3');
  await holder.printed('ready');
  const { serverPid } = await ws.status();
  killIfAlive(serverPid!);
  holder.send();
  await holder.output();
  expect(await read()).toBe('w\n1\n2\n');

  await ws.restart();
  await ws.gc();
  await one.export('live', `${box.tmp}/copy`);
  expect(await sh('cat $T/copy/f $T/two/f')).toBe('1\n2\n');

  await ws.unmount();
  await expect(one.merge()).rejects.toHaveProperty('code', 'NOT_MOUNTED');
  expect(await read()).toBe('w\n1\n2\n');
  await ws.mount();

  const reboot = async () => {
    const { keeperPid, serverPid } = await two.status();
    for (const pid of [keeperPid, serverPid]) killIfAlive(pid!);
    await sh(
      mountsUnder(box.root)
        .map((path) => `fusermount3 -uz ${path}`)
        .join('; '),
      '/',
    );
    await until('the mounts to be missed', async () => (await ws.status()).forks.length === 2);
  };
  await reboot();
  expect(await sh('ls $T/one', '/')).toBe('EPOCHFS-NOT-MOUNTED.txt\n');
  expect((await two.status()).state).toBe('missing');
  await sh('epochfs mount $T/two; echo stray >$T/one/g', '/');
  expect(await sh('cat $T/two/f', '/')).toBe('2\n');
  await reboot();
  expect((await ws.mount()).warnings).toEqual([expect.stringContaining('one/g was written while')]);
  expect(await read()).toBe('w\n1\n2\n');
  await ws.unmount();
  await reboot();
  await sh('epochfs mount --all', '/');
  expect([await read(), (await ws.status()).state]).toEqual(['w\n1\n2\n', 'unmounted']);
  await one.unmount();
  expect(await sh('cat $T/one/*')).toBe('stray\n');
  await expectSound(ws);
});
