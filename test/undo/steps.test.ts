import { describe, expect, test } from 'vitest';
import { pathsOf, transcript } from '../support/index.js';
import { edit, edited, editInPlace, sharedProject } from './project.js';

const project = sharedProject();
const refusal = (code: string, text = '') => ({ code, message: expect.stringContaining(text) });

describe('which step', () => {
  test("it takes back the last turn, and leaves the person's new file", async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'echo bad >agent');
    await sh('echo mine >notes');
    expect(await ws.undo()).toMatchObject({
      step: { kind: 'turn', session: a, turn: 1 },
      deleted: ['agent'],
      left: [],
    });
    await expect(ws.undo()).rejects.toMatchObject(refusal('NOTHING_TO_DO'));
    expect(await sh('ls')).toBe('Makefile\na\nf\nnotes\n');
  });

  test("after a person's checkpoint and a change it goes there, and then on to the turn", async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, edit(2, 'agent'));
    await sh(`${edit(10, 'kept')}; ck $a; ${edit(20, 'mine')}; rm .env`);
    expect(await ws.undo()).toMatchObject({
      step: { kind: 'checkpoint' },
      target: a,
      written: ['.env', 'f'],
    });
    expect(await ws.undo()).toMatchObject({ step: { kind: 'turn' } });
    await expect(ws.undo()).rejects.toMatchObject(refusal('NOTHING_TO_DO'));
    expect(await sh(edited())).toBe('10:kept ');
  });

  test.each([false, true])(
    'what a person has saved in a checkpoint stays, with later changes: %s',
    async (isChanged) => {
      const { ws, sh, turn, a } = project();
      await turn(a, edit(2, 'agent'));
      await sh(`ck $a; ${edit(10, 'saved')}; ck $a-fix; ${isChanged ? edit(20, 'unsaved') : ':'}`);
      if (isChanged) expect(await ws.undo()).toMatchObject({ target: `${a}-fix` });
      expect(await ws.undo()).toMatchObject({ step: { kind: 'turn' } });
      await expect(ws.undo()).rejects.toMatchObject(refusal('NOTHING_TO_DO'));
      expect(await sh(edited())).toBe('10:saved ');
    },
  );

  test('a turn that is marked before each tool goes back a tool at a time, or whole by its number', async () => {
    const { ws, sh, as, a } = project();
    await ws.beginTurn(a);
    for (const line of [2, 6, 10]) {
      await ws.markTurn(a);
      await as(a, edit(line, 'tool'));
    }
    await ws.endTurn(a);
    await ws.undo({ session: a });
    expect(await sh(edited())).toBe('2:tool 6:tool ');
    await ws.undo({ session: a, turn: 1 });
    expect(await sh(edited())).toBe('');
    await expect(ws.undo()).rejects.toMatchObject(refusal('NOTHING_TO_DO'));
  });

  test('a checkpoint from before the last turn is not gone back to', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, edit(2, 'one'));
    await sh('ck $a');
    await turn(a, edit(6, 'two'));
    await sh(edit(25, 'mine'));
    await ws.undo();
    await ws.undo();
    expect(await sh(edited())).toBe('25:mine ');
  });

  test('a turn that changed nothing is passed over, and one that was mended by hand is not', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, edit(2, 'one'));
    await turn(a, edit(6, 'two'));
    await turn(a, 'git status >/dev/null; touch f; echo x >temp; rm temp');
    await sh(edit(6, '6'));
    expect(await ws.undo()).toMatchObject({ step: { turn: 2 }, changes: [] });
    expect(await ws.undo()).toMatchObject({ step: { turn: 1 }, written: ['f'] });
  });

  test('one earlier turn goes back alone, and is then passed over', async () => {
    const { ws, sh, turn, a, b } = project();
    for (const n of [1, 2, 3]) await turn(a, edit(5 * n, `turn${n}`));
    await turn(b, 'echo >other');
    await expect(ws.undo({ turn: 1 })).rejects.toMatchObject(refusal('AMBIGUOUS_REF', a));
    await expect(ws.undo({ session: a, turn: 4 })).rejects.toMatchObject(refusal('CHECKPOINT_NOT_FOUND'));
    expect((await ws.undo({ session: a, turn: 2 })).droppedTurns).toEqual([{ session: a, turn: 2 }]);
    expect(await sh(edited())).toBe('5:turn1 15:turn3 ');
    await expect(ws.undo({ session: a, turn: 2 })).rejects.toMatchObject(
      refusal('NOTHING_TO_DO', 'undone already'),
    );
    expect((await ws.undo({ session: a, steps: 2 })).droppedTurns.map(({ turn }) => turn)).toEqual([1, 3]);
    expect(await sh(edited())).toBe('');
    await ws.redo({ steps: 2 });
    expect(await sh(edited())).toBe('5:turn1 15:turn3 ');
  });

  test('several steps are refused whole if an earlier one is a conflict', async () => {
    const { box, ws, sh, turn, a } = project();
    await turn(a, edit(2, 'one'));
    await turn(a, edit(20, 'two'));
    await sh(edit(2, 'mine'));
    const before = await box.tree();
    await expect(ws.undo({ steps: 2 })).rejects.toMatchObject(refusal('CONFLICT', 'f'));
    expect(await box.tree()).toEqual(before);
  });

  test.each(['dev.log', 'server.txt'])(
    "a server that goes on writing %s does not stand in the turns' way",
    async (log) => {
      const { box, ws, sh, turn, a } = project();
      const server = box.start(
        `echo ready; read; while :; do echo line >>${log}; echo wrote; sleep 0.005; done`,
      );
      await server.printed('ready');
      await ws.bind(a, server.pid);
      await ws.beginTurn(a);
      server.send();
      await server.printed('wrote');
      await project().as(a, edit(2, 'one'));
      await ws.endTurn(a);
      await turn(a, edit(6, 'two'));
      expect([(await ws.undo()).step.turn, (await ws.undo()).step.turn]).toEqual([2, 1]);
      expect(await sh(edited())).toBe('');
    },
  );

  test("a log that keeps growing does not hold undo at a person's checkpoint", async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, edit(2, 'one'));
    await sh('ck $a; echo 1 >>dev.log');
    expect((await ws.undo()).step.kind).toBe('checkpoint');
    await sh('echo 2 >>dev.log');
    expect((await ws.undo()).step.kind).toBe('turn');
  });

  test('a turn that goes on after its undo is a step again, and the one before stays', async () => {
    const { ws, sh, as, turn, a } = project();
    await turn(a, edit(2, 'one'));
    await ws.beginTurn(a);
    await as(a, edit(6, 'undone'));
    await ws.undo({ force: true });
    await as(a, edit(10, 'two'));
    await ws.endTurn(a);
    expect((await ws.undo()).step.turn).toBe(2);
    expect(await sh(edited())).toBe('2:one ');
    expect((await ws.undo()).step.turn).toBe(1);
    await ws.redo({ steps: 2 });
    expect(await sh(edited())).toBe('2:one 10:two ');
  });

  test('turns whose checkpoints are gone do not pass for one turn', async () => {
    const { ws, sh, turn, a } = project();
    for (const n of [1, 2, 3]) await turn(a, edit(5 * n, `turn${n}`));
    const names = (await ws.list({ session: a })).map(({ name }) => name);
    for (const name of [...names.slice(0, 3), names[4]]) await ws.delete(name);
    await ws.gc({ exhaustive: true });
    await expect(ws.undo({ session: a, turn: 2 })).rejects.toMatchObject(
      refusal('CHECKPOINT_NOT_FOUND', 'cannot be told from the turns before it'),
    );
    expect((await ws.undo({ session: a, turn: 3 })).written).toEqual(['f']);
    expect(await sh(edited())).toBe('5:turn1 10:turn2 ');
    expect(await sh('epochfs undo')).toContain(`Undid what session ${a} wrote since`);
    expect(await sh(edited())).toBe('');
  });

  test("an earlier turn's undo loses no line that a later one is writing", async () => {
    const { box, ws, sh, turn, a } = project();
    await sh('seq 30 >dev.log');
    await turn(a, editInPlace(2, 'one', 'dev.log'));
    const server = box.start(
      'echo ready; read; for ((n = 31; ; n++)); do echo $n >>dev.log; echo wrote; done',
    );
    await server.printed('ready');
    await ws.bind(a, server.pid);
    await turn(a, 'true');
    server.send();
    await server.printed('wrote');
    await ws.undo({ session: a, turn: 1 });
    await box.killJobs();
    expect(await sh("awk 'NR > 2 && $0 != NR' dev.log | head -1")).toBe('');
  });

  test('a merge is a step, and the next merge applies it again', async () => {
    const { ws, sh, turn, fork, a } = project();
    await turn(a, edit(10, 'agent'));
    const side = await fork('side');
    await sh(edit(25, 'fork'), side.path);
    await side.merge();
    await sh(edit(2, 'mine'));
    expect((await ws.undo()).step.kind).toBe('merge');
    expect(await sh(edited())).toBe('2:mine 10:agent ');
    expect((await ws.undo()).step.kind).toBe('turn');
    await side.merge();
    expect(await sh(edited())).toBe('2:mine 25:fork ');
  });

  test('all of it holds after a collection and a restart', async () => {
    const { ws, sh, as, turn, a } = project();
    await turn(a, edit(14, 'one'));
    await ws.beginTurn(a);
    await as(a, editInPlace(2, 'two'));
    await sh(editInPlace(25, 'mine'));
    await as(a, editInPlace(6, 'two'));
    await ws.endTurn(a);
    for (const expected of ['14:one 25:mine ', '25:mine ']) {
      await ws.gc({ exhaustive: true });
      await ws.restart();
      await ws.undo();
      expect(await sh(edited())).toBe(expected);
    }
    await ws.gc({ exhaustive: true });
    await ws.redo({ steps: 2 });
    expect(await sh(edited())).toBe('2:two 6:two 14:one 25:mine ');
    expect((await ws.fsck({ deep: true })).problems).toEqual([]);
  });
});

