import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  announce,
  count,
  type Fixture,
  mounted,
  NO_TIME_LIMIT,
  openFixture,
  Random,
} from '../support/index.js';

const [ROUNDS, MOVES] = [count('UNDO_ROUNDS', 6, 400), 40];

/** Makes one random change for each seed that it reads. Every line that it writes is new, and names its author. */
const WRITER = `
import json, random, shutil, sys, contextlib
def tree():
    return {os.path.join(top, name)[2:]: None if name in dirs else open(os.path.join(top, name)).read()
            for top, dirs, files in os.walk('.') for name in dirs + files}
def change(author):
    paths = tree()
    files = sorted(path for path in paths if paths[path] is not None)
    fresh = lambda n: [f'{author} {random.getrandbits(48)}\\n' for _ in range(n)]
    anywhere = lambda: os.path.join(random.choice(['.'] + sorted(set(paths) - set(files))), random.choice('abcdef'))
    def edit():
        path = random.choice(files)
        lines = paths[path].splitlines(True)
        at = random.randrange(len(lines) + 1)
        lines[at:at + random.randrange(2)] = fresh(random.randrange(3))
        saved = random.choice([path, 'temporary'])
        with open(saved, 'w') as file: file.writelines(lines)
        os.rename(saved, path)
    def create():
        with open(anywhere(), 'x') as file: file.writelines(fresh(30))
    def move():
        target = anywhere()
        if not os.path.exists(target) or random.random() < 0.2: os.rename(random.choice(sorted(paths)), target)
    def remove():
        path = random.choice(sorted(paths))
        os.unlink(path) if path in files else shutil.rmtree(path)
    kinds = [edit] * 10 + [create, create, move, move, move, remove, lambda: os.mkdir(anywhere())]
    with contextlib.suppress(OSError): random.choice(kinds if len(files) > 3 else [create])()
print('ready')
for line in sys.stdin:
    id, author = line.split()
    random.seed(id)
    if author != '-': change(author)
    print(json.dumps(tree(), sort_keys=True)); print('done', id)`;

type Tree = Record<string, string | null>;
const linesOf = (tree: Tree) =>
  new Set(Object.values(tree).flatMap((text) => text?.split('\n').filter(Boolean) ?? []));
const without = (a: Set<string>, b: Set<string>) => [...a].filter((line) => !b.has(line));

async function writer({ box }: Fixture) {
  const job = box.startPython(WRITER);
  await job.printed('ready');
  const write = async (id: number, author = '-'): Promise<Tree> => {
    job.stdout = '';
    job.send(`${id} ${author}`);
    await job.printed(`done ${id}\n`);
    return JSON.parse(job.stdout.split('\n')[0]);
  };
  return Object.assign(write, { pid: job.pid });
}

class Game {
  tree: Tree = {};
  readonly log: string[] = [];
  /** The lines that each turn removed, and did not write itself. */
  readonly removed = new Map<string, Set<string>>();
  /** To move a file over another is to write its lines there, whoever wrote them first. */
  readonly adopted: string[] = [];
  readonly open = new Map<string, string>();
  /** For each undo that can be redone, the lines that it took away and those that it brought back. */
  undos: { session: string; gone: string[]; back: string[] }[] = [];

  constructor(
    readonly fixture: Fixture,
    readonly random: Random,
    readonly writers: Record<string, Awaited<ReturnType<typeof writer>>>,
    readonly tally: Record<string, number>,
  ) {}

  look = async () => (this.tree = await this.writers.person(this.random.below(2 ** 31)));

  async write(who: string): Promise<void> {
    const { ws } = this.fixture;
    if (who !== 'person' && !this.open.has(who))
      this.open.set(who, `${who}/${(await ws.beginTurn(who)).turn}`);
    const [author, old, before] = [this.open.get(who) ?? who, this.tree, linesOf(this.tree)];
    this.tree = await this.writers[who](this.random.below(2 ** 31), author);
    for (const [path, text] of Object.entries(this.tree))
      if (text && path in old && text !== old[path] && Object.values(old).includes(text))
        this.adopted.push(...text.split('\n'));
    const removed = without(before, linesOf(this.tree)).filter((line) => !line.startsWith(`${author} `));
    this.removed.set(author, new Set([...(this.removed.get(author) ?? []), ...removed]));
    this.log.push(`${author}: ${Object.keys(this.tree)}`);
  }

  async endTurns(sessions = [...this.open.keys()]): Promise<void> {
    for (const session of sessions) if (this.open.delete(session)) await this.fixture.ws.endTurn(session);
  }

  /** Undefined if it was refused, and then nothing has changed. */
  async attempt<T>(name: string, options: object): Promise<T | undefined> {
    await this.endTurns();
    const before = this.tree;
    const result = await this.fixture.ws[name](options).catch((error) => {
      expect(['CONFLICT', 'NOTHING_TO_DO', 'CHECKPOINT_NOT_FOUND'], error.message).toContain(error.code);
      this.log.push(error.message);
      this.tally[error.code] = (this.tally[error.code] ?? 0) + 1;
    });
    await this.look();
    this.log.push(
      `${name} ${JSON.stringify(options)} ${JSON.stringify(result?.droppedTurns)}: ${Object.keys(this.tree)}`,
    );
    if (!result) expect(this.tree, 'after a refusal').toEqual(before);
    else
      for (const key of [name, ...result.merged.map(() => 'merged')])
        this.tally[key] = (this.tally[key] ?? 0) + 1;
    return result;
  }

