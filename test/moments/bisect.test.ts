import { expect, test } from 'vitest';
import {
  count,
  mounted,
  mountsUnder,
  NO_TIME_LIMIT,
  projectRoot,
  Random,
  sharedFixture,
  until,
} from '../support/index.js';

const fixture = sharedFixture();
const failsWithBug = ['sh', '-c', '! grep -q bug f'];

async function history(...scripts: string[]) {
  const { a, sh, turn } = fixture();
  await sh(`touch f; ck ${a}`);
  for (const script of scripts) await turn(a, script);
}

test(
  'it finds a planted fault among the turns of an npm project, and names the undo that mends it',
  NO_TIME_LIMIT,
  async () => {
    const { box, ws, a, as, sh } = fixture();
    const turns = count('BISECT_TURNS', 12, 200);
    const planted = 1 + new Random().below(turns);
    await sh(`git init -q; echo node_modules >.gitignore; mkdir lib
    echo '{"name":"app","version":"1.0.0","scripts":{"test":"node test.js"}}' >package.json
    npm install --offline --install-links --no-audit --no-fund --ignore-scripts "$(npm pack --ignore-scripts --silent --pack-destination "$T" ${projectRoot}/node_modules/ignore | sed "s,^,$T/,")"
    echo 'exports.sum = (a, b) => a + b;' >lib/sum.js
    echo 'require("ignore"); require("assert").equal(require("./lib/sum").sum(2, 3), 5);' >test.js; ck ${a}`);
    for (let turn = 1; turn <= turns; turn++) {
      await ws.beginTurn(a, { message: `task ${turn}` });
      await as(
        a,
        turn === planted
          ? "sed -i 's/a + b/a - b/' lib/sum.js"
          : `echo 'exports.n = ${turn};' >lib/m${turn}.js`,
      );
      await ws.endTurn(a);
    }
    // Each fork has the packages as they then were.
    await sh('ck $b; rm -r node_modules');
    const before = await box.tree();
    const result = JSON.parse(await box.sh(`epochfs bisect ${a} $b --json --jobs 2 -- npm test`));
    expect(result).toMatchObject({
      first_bad: expect.stringMatching(`^after-turn-${planted}-`),
      session: a,
      turn: planted,
      prompt: `task ${planted}`,
    });
    expect(result.runs.length).toBeLessThanOrEqual(2 + 2 * Math.ceil(Math.log(turns) / Math.log(3)));
    expect(await box.tree()).toEqual(before);
    expect((await ws.status()).forks).toEqual([]);
    await box.sh(`epochfs recover node_modules; ${result.undo}; npm test`);
  },
);

test('it prints the turn and its diff, and --moments goes on inside it', async () => {
  const { box, a } = fixture();
  await history('echo 1 >>f', 'echo a >g; echo b >g; echo bug >>f; echo c >g; echo d >g; echo 2 >>f');
  const printed = await box.sh(`epochfs bisect ${a} --moments -- sh -c '! grep -q bug f'`);
  expect(printed).toContain(`Turn 2 of session ${a}\nIt broke at the moment of`);
  expect(printed).toContain(' 1\n+bug\n');
  expect(printed).not.toContain('\n+2');
  expect(printed).toContain(`To undo just that turn: epochfs undo --session ${a} --turn 2`);
});

test('exit code 125 skips, and both ends are checked first', async () => {
  const { ws, a } = fixture();
  await history('touch skip', 'rm skip; echo bug >f', 'echo more >>f');
  const skipping = await ws.bisect(a, ['sh', '-c', '[ -e skip ] && exit 125; ! grep -q bug f']);
  expect(skipping).toMatchObject({
    firstBad: null,
    candidates: [expect.stringContaining('turn-1'), expect.stringContaining('turn-2')],
  });
  await expect(ws.bisect(a, ['true'])).rejects.toThrow('which was to be bad');
  await expect(ws.bisect(a, ['false'])).rejects.toThrow('which was to be good');
  await expect(ws.bisect('latest', failsWithBug, { bad: a })).rejects.toThrow('does not descend');
});

test('a timeout and Ctrl-C leave no fork behind', async () => {
  const { box, ws, a } = fixture();
  await history('echo 1 >f', 'echo bug >f');
  const hangs = ['sh', '-c', 'if grep -q bug f; then sleep 600; fi'];
  expect(await ws.bisect(a, hangs, { timeoutSeconds: 3 })).toMatchObject({ turn: 2 });
  const job = box.spawn([
    'epochfs',
    'bisect',
    '-w',
    box.dir,
    a,
    '--',
    'sh',
    '-c',
    'touch "$T/started"; sleep 600',
  ]);
  await until('a run to start', async () => (await box.trySh('[ -e "$T/started" ]')).code === 0);
  process.kill(job.pid, 'SIGINT');
  expect((await job.result()).code).toBe(130);
  expect((await ws.status()).forks).toEqual([]);
  expect(mountsUnder(box.root)).toEqual([box.dir]);
});

test.each([
  ['true', 'echo bug >f', false],
  ['echo 1 >g', 'echo bug >f', false],
  ['echo bug >f', 'echo 1 >g', true],
])(
  'when a turn does `%s` and a person `%s` meanwhile, it blames the one who broke it',
  async (agent, person, isTurn) => {
    const { ws, a, as, sh } = fixture();
    await history();
    await ws.beginTurn(a);
    await as(a, agent);
    await sh(person);
    await ws.endTurn(a);
    expect(await ws.bisect(a, failsWithBug)).toMatchObject(
      isTurn
        ? { session: a, turn: 1, writers: [a] }
        : { session: null, turn: null, undo: null, writers: [null] },
    );
    expect((await ws.status()).forks).toEqual([]);
  },
);

test('from a time before the history begins, it starts where a diff does', async () => {
  const box = await mounted('echo fine >f');
  await box.sh('echo bug >f; ck broke');
  const said = await box.sh(`epochfs bisect @2h -- sh -c '! grep -q bug f' 2>&1`);
  const [note] = (await box.sh('epochfs diff @2h 2>&1')).match(/@2h is before .* starts at mount-\S+/)!;
  expect(said).toContain(note);
  expect(said).toContain('-fine\n+bug');
});
