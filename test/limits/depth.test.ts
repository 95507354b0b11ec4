/** Every command on a deep tree, under a cap on the server's processor time and memory. */
import { expect, test } from 'vitest';
import { pidOf } from '../faults/damage.js';
import { longTest, count, mounted, NO_TIME_LIMIT, openFixture } from '../support/index.js';
import { cpuSeconds, peakMegabytes } from './support.js';

const DEPTH = count('DEPTH', 1200, 5000);
/** The commands take a fraction of this. With a walk to the root for each path, they would take many times more. */
const [MAX_SECONDS, MAX_MEGABYTES] = [DEPTH / 100, 1500];

/** Runs `step` at each level, from the top down. No path is ever longer than one name. */
const descend = (name: string, step: string, depth = DEPTH) =>
  `python3 -S -c 'import os
os.chdir("top")
for n in range(${depth}): ${step}; os.chdir("${name}")'`;
const build = (name: string, depth = DEPTH) =>
  `mkdir top; ${descend(name, `os.mkdir("${name}"); open("f", "w").write(f"{n}\\n")`, depth)}`;
const expectWhole = (name: string, depth = DEPTH) =>
  descend(name, 'assert open("f").read() == f"{n}\\n"', depth);

async function cappedFixture() {
  const fixture = await openFixture(await mounted('git init -q --template=; echo "*.log" >.gitignore'));
  const server = pidOf(fixture.box, 'server')!;
  const capped = async <T>(what: string, run: () => Promise<T>): Promise<T> => {
    const start = cpuSeconds(server);
    const result = await run();
    expect(cpuSeconds(server) - start, what).toBeLessThan(MAX_SECONDS);
    expect(peakMegabytes(server), what).toBeLessThan(MAX_MEGABYTES);
    return result;
  };
  await fixture.sh('ck empty');
  return { ...fixture, capped, server };
}

test('reading', NO_TIME_LIMIT, async () => {
  const { ws, sh, capped } = await cappedFixture();
  await sh(`${build('d')}; ck built`);
  const deepest = `top/${'d/'.repeat(DEPTH - 1)}f`;
  expect(await capped('diff', () => ws.diff('empty', 'built'))).toHaveLength(2 * DEPTH + 1);
  expect(await capped('stat', () => sh('epochfs diff empty built --stat | tail -n 1'))).toContain(
    `+${DEPTH} -0`,
  );
  expect(await capped('patch', () => sh('epochfs diff empty built --patch | grep -c "^diff "'))).toBe(
    `${DEPTH}\n`,
  );
  expect(await capped('log', () => ws.fileLog(deepest))).toHaveLength(1);
  expect((await capped('du', () => ws.du())).paths).toContainEqual(expect.objectContaining({ path: 'top' }));
  expect(await capped('fsck', () => ws.fsck({ deep: true }))).toMatchObject({ ok: true });
  await capped('save', () => ws.save({ label: 'deep' }));
  await sh(`${descend('d', `n == ${DEPTH - 1} and open("f", "w").write("x")`)}`);
  const { integrity, drift } = await capped('verify', () => ws.verify('deep'));
  expect([integrity.ok, drift!.changes.length]).toEqual([true, 1]);
  await sh('mv top moved');
  await capped('patch of a move', () => sh('epochfs diff built --patch >/dev/null'));
});

test('going back', NO_TIME_LIMIT, async () => {
  const { ws, sh, turn, fork, capped } = await cappedFixture();
  await turn('agent', build('d'));
  await sh('ck built');
  await capped('undo', () => ws.undo());
  expect(await sh('ls')).toBe('');
  await capped('redo', () => ws.redo());
  await sh(expectWhole('d'));
  await capped('rollback away', () => ws.rollback('empty'));
  expect(await sh('ls')).toBe('');
  await capped('revert of one file', () => ws.revert('built', { paths: [`top/${'d/'.repeat(DEPTH - 1)}f`] }));
  await capped('revert', () => ws.revert('built'));
  await sh(expectWhole('d'));
  await ws.rollback('empty');
  const side = await fork('side');
  await sh(build('d'), side.path);
  await capped('merge', () => side.merge());
  await sh(expectWhole('d'));
  await ws.rollback('empty');
  await capped('rollback', () => ws.rollback('built'));
  await sh(expectWhole('d'));
  expect((await capped('purge', () => ws.purge('top'))).files).toBeGreaterThanOrEqual(DEPTH);
  expect(await sh('ls')).toBe('');
  expect(await ws.fsck()).toMatchObject({ ok: true });
});

longTest('paths that add up to gigabytes are refused, and a rollback still works', async () => {
  const { ws, sh, capped, box, server } = await cappedFixture();
  const name = 'n'.repeat(255);
  await sh(`${build(name, 5000)}; ck built`);
  for (const run of [() => ws.diffStat('empty'), () => ws.revert('empty')])
    await capped('refusal', () => expect(run()).rejects.toThrow('more than the limit of 512 MiB'));
  await capped('du', () => ws.du());
  await capped('rollback away', () => ws.rollback('empty'));
  await capped('rollback', () => ws.rollback('built'));
  await sh(expectWhole(name, 5000));
  expect(pidOf(box, 'server')).toBe(server);
});
