import { expect, test } from 'vitest';
import { mounted, openFixture } from '../support/index.js';

const REFUSED = { code: 'NOTHING_TO_DO', message: expect.stringContaining('been deleted') };

/** Four turns, each of which makes the file that bears its number. */
async function afterDeleting(...refs: string[]) {
  const fixture = await openFixture(await mounted());
  await fixture.ws.checkpoint({ name: 'first' });
  for (const n of [1, 2, 3, 4]) await fixture.turn('s', `touch ${n}`);
  for (const ref of refs) await fixture.ws.delete(ref);
  return {
    ...fixture,
    names: async () =>
      Object.keys(await fixture.files())
        .sort()
        .join(''),
  };
}

const whole = (...turns: number[]) => turns.flatMap((n) => [`before-turn-${n}`, `after-turn-${n}`]);

test('a turn does not take the deleted turns after it along', async () => {
  const { ws, names } = await afterDeleting(...whole(2, 3));
  await ws.undo({ turn: 1 });
  expect(await names()).toBe('234');
});

test('undo ends where the kept turns do', async () => {
  const { ws, names } = await afterDeleting(...whole(1, 2));
  await ws.undo({ steps: 2 });
  await expect(ws.undo()).rejects.toMatchObject({ code: 'NOTHING_TO_DO' });
  expect(await names()).toBe('12');
});

test.each([
  ['its start and all before it', 3, ['first', ...whole(1, 2), 'before-turn-3']],
  ['its end and the next start', 2, ['after-turn-2', ...whole(3)]],
])('a turn that has lost %s is refused', async (_, turn, refs) => {
  const { ws, names } = await afterDeleting(...refs);
  await expect(ws.undo({ turn })).rejects.toMatchObject(REFUSED);
  await ws.undo();
  await expect(ws.undo()).rejects.toMatchObject(REFUSED);
  expect(await names()).toBe('123');
});

test('a turn that has lost only its end goes back as far as the next start', async () => {
  const { ws, names } = await afterDeleting('after-turn-2');
  await ws.undo({ turn: 2 });
  expect(await names()).toBe('134');
});

test('deleted turns are not undone as a return to the checkpoint before them', async () => {
  const { ws, names, sh } = await afterDeleting();
  await sh('touch mine; ck second');
  for (const ref of whole(1, 2, 3, 4)) await ws.delete(ref);
  await ws.gc();
  await sh('touch later');
  await ws.undo();
  await expect(ws.undo()).rejects.toMatchObject(REFUSED);
  expect(await names()).toBe('1234mine');
});
