import { expect, test } from 'vitest';
import {
  type Fixture,
  killIfAlive,
  mounted,
  openFixture,
  pathsOf,
  sharedFixture,
  until,
} from '../support/index.js';

const fixture = sharedFixture();

/** Begins a turn that writes `theirs`. It resolves to what kills the turn's process. */
async function atWork({ box, ws, as }: Fixture, session: string, workspace = ws) {
  const agent = box.spawn(['sleep', '600']);
  await workspace.beginTurn(session, { pid: agent.pid, message: 'the prompt' });
  await as(session, `echo 1 >${workspace.path}/theirs`);
  return async () => {
    agent.kill();
    await agent.result();
  };
}

function cutShort(session: string, turn = 1) {
  const name = expect.stringMatching(`^after-turn-${turn}-cut-short-`);
  return { name, session, turn, edge: 'end', cutShort: true, message: 'the prompt' };
}

test('a turn ends soon after its process dies, though nobody asks', async () => {
  const { ws, sh, a } = fixture();
  const kill = await atWork(fixture(), a);
  const events = ws.watch();
  await events.next();
  await kill();
  for await (const event of events) if (event.type === 'turn' && !event.open) break;
  await sh('echo 1 >mine');
  const end = await ws.show('after-turn-1', { session: a });
  expect(end).toMatchObject(cutShort(a));
  expect(pathsOf(end.changes.files)).toEqual(['theirs']);
  expect(await sh('epochfs show')).toContain(`${a}, end of turn 1, cut short`);
});

test.each([
  ['a list', ({ ws }) => ws.list()],
  ['a checkpoint', ({ ws }) => ws.checkpoint()],
  ['a checkpoint by mkdir', ({ sh }) => sh('ck $b')],
  ['a rollback', ({ ws, a }) => ws.rollback(a)],
  ["another session's turn", ({ turn, b }) => turn(b, 'true')],
])('it has ended before %s', async (_, act) => {
  const { ws, sh, a } = fixture();
  await sh('ck $a');
  const kill = await atWork(fixture(), a);
  await kill();
  await act(fixture());
  const all = await ws.list();
  const start = all.findIndex(({ session }) => session === a);
  expect(all[start + 1]).toMatchObject(cutShort(a));
  expect(all.filter(({ session }) => session === a)).toHaveLength(2);
});

test("it ends when the session's next turn begins", async () => {
  const { ws, a } = fixture();
  await atWork(fixture(), a);
  await ws.beginTurn(a, { message: 'the next' });
  await ws.endTurn(a);
  const [end, start, ...earlier] = await ws.chain();
  expect([start, ...earlier]).toMatchObject([{ turn: 2, edge: 'start' }, cutShort(a), { edge: 'start' }]);
  expect(end).not.toHaveProperty('cutShort', true);
  expect((await ws.show(start.name)).changes.files).toEqual([]);
});

test('a program can still report the end of a turn whose process has gone, once', async () => {
  const { ws, a } = fixture();
  const kill = await atWork(fixture(), a);
  await kill();
  const { name } = await ws.endTurn(a, { message: 'done' });
  expect(await ws.show('after-turn-1', { session: a })).toMatchObject({ name, message: 'done' });
  await expect(ws.endTurn(a)).rejects.toHaveProperty('code', 'NOTHING_TO_DO');
});

test("a fork's turn ends in the fork: at a death, at a turn elsewhere, and when the fork is closed", async () => {
  const { ws, a } = fixture();
  const fork = await fixture().fork('fork');
  const ends = async () => (await ws.log()).filter(({ session, edge }) => session === a && edge === 'end');
  const kill = await atWork(fixture(), a, fork);
  await kill();
  await atWork(fixture(), a, fork);
  await fixture().turn(a, 'true');
  await atWork(fixture(), a, fork);
  expect((await ends()).map((end) => end.fork)).toEqual([fork.path, fork.path, null]);
  await fork.unmount();
  expect(await ends()).toMatchObject([cutShort(a), cutShort(a, 2), { turn: 3 }, cutShort(a, 4)]);
  expect((await ws.sessions()).filter(({ turnOpen }) => turnOpen)).toEqual([]);
});

test("a run that a signal ends is cut short, and a run ends no other run's turn", async () => {
  const { ws, sh, a } = fixture();
  const waiting = (file: string) =>
    ws.run(['sh', '-c', `touch in-${file}; until [ -e ${file} ]; do sleep 0.02; done; kill $$`], {
      session: a,
    });
  const first = waiting('one');
  await sh('until [ -e in-one ]; do sleep 0.02; done');
  const second = waiting('two');
  await sh('until [ -e in-two ]; do sleep 0.02; done; touch one');
  await first;
  expect(await ws.openTurns()).toMatchObject([{ session: a, turn: 2 }]);
  await sh('touch two');
  expect(await ws.show((await second).after!)).toMatchObject({ turn: 2, edge: 'end', cutShort: true });
});

test("the server's successor leaves a live turn open, and watches it", async () => {
  const own = await openFixture(await mounted());
  const { ws, sh } = own;
  const kill = await atWork(own, 'agent');
  const { serverPid } = await ws.status();
  killIfAlive(serverPid!);
  await until('a new server', async () => ![null, serverPid].includes((await ws.status()).serverPid));
  await kill();
  await sh('until ls .epochfs/checkpoints | grep -q cut-short; do sleep 0.05; done');
  expect((await ws.list()).at(-1)).toMatchObject(cutShort('agent'));
});

test('after the machine went down, the turn has its end before anything is mounted', async () => {
  const own = await openFixture(await mounted());
  const { box } = own;
  const kill = await atWork(own, 'agent');
  await own.ws.close();
  await box.killDaemons();
  await kill();
  expect(await box.json('show')).toMatchObject({
    edge: 'end',
    cut_short: true,
    changes: { files: [{ path: 'theirs' }] },
  });
  await box.mount();
  expect(await box.sh('epochfs undo >&2; ls')).toBe('');
});
