import { afterAll, beforeAll, expect, test } from 'vitest';
import { Fixture, Sandbox, workspaceOf } from '../support/index.js';

let fixture: Fixture;

beforeAll(async () => {
  const box = new Sandbox();
  await box.mount();
  fixture = new Fixture(box, await workspaceOf(box));
  for (const [session, turns] of Object.entries({ long: 11, short: 1 })) {
    for (let turn = 1; turn <= turns; turn++) {
      const message = `${session} prompt ${turn}`;
      await fixture.ws.beginTurn(session, { message });
      if (turn <= 2) await fixture.as(session, `echo ${turn} >${session}`);
      await fixture.ws.endTurn(session, { message });
    }
  }
});
afterAll(() => fixture.ws.close().finally(() => fixture.box.dispose()));

test('a turn that several sessions have is refused, with the session and the prompt of each', async () => {
  const { code, stderr } = await fixture.box.trySh('epochfs rollback after-turn-1');
  expect([code, stderr.replace(/\d{8}T[\d.]+/g, 'TIME')]).toEqual([
    1,
    `error: ambiguous checkpoint prefix 'after-turn-1': 2 matches
hint: give more of the name: after-turn-1-TIME (session short, "short prompt 1"); after-turn-1-TIME (session long, "long prompt 1")\n`,
  ]);
  await expect(fixture.ws.show('after-')).rejects.toHaveProperty(
    'hint',
    expect.stringMatching(/; and 7 older$/),
  );
});

test('a session settles it, and turn 1 is neither turn 10 nor turn 11', async () => {
  const { ws, sh } = fixture;
  for (const session of ['long', 'short']) {
    expect(await ws.show('after-turn-1', { session })).toMatchObject({ session, turn: 1 });
    expect(await ws.chain('after-turn-1', { session })).toMatchObject([{ session }, { session }]);
    expect(await sh(`epochfs diff before-turn-1 after-turn-1 --session ${session}`)).toContain(
      `+  ${session}\n`,
    );
  }
  const preview = await ws.revert('after-turn-1', { session: 'long', preview: true });
  expect(preview.target).toBe((await ws.show('after-turn-1', { session: 'long' })).name);
  expect(await ws.show('after-turn-10')).toMatchObject({ turn: 10 });
});

test("a turn that the session lacks is not taken for another's, nor for a later one", async () => {
  const { ws } = fixture;
  await expect(ws.revert('before-turn-2', { session: 'short' })).rejects.toMatchObject({
    code: 'CHECKPOINT_NOT_FOUND',
    hint: expect.stringContaining('(session long, "long prompt 2")'),
  });
  for (const session of ['long', 'short']) await ws.delete((await ws.show('after-turn-1', { session })).name);
  await ws.delete('after-turn-11');
  await expect(ws.show('after-turn-1')).rejects.toHaveProperty('code', 'CHECKPOINT_NOT_FOUND');
});