describe.each([
  ['by a rename', edit],
  ['in place', editInPlace],
])('lines, saved %s', (_, change) => {
  test.each(['after', 'late in', 'early in'])(
    'my edit %s the turn stays, and redo gives both',
    async (when) => {
      const { ws, sh, as, a } = project();
      await ws.beginTurn(a);
      if (when === 'early in') await sh(change(25, 'mine'));
      await as(a, change(2, 'agent'));
      if (when === 'late in') await sh(change(25, 'mine'));
      await ws.endTurn(a);
      if (when === 'after') await sh(change(25, 'mine'));
      expect(await ws.diffStat(undefined, 'live', { session: a })).toMatchObject({ added: 1, removed: 1 });
      expect(await ws.undo()).toMatchObject({ left: when === 'after' ? [] : ['f'], overwritten: [] });
      expect(await sh(edited())).toBe('25:mine ');
      await ws.redo();
      expect(await sh(edited())).toBe('2:agent 25:mine ');
    },
  );

  test('a diff, a collection or a restart between two writers does not mix them up', async () => {
    const { ws, sh, as, a } = project();
    const { name } = await ws.beginTurn(a);
    await as(a, change(2, 'agent'));
    await ws.diff(name);
    await as(a, 'echo >other');
    await ws.undo({ preview: true });
    await ws.restart();
    await sh(change(25, 'mine'));
    await ws.diff(name);
    await as(a, change(6, 'agent'));
    await ws.endTurn(a);
    await ws.gc({ exhaustive: true });
    await ws.undo();
    expect(await sh(edited())).toBe('25:mine ');
  });

  test('an overlap changes nothing, is marked on request, and is overwritten by force', async () => {
    const { box, ws, sh, turn, a } = project();
    await turn(a, `${change(2, 'agent')}; echo >new`);
    await sh(change(2, 'mine'));
    const before = await box.tree();
    await expect(ws.undo()).rejects.toMatchObject(refusal('CONFLICT', 'also changed f'));
    expect(await box.tree()).toEqual(before);
    expect(await ws.undo({ markers: true })).toMatchObject({
      conflicts: ['f'],
      marked: ['f'],
      deleted: ['new'],
    });
    expect(await sh('head -7 f')).toBe('1\n<<<<<<< current\nmine\n=======\n2\n>>>>>>> undone\n3\n');
    await ws.redo();
    expect(await box.tree()).toEqual(before);
    expect(pathsOf((await ws.undo({ force: true })).overwritten)).toEqual(['f']);
    expect(await sh(edited())).toBe('');
  });
});

