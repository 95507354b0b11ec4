import { expect, test } from 'vitest';
import { Replay } from '../agents/replay.js';
import { openFixture, pathsOf, sharedServer } from '../support/index.js';

const server = sharedServer();
const OUTSIDE = { kind: 'safety', session: null, turn: null, message: 'Changes made outside a turn' };

/** The checkpoints that show `path` as changed. */
async function showing({ ws }, path: string) {
  return (await ws.fileLog(path)).map(({ checkpoint }) => checkpoint);
}

test('edits before a session and between its turns get checkpoints of their own', async () => {
  const fixture = await openFixture(await server.mounted('echo 0 >f'));
  const { box, ws, sh } = fixture;
  const agent = new Replay(box, 'claude-code', 'between');
  await sh('echo 1 >mine');
  await agent.send('SessionStart');
  await sh('echo 2 >>mine');
  await agent.turn('first', 'echo 1 >f');
  await sh('echo 3 >>mine');
  await agent.turn('second', 'echo 2 >f');
  await agent.turn('third', 'echo 3 >f');

  expect(await showing(fixture, 'mine')).toMatchObject([OUTSIDE, OUTSIDE, OUTSIDE]);
  expect((await ws.list()).filter(({ name }) => name.startsWith('edits-'))).toHaveLength(3);
  const chain = await ws.chain();
  expect(chain).toHaveLength(7);
  for (const { name, edge } of chain)
    expect(pathsOf((await ws.show(name)).changes.files)).toEqual(edge === 'end' ? ['f'] : []);
  expect(await ws.show('before-turn-2')).toMatchObject({ session: 'between', turn: 2, edge: 'start' });
  expect(pathsOf(await ws.diff(undefined, 'live', { session: 'between' }))).toEqual(['f']);
});

test.each([
  ['a command', 'epochfs run -- true'],
  ["the skill's checkpoint", 'echo Tidy | epochfs hook skill'],
])('so do edits before %s', async (_, script) => {
  const fixture = await openFixture(await server.mounted('echo 0 >f'));
  await fixture.sh(`echo 1 >mine; ${script}`);
  expect(await showing(fixture, 'mine')).toMatchObject([OUTSIDE]);
});

test("so do edits between an agent's last turn and the end of the run around it", async () => {
  const fixture = await openFixture(await server.mounted('echo 0 >f'));
  const agent = new Replay(fixture.box, 'claude-code', 'within', { launcher: ['epochfs', 'run', '--'] });
  await agent.turn('work', 'echo 1 >f');
  await fixture.sh('echo 1 >mine');
  await agent.job.output();
  expect(await showing(fixture, 'mine')).toMatchObject([OUTSIDE]);
});

test("a turn's start does not take the work so far of another session's", async () => {
  const fixture = await openFixture(await server.mounted('echo 0 >f'));
  await fixture.ws.beginTurn('slow');
  await fixture.as('slow', 'echo 1 >theirs');
  await fixture.turn('quick', 'echo 1 >f');
  expect(await showing(fixture, 'theirs')).toMatchObject([
    { kind: 'safety', session: null, message: 'Changes made while a turn was open' },
  ]);
});

test('show and log set apart what others changed during a turn', async () => {
  const { ws, sh, as } = await openFixture(await server.mounted('echo deps >.gitignore; echo 0 >both'));
  await ws.beginTurn('during');
  await as('during', 'echo 1 >own; echo 1 >>both');
  await sh('seq 3 >mine; echo 2 >>both; mkdir deps');
  await as('another', 'echo 1 >theirs');
  await ws.endTurn('during', { message: 'the prompt' });

  expect((await sh('epochfs show')).split('    the prompt\n\n')[1]).toMatchInlineSnapshot(`
    "M  both  +2 -0 (also changed outside any session)
    +  own   +1 -0

    2 changes, +3 -0

    Changed meanwhile, and not by this session:
    +  mine    +3 -0 (changed outside any session)
    +  theirs  +1 -0 (changed by session another)
    …  deps/   (1 change, folded) (changed outside any session)

    2 changes, +4 -0; --all unfolds the rest
    "
  `);
  const newest = async (path: string) => (await sh(`epochfs log ${path}`)).split('\n').slice(1, 3).join('\n');
  expect(await newest('mine')).toMatch(/^.* 6 B +a person *\n/);
  expect(await newest('both')).toMatch(/^.* a person and during *\n/);
  expect(await newest('own')).toMatch(/^.* during, turn 1 +the prompt\n/);
});
