import { expect, onTestFinished, test } from 'vitest';
import { transcript } from '../support/index.js';
import { edit, editInPlace, sharedProject } from '../undo/project.js';

const fixture = sharedProject();

/** The lines that did not come with the mount. */
async function authors(path = 'f', workspace = fixture().ws) {
  const { lines } = await workspace.blame(path);
  const short = ({ kind, session, turn }) => (kind === 'session' ? `${session![0]}${turn}` : kind);
  return Object.fromEntries(
    lines.filter(({ kind }) => kind !== 'mount').map((line) => [line.text, short(line)]),
  );
}

test('each line has its session, turn and prompt, a person or the mount', async () => {
  const { box, ws, a, as, sh } = fixture();
  await sh('seq 3 >g; ck $a');
  await ws.beginTurn(a, { message: 'spell two' });
  await as(a, edit(2, 'two', 'g'));
  await ws.endTurn(a);
  expect(await transcript(box, 'epochfs blame g\nepochfs blame a')).toMatchInlineSnapshot(`
    "
    $ epochfs blame g
    a person    YYYY-MM-DD hh:mm:ss  1  1
    a1, turn 1  YYYY-MM-DD hh:mm:ss  2  two
    a person    YYYY-MM-DD hh:mm:ss  3  3

    a1, turn 1: spell two
    $ epochfs blame a
    error: a is not a text file of up to 10 MiB
    hint: name one
    [exit 1]
    "
  `);
  expect((await box.json('blame', 'g')).lines[1]).toMatchObject({
    line: 2,
    session: a,
    turn: 1,
    prompt: 'spell two',
  });
});

test.each([edit, editInPlace])('writers who share a file during a turn are told apart', async (change) => {
  const { ws, a, b, as, sh, turn } = fixture();
  await turn(a, change(1, 'first'));
  await ws.beginTurn(a);
  await as(a, change(5, 'agent'));
  await sh(change(10, 'mine'));
  await turn(b, change(15, 'other'));
  await as(a, `${change(20, 'again')}; mv f moved`);
  await ws.endTurn(a);
  await ws.gc();
  expect(await authors('moved')).toEqual({
    first: 'a1',
    agent: 'a2',
    mine: 'person',
    other: 'b1',
    again: 'a2',
  });
});

test('lines keep their authors through an undo, a redo, a merge and a change of line ends', async () => {
  const { ws, a, b, sh, turn, fork, box } = fixture();
  await turn(a, edit(1, 'first'));
  await turn(a, edit(1, 'second'));
  await ws.undo();
  expect(await authors()).toEqual({ first: 'a1' });
  await ws.redo();
  const other = await fork('other');
  await box.sh(`epochfs run -w ${other.path} --session ${b} -- ${edit(20, 'forked')}`);
  await sh(edit(10, 'mine'));
  await other.merge();
  await sh("sed -i 's/$/\\r/' f");
  expect(await authors()).toEqual({ second: 'a2', mine: 'person', forked: 'b1' });
});

test('a file that was saved anew and moved between two checkpoints keeps its authors when the moments have gone', async () => {
  const { ws, a, turn } = fixture();
  await turn(a, `${edit(1, 'first')}; mv f moved`);
  await ws.gc({ exhaustive: true });
  expect(await authors('moved')).toEqual({ first: 'a1' });
  expect((await ws.fileLog('moved')).at(-1)!.change).toMatchObject({ kind: 'renamed', from: 'f' });
});

test('a file that is moved over another keeps its authors', async () => {
  const { a, sh, turn } = fixture();
  await turn(a, 'echo agent >new');
  await sh('mv new f');
  expect(await authors()).toEqual({ agent: 'a1' });
});

test('a fork that hides paths tells nothing of the files, turns and prompts before it', async () => {
  const { box, ws, a, as, sh } = fixture();
  await ws.beginTurn(a, { message: 'the key is in hidden' });
  await as(a, 'echo key >hidden; echo agent >shown; echo key >gone; rm gone');
  await ws.endTurn(a);
  await sh('echo other key >hidden');
  const fork = await ws.fork(`${box.tmp}/hiding`, { hide: ['hidden'] });
  onTestFinished(() => fork.unmount({ force: true }).then(() => fork.close()));
  expect((await fork.blame('shown')).lines).toMatchObject([{ kind: 'mount', session: null, prompt: null }]);
  expect(await fork.fileLog('shown', { moments: true })).toMatchObject([{ author: { prompt: null } }]);
  expect(await fork.deleted()).toEqual([]);
  for (const path of ['hidden', 'gone']) await expect(fork.recover(path)).rejects.toThrow('no version');
});