  async undo(): Promise<void> {
    const { random, tree } = this;
    const session = random.pick(Object.keys(this.writers).slice(1));
    const options = random.pick([{}, {}, { steps: 2 }, { session }, { session, turn: 1 + random.below(3) }]);
    const result = await this.attempt('undo', options);
    if (!result) return;
    const turns: string[] = result.droppedTurns.map(({ session, turn }) => `${session}/${turn}`);
    const [before, after] = [linesOf(tree), linesOf(this.tree)];
    const isTheirs = (line: string) => turns.includes(line.split(' ')[0]);
    expect(
      without(before, after).filter((line) => !isTheirs(line)),
      "others' lines that were lost",
    ).toEqual([]);
    if (turns.length === 1) {
      expect(without(after, new Set(this.adopted)).filter(isTheirs), "the turn's lines that stayed").toEqual(
        [],
      );
      const removed = this.removed.get(turns[0])!;
      expect(
        without(after, before).filter((line) => !removed.has(line)),
        'lines from nowhere',
      ).toEqual([]);
    }
    if (turns.length === 1 && random.oneIn(2))
      return void this.undos.push({
        session: result.step.session,
        gone: without(before, after),
        back: without(after, before),
      });
    await this.attempt('redo', { steps: turns.length });
    expect(this.tree, 'after an undo and its redo').toEqual(tree);
  }

  async redo(): Promise<void> {
    const session = this.random.pick([undefined, ...Object.keys(this.writers).slice(1)]);
    const before = linesOf(this.tree);
    if (!(await this.attempt('redo', { session }))) return;
    const [{ gone, back }] = this.undos.splice(
      this.undos.findLastIndex((undo) => undo.session === (session ?? undo.session)),
      1,
    );
    const after = linesOf(this.tree);
    expect(
      without(before, after).filter((line) => !back.includes(line)),
      'lines that a redo lost',
    ).toEqual([]);
    expect(
      gone.filter((line) => !after.has(line)),
      'lines that a redo did not return',
    ).toEqual([]);
  }

  async play(): Promise<void> {
    const { random } = this;
    const [, ...sessions] = Object.keys(this.writers);
    for (let n = 0; n < 6; n++) await this.write('person');
    for (const session of sessions) await this.write(session);
    for (let n = 0; n < MOVES; n++) {
      const roll = random.below(20);
      if (roll < 11) await this.write(random.pick(Object.keys(this.writers)));
      else if (roll < 13) await this.endTurns([random.pick(sessions)]);
      else if (roll < 17) await this.undo();
      else if (roll < 19) await this.redo();
      else if (random.oneIn(4)) await this.fixture.ws.gc();
    }
    await this.endTurns();
  }
}

test(
  "no undo or redo of random turns loses another's line, and a refusal changes nothing",
  NO_TIME_LIMIT,
  async () => {
    announce(`random turns: ${ROUNDS} rounds`);
    const [fixture, random, tally] = [
      await openFixture(await mounted()),
      new Random(),
      {} as Record<string, number>,
    ];
    const { name: start } = await fixture.ws.checkpoint();
    const [person, first, second] = [await writer(fixture), await writer(fixture), await writer(fixture)];
    for (let round = 0; round < ROUNDS; round++) {
      await fixture.ws.rollback(start);
      const writers = { person, [`a${round}`]: first, [`b${round}`]: second };
      for (const [session, { pid }] of Object.entries(writers).slice(1)) await fixture.ws.bind(session, pid);
      const game = new Game(fixture, random.fork(), writers, tally);
      await game
        .play()
        .catch((error) =>
          Promise.reject(
            Object.assign(error, { message: `${error.message}\nround ${round}:\n${game.log.join('\n')}` }),
          ),
        );
    }
    announce(`random turns: ${JSON.stringify(tally)}`);
    expect(tally.undo).toBeGreaterThan(ROUNDS);
    expect((await fixture.ws.fsck({ deep: true })).problems).toEqual([]);
  },
);

test('an undo gives what git merge-file gives, wherever that merges cleanly', NO_TIME_LIMIT, async () => {
  const [{ ws, sh, turn, box }, random] = [await openFixture(await mounted()), new Random()];
  const texts = ['', '}', '{', '  return;', '  a();', '  b();', '\xe9\r'];
  const line = () => (random.oneIn(2) ? random.pick(texts) : `line ${random.below(1000)}`);
  const changed = (lines: string[]) =>
    lines.toSpliced(
      random.below(lines.length),
      random.below(3),
      ...Array.from({ length: random.below(3) }, line),
    );
  const states = Array.from({ length: 10 * ROUNDS }, () => [Array.from({ length: 40 }, line)]);
  for (const state of states) while (state.length < 3) state.push(changed(changed(state.at(-1)!)));
  for (const [at, side] of ['before', 'turn', 'mine'].entries()) {
    mkdirSync(`${box.tmp}/${side}`);
    states.forEach((state, n) =>
      writeFileSync(`${box.tmp}/${side}/${n}`, `${state[at].join('\n')}\n`, 'latin1'),
    );
  }
  await sh('cp $T/before/* .');
  await turn('agent', 'cp $T/turn/* .');
  await sh('cp $T/mine/* .');
  await ws.undo({ markers: true });
  const verdicts = await sh(`for n in *; do
    if git merge-file -p $T/mine/$n $T/turn/$n $T/before/$n >$T/git; then cmp -s $T/git $n && echo same || echo "differs $n"; fi; done`);
  expect(verdicts).toMatch(/^(same\n){10,}$/);
});