describe('following a file', () => {
  test.each([
    ['I moved it', edit(2, 'agent'), `mv f g; ${editInPlace(25, 'mine', 'g')}`, 'g'],
    ['I moved it and saved it by a rename', edit(2, 'agent'), `mv f g; ${edit(25, 'mine', 'g')}`, 'g'],
    ['the turn moved it', `mv f g; ${edit(2, 'agent', 'g')}`, edit(25, 'mine', 'g'), 'f'],
    ['the turn moved its directory', `mv a b; ${edit(2, 'agent', 'b/x')}`, edit(25, 'mine', 'b/x'), 'a/x'],
    ['I moved its directory', edit(2, 'agent', 'a/x'), `mv a b; ${edit(25, 'mine', 'b/x')}`, 'b/x'],
    [
      'the turn made its directory anew',
      `cp -r a t; rm -r a; mv t a; ${edit(2, 'agent', 'a/x')}`,
      edit(25, 'mine', 'a/x'),
      'a/x',
    ],
    ['my editor keeps a backup', edit(2, 'agent'), `mv f f~; sed '25s/.*/mine/' f~ >f`, 'f'],
  ])('%s', async (_, theirs, mine, path) => {
    const { box, ws, sh, turn, a } = project();
    await turn(a, theirs);
    await sh(mine);
    const before = await box.tree();
    await ws.undo();
    expect(await sh(edited(path))).toBe('25:mine ');
    await ws.redo();
    expect(await box.tree()).toEqual(before);
  });

  test('my edit comes back if the turn made the file and then removed it', async () => {
    const { ws, sh, as, a } = project();
    await ws.beginTurn(a);
    await as(a, 'echo agent >n');
    await sh('echo mine >>n');
    await as(a, 'rm n');
    await ws.endTurn(a);
    await ws.undo();
    expect(await sh('cat n')).toBe('agent\nmine\n');
  });

  test('markers show a file that the turn made and I have edited', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, 'echo agent >n');
    await sh('echo mine >>n');
    expect((await ws.undo({ markers: true })).marked).toEqual(['n']);
    expect(await sh('cat n')).toBe('<<<<<<< current\nagent\nmine\n=======\n>>>>>>> undone\n');
  });

  test('a program that has the file open goes on writing to it', async () => {
    const { box, ws, sh, turn, a } = project();
    await turn(a, editInPlace(2, 'agent'));
    const writer = box.start('exec 3>>f; echo first >&3; echo ready; read; echo second >&3');
    await writer.printed('ready');
    expect((await ws.undo()).merged).toEqual(['f']);
    writer.send();
    await writer.output();
    expect(await sh(edited())).toBe('31:first 32:second ');
  });

  test.each([
    ['CRLF', "sed -i 's/$/\\r/' f", 'cat'],
    ['UTF-16', 'iconv -t UTF-16 f >t; mv t f', 'iconv -f UTF-16'],
  ])('%s is merged byte for byte', async (name, convert, decode) => {
    const { ws, sh, turn, a } = project();
    const replace = (from: string, to: string) =>
      `${decode} f | sed 's/^${from}\\b/${to}/' | ${name === 'CRLF' ? 'cat' : 'iconv -t UTF-16'} >t; mv t f`;
    await sh(`${convert}; cp f $T/start; ${replace('25', 'mine')}; mv f $T/wanted; cp $T/start f`);
    await turn(a, replace('2', 'agent'));
    await sh(replace('25', 'mine'));
    await ws.undo();
    expect(await sh('cmp f $T/wanted && echo same')).toBe('same\n');
  });

  test.each(['b/x', 'b'])('a revert of %s, which came by a move, gives the earlier content', async (path) => {
    const { ws, sh, turn, a } = project();
    await sh('ck $a');
    await turn(a, 'mv a b; echo more >>b/x');
    expect(await ws.diff(a, 'live', { paths: ['b/x'] })).toMatchObject([
      { kind: 'modified', formerPath: 'a/x' },
    ]);
    await ws.revert(a, { paths: [path] });
    expect(await sh('seq 101 130 | cmp - b/x; ls')).toBe('Makefile\nb\nf\n');
  });

  test.each([
    ['an overlap', true, edit(2, 'agent'), edit(2, 'mine')],
    ['a binary file', false, String.raw`printf '\0a' >f`, String.raw`printf '\0b' >f`],
    ['a file that I removed', false, edit(2, 'agent'), 'rm f'],
    ['a mode', false, 'chmod 600 f', 'chmod 700 f'],
  ])('markers are offered for %s: %s', async (_, isOffered, agent, mine) => {
    const { sh, turn, a } = project();
    await turn(a, agent);
    await sh(mine);
    for (const said of [await sh('! epochfs undo 2>&1'), await sh('epochfs undo --preview')])
      expect([said.includes('--markers'), said.includes('--force')]).toEqual([isOffered, true]);
  });

  test.each([
    ['a file', 'f', 'g', 'g', 'Makefile a a/x f '],
    ['a directory', 'a', 'b', 'b', 'Makefile a a/x f '],
    ['a file in a directory', 'a', 'b', 'b/x', 'Makefile a a/x b f '],
  ])('once its earlier path is back, a revert removes %s that was moved', async (_, from, to, path, left) => {
    const { ws, sh, turn, a } = project();
    await sh('ck $a');
    await turn(a, `mv ${from} ${to}`);
    expect((await ws.revert(a, { paths: [path] })).changes).toEqual([]);
    await ws.revert(a, { paths: [from] });
    const file = from === 'a' ? 'b/x' : to;
    await sh(`echo more >>${file}`);
    expect(await ws.diff(a, 'live', { paths: [file] })).toMatchObject([{ kind: 'added', path: file }]);
    await ws.revert(a, { paths: [path] });
    expect(await sh('git diff --exit-code; find * | LC_ALL=C sort | tr "\\n" " "')).toBe(left);
    await ws.redo();
    expect(await sh(`tail -1 ${file}`)).toBe('more\n');
  });

  test.each(['b/x', 'b'])(
    'a revert of %s keeps a moved file that the new directory in its old place lacks',
    async (path) => {
      const { ws, sh, turn, a } = project();
      await sh('ck $a');
      await turn(a, 'mv a b; echo more >>b/x; mkdir a; echo new >a/y');
      await ws.revert(a, { paths: [path] });
      expect(await sh('seq 101 130 | cmp - b/x; ls a')).toBe('y\n');
    },
  );

  test('redo keeps my edit inside a directory that the turn renamed', async () => {
    const { ws, sh, turn, a } = project();
    await turn(a, `mv a b; ${edit(2, 'agent', 'b/x')}`);
    await ws.undo();
    await sh(edit(25, 'mine', 'a/x'));
    await ws.redo();
    expect(await sh(edited('b/x'))).toBe('2:agent 25:mine ');
  });

  test.each(['undo', 'rewind'])('%s brings back a file that I made and the turn deleted', async (how) => {
    const { ws, sh, as, a } = project();
    const { name } = await ws.beginTurn(a);
    await sh('echo mine >notes');
    await as(a, 'rm notes');
    await ws.endTurn(a);
    await (how === 'undo' ? ws.undo() : ws.revert(name, { session: a }));
    expect(await sh('cat notes')).toBe('mine\n');
  });

  test("a session's revert goes forward again too", async () => {
    const { ws, sh, turn, a } = project();
    for (const n of [1, 2, 3]) await turn(a, edit(5 * n, `turn${n}`));
    const names = (await ws.list({ session: a })).map(({ name }) => name);
    await sh(edit(25, 'mine'));
    await ws.revert(names[0], { session: a });
    expect(await sh(edited())).toBe('25:mine ');
    await ws.revert(names[3], { session: a });
    expect(await sh(edited())).toBe('5:turn1 10:turn2 25:mine ');
  });
});

