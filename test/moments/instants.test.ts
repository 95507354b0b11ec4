import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import {
  announce,
  count,
  mounted,
  NO_TIME_LIMIT,
  openWorkspace,
  Random,
  sharedFixture,
  transcript,
} from '../support/index.js';

const at = (time: number) => `@${new Date(time).toISOString()}`;

describe('a time as a REF', () => {
  const fixture = sharedFixture();
  /** Writes, and gives a time at which the tree was so. */
  const state = async (script: string) => {
    await fixture().sh(script);
    await fixture().ws.diff('@now');
    await sleep(2);
    return at(Date.now());
  };

  test('works in each command, which says what moment it took', async () => {
    const { box, ws, a, files, fork } = fixture();
    box.env.then = await state('echo 1 >f');
    await state('echo 2 >f; echo new >g');
    const said = await box.sh('epochfs cat $then f 2>&1');
    expect(said).toMatch(/^note: @\S+ is the moment of \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \(epoch\/\d+\)\n1\n$/);
    expect((await ws.diff(box.env.then)).map(({ path }) => path)).toEqual(['f', 'g']);
    await ws.export(box.env.then, `${box.tmp}/out`);
    expect(await files(`${box.tmp}/out`)).toEqual({ f: '1' });
    expect(await files((await fork('old', ws, box.env.then)).path)).toEqual({ f: '1' });
    await ws.revert(box.env.then, { paths: ['f'] });
    expect(await files()).toEqual({ f: '1', g: 'new' });
    await ws.checkpoint({ name: a, at: box.env.then });
    await ws.gc({ exhaustive: true });
    await ws.rollback(a);
    expect(await files()).toEqual({ f: '1' });
  });

  test('means the line that was live then', async () => {
    const { ws, a, sh } = fixture();
    await sh(`echo base >f; ck ${a}`);
    const abandoned = await state('echo abandoned >f');
    await ws.rollback(a);
    const back = await state('true');
    await state('echo later >f');
    expect(String(await ws.readFile(abandoned, 'f'))).toBe('abandoned\n');
    expect(String(await ws.readFile(back, 'f'))).toBe('base\n');
  });

  test('loses to a checkpoint of that name, and is refused before the earliest moment', async () => {
    const { box, ws, sh } = fixture();
    await sh('echo named >f; ck @1h; echo other >f');
    expect(String(await ws.readFile('@1h', 'f'))).toBe('named\n');
    expect(await transcript(box, 'epochfs cat @2w f')).toMatch(
      /@2w is older than what is kept: the earliest moment is YYYY-MM-DD hh:mm:ss/,
    );
    const earliest = (await ws.du()).moments.earliest!;
    await expect(ws.diff(`@${earliest}`)).resolves.toBeInstanceOf(Array);
  });

  test('gets a hint if it lacks its @ or its quotes', async () => {
    const { box, ws } = fixture();
    for (const ref of ['10m', '20:43'])
      await expect(ws.diff(ref)).rejects.toHaveProperty('hint', expect.stringContaining(`@${ref}`));
    for (const [command, time] of [
      ['rollback', '@2 hours ago'],
      ['revert', '@yesterday 9:05'],
    ])
      expect((await box.trySh(`epochfs ${command} ${time}`)).stderr).toContain(`in quotes: "${time}"`);
  });

  test("is read in the zone of the shell that types it, not the server's", async () => {
    const { box } = fixture();
    const then = Date.parse((await state('echo 1 >f')).slice(1));
    await state('echo 2 >f');
    const inTokyo = new Date(then + 9 * 3_600_000).toISOString().slice(11, -1);
    expect(await box.sh(`TZ=Asia/Tokyo epochfs cat @${inTokyo} f`)).toBe('1\n');
  });
});

test.each(['true', 'touch old'])('a diff from before the first mount starts at it (%s)', async (prepare) => {
  const box = await mounted(prepare);
  const ws = await openWorkspace(box);
  await box.sh('echo 1 >f');
  expect(await ws.diff('@10m')).toMatchObject([{ path: 'f', kind: 'added' }]);
  await expect(ws.rollback('@10m')).rejects.toThrow('older than what is kept');
});

/** Step n leaves `n` at the end of `log`, in `d<n % 7>/last` and as the only `only-*`, so a tree tells which steps it has. */
const WRITER = `
  import time
  n = 0
  while not os.path.exists("../t/stop"):
    n += 1
    os.makedirs(f"d{n % 7}", exist_ok=True)
    with open(f"d{n % 7}/last", "w") as f: f.write(str(n))
    os.rename(f"only-{n - 1}", f"only-{n}")
    with open("log", "a") as f: f.write(f"{n}\\n")
    print(n, int(time.time() * 1000))
    time.sleep(0.02)`;

test(
  'rolling back to a time gives a state from within a second of it, after collection, a kill and a rebuilt index',
  NO_TIME_LIMIT,
  async () => {
    const [random, rounds] = [new Random(), count('INSTANTS', 6, 60)];
    announce(`${rounds} instants under a writer`);
    const box = await mounted('touch only-0 log');
    const ws = await openWorkspace(box);
    const writer = box.startPython(WRITER);
    await writer.printed('1 ');
    const times = [];
    for (let round = 0; round < rounds; round++) {
      await sleep(random.below(900));
      times.push(Date.now());
    }
    fs.writeFileSync(join(box.tmp, 'stop'), '');
    const ends = (await writer.output())
      .trim()
      .split('\n')
      .map((line) => Number(line.split(' ')[1]));

    const check = async (time: number) => {
      await ws.rollback(at(time));
      const [log, only, lasts] = (
        await box.sh('wc -l <log; echo only-*; for f in d*/last; do echo -n "$(cat $f 2>/dev/null) "; done')
      ).split('\n');
      const done = Number(log);
      // It is the state after step `done`, with any part of the next, so it lasted from one end to the other.
      expect([`only-${done}`, `only-${done + 1}`]).toContain(only);
      for (const last of lasts.split(' ').filter(Boolean).map(Number))
        expect(Math.abs(last - (done - 2.5))).toBeLessThan(4);
      expect(ends[done - 2] ?? 0).toBeLessThanOrEqual(time + 1000);
      expect(ends[done] ?? Infinity).toBeGreaterThanOrEqual(time - 1000);
    };
    const harms = [
      async () => {},
      () => ws.gc(),
      async () => (await box.killDaemons(), box.mount()),
      async () => {
        await box.killDaemons();
        await box.sh('rm -r "$EPOCHFS_HOME"/workspaces/*/store/index', { cwd: box.tmp });
        await box.mount();
      },
    ];
    for (const [n, harm] of harms.entries()) {
      await harm();
      // A rollback makes its moment a checkpoint, so each harm gets times that none has used.
      for (const time of times.filter((_, index) => index % harms.length === n)) await check(time);
    }
    for (const time of times) await check(time);
    expect((await ws.fsck({ deep: true })).problems).toEqual([]);
  },
);