test('a directory that a file needs again has its mode from before the turn', async () => {
  const { ws, sh, turn, a } = project();
  await sh('mkdir -m 750 d; echo old >d/f');
  await turn(a, 'chmod 777 d; rm d/f');
  await sh('rmdir d');
  await ws.undo();
  expect(await sh('stat -c %a d; cat d/f')).toBe('750\nold\n');
});

describe('hard links', () => {
  test.each(['rm g', edit(2, 'agent', 'g')])(
    'a name that comes back after %s leaves my edit under the other',
    async (theirs) => {
      const { ws, sh, turn, a } = project();
      await sh('ln f g');
      await turn(a, theirs);
      await sh(editInPlace(25, 'mine'));
      await ws.undo();
      expect(await sh(`${edited()}; seq 30 | cmp - g`)).toBe('25:mine ');
    },
  );

  test('it is a link again if the bytes are the same, and my mode stays', async () => {
    const { ws, sh, turn, a } = project();
    await sh('ln f g');
    await turn(a, 'rm g');
    await sh('chmod 600 f');
    await ws.undo();
    expect(await sh('stat -c %h.%a f g')).toBe('2.600\n2.600\n');
  });

  test.each(['ln -f f g', 'ln -f g f', 'ln -f f g; chmod 755 f', 'mv g h; ln -f h f'])(
    'files with the same bytes get their own modes back after %s',
    async (script) => {
      const { ws, sh, turn, a } = project();
      await sh('chmod 644 f; cp f g; chmod 600 g');
      await turn(a, script);
      await ws.undo();
      expect(await sh('echo $(stat -c %h.%a f g); cmp f g')).toBe('1.644 1.600\n');
    },
  );

  test.each([
    ['the turn', 'rm g; mv d e', 'true', 'd'],
    ['I', 'rm g', 'mv d e', 'e'],
  ])(
    'it is a link again although %s moved the directory of the other name',
    async (_, theirs, mine, home) => {
      const { ws, sh, turn, a } = project();
      await sh('mkdir d; echo text >d/x; ln d/x g');
      await turn(a, theirs);
      await sh(mine);
      await ws.undo();
      expect(await sh(`stat -c %h g; test g -ef ${home}/x`)).toBe('2\n');
    },
  );

  test('a directory that comes back beside its moved self shares no file with that', async () => {
    const { sh } = project();
    await sh('mkdir d; echo text >d/y; ln d/y d/x; ck $b; mv d e; rm e/x; epochfs revert $b d');
    expect(await sh('stat -c %h e/y; test d/x -ef d/y')).toBe('1\n');
  });

  test('a name that I have given a file since stays its name when its mode goes back', async () => {
    const { ws, sh, turn, a } = project();
    await sh('chmod 644 f');
    await turn(a, 'chmod 600 f');
    await sh('ln f g');
    await ws.undo();
    expect(await sh('echo $(stat -c %h.%a f g)')).toBe('2.644 2.644\n');
  });

  test('names that were linked before stay so when their mode goes back', async () => {
    const { ws, sh, turn, a } = project();
    await sh('chmod 644 f; ln f g');
    await turn(a, 'ln f h; chmod 600 f');
    await ws.undo();
    expect(await sh('echo $(stat -c %h.%a f g); test ! -e h')).toBe('2.644 2.644\n');
  });

  test("a link that a fork has made leaves the origin's edit", async () => {
    const { sh, fork } = project();
    const side = await fork('side');
    await sh('ln f g', side.path);
    await sh(editInPlace(25, 'mine'));
    await side.merge();
    expect(await sh(`${edited()}; seq 30 | cmp - g`)).toBe('25:mine ');
  });
});

test.each(['\\xff', '\\n'])("the command for others' files works if a name has %s in it", async (byte) => {
  const { ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, `echo >$'theirs${byte}'`);
  await sh(`echo >$'mine${byte}'`);
  await ws.endTurn(a);
  await sh('eval "$(epochfs undo | grep "^  epochfs revert")"');
  expect(await sh('ls')).toBe('Makefile\na\nf\n');
});

test("others' files are named where the undo has moved them", async () => {
  const { ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, 'mv a b');
  await sh('echo mine | tee notes b/new');
  await as(a, 'mv notes b/moved');
  await ws.endTurn(a);
  expect((await ws.undo({ preview: true })).left).toEqual(['b/moved', 'b/new']);
  expect((await ws.undo()).left).toEqual(['notes', 'a/new']);
});

test.each([
  ['a new file', ':', 'echo mine >n', 'rm n', 'n'],
  ['an edited file', ':', 'echo mine >>f', 'rm f', 'f'],
  ['a file in a new directory', ':', 'mkdir d; echo mine >d/n', 'rm -r d', 'd/n'],
  ['a file that the turn had made', 'echo agent >n', 'echo mine >>n', 'rm n', 'n'],
  ['a file that the turn moved first', ':', 'echo mine >n', 'mv n m; rm m', 'n'],
  ['a file in a directory that the turn moved', 'mv a b', 'echo mine >b/n', 'rm b/n', 'a/n'],
  ['a file that the turn moved to an ignored path', ':', 'echo mine >n', 'mv n n.log', 'n'],
  ['a large file', ':', 'truncate -s 11M n; printf "\\nmine\\n" >>n', 'rm n', 'n'],
  [
    'a large file that the turn replaced',
    ':',
    'truncate -s 11M n; printf "\\nmine\\n" >>n',
    'echo >m; mv m n',
    'n',
  ],
])('what someone wrote and the turn took away is back and named: %s', async (_, first, mine, then, path) => {
  const { ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, first);
  await sh(mine);
  await as(a, then);
  await ws.endTurn(a);
  expect(await ws.undo()).toMatchObject({ left: [path], conflicts: [] });
  expect(await sh(`tail -n 1 ${path}`)).toBe('mine\n');
});

test('a large file that a turn wrote and I deleted meanwhile takes no space', async () => {
  const { ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, 'head -c 11M /dev/urandom >runaway.log');
  await sh('rm runaway.log');
  await ws.gc({ exhaustive: true });
  expect(await sh('epochfs du')).not.toContain('runaway.log');
  await ws.endTurn(a);
});

test.each([
  ['its writer deleted', 'echo >new', 'echo mine >n', 'rm n'],
  ['force overwrites', edit(2, 'agent'), edit(2, 'mine'), ':'],
  ['force clears away with its directory', 'rm f', 'mkdir f; echo mine >f/n', ':'],
])('undo does not say that a change stays which %s', async (_, theirs, mine, later) => {
  const { ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, theirs);
  await sh(`${mine}; echo >stays`);
  await ws.endTurn(a);
  await sh(later);
  expect((await ws.undo({ force: true })).left).toEqual(['stays']);
  expect(await sh('seq 30 | cmp - f; ls')).toBe('Makefile\na\nf\nstays\n');
});

test('it says what it did, and names what others wrote during the turn', async () => {
  const { box, ws, sh, as, a } = project();
  await ws.beginTurn(a);
  await as(a, `${edit(2, 'agent')}; echo >new`);
  await sh(`${edit(25, 'mine')}; echo >'a/by docker'`);
  await ws.endTurn(a);
  const [said, command] = (await sh('cd a; epochfs undo')).replaceAll(a, 'A').split(/(?= {2}epochfs revert)/);
  expect(said).toMatchInlineSnapshot(`
    "✓ Undid turn 1 of session A: 2 changes
    M  f
    -  new

    Merged by lines, so others' edits stay:
      f

    Others wrote these during the turn, and their changes stay:
      a/by docker
      f
    To put those files back as they were before the turn, over any later edits too:
    "
  `);
  expect(command).toMatch(/^ {2}epochfs revert before-turn-1-\S+ -- 'by docker' \.\.\/f\n/);
  await sh(`cd a; ${command.split('\n')[0]}`);
  expect(await sh(`${edited()}; ls a`)).toBe('x\n');
  expect(await transcript(box, 'epochfs undo')).toContain('nothing to undo: no turn or merge is left');
});
