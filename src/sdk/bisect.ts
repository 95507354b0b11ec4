/** Finds the first state in which a command fails, by running it in throwaway forks. */
import { availableParallelism } from 'node:os';
import { LIVE } from '../api/names.js';
import type { BisectResult, BisectRun, DiffStat, StateInfo, TestRun } from '../api/results/index.js';
import { codeOf, EpochfsError } from '../system/errors.js';
import { shellQuote } from '../system/shell.js';
import type { Client } from './client.js';
import { checkTimeout, runTests } from './handoff/tests.js';
import type { BisectOptions } from './options.js';

const SKIP = 125;
const [MOST_JOBS, TIMEOUT_SECONDS, QUOTED_LENGTH] = [4, 600, 300];

type Turn = Pick<BisectResult, 'session' | 'turn' | 'prompt' | 'undo'>;

const NO_TURN: Turn = { session: null, turn: null, prompt: null, undo: null };

function outcomeFor({ exitCode }: TestRun): BisectRun['outcome'] {
  return exitCode === 0 ? 'good' : exitCode === SKIP ? 'skipped' : 'bad';
}

class Search {
  readonly runs: BisectRun[] = [];
  readonly warnings: string[] = [];
  readonly outputs = new Map<string, string>();
  readonly #jobs: number;

  constructor(
    private readonly client: Client,
    private readonly command: string,
    private readonly options: BisectOptions,
  ) {
    this.#jobs = options.jobs ?? Math.min(availableParallelism(), MOST_JOBS);
  }

  outcomeOf({ ref }: StateInfo): BisectRun['outcome'] | undefined {
    return this.runs.find((run) => run.ref === ref)?.outcome;
  }

  /** Every fork is closed before a failure is passed on. */
  async test(states: StateInfo[]): Promise<void> {
    for (let at = 0; at < states.length; at += this.#jobs) {
      const tests = states.slice(at, at + this.#jobs).map((state) => this.#testOne(state));
      await Promise.allSettled(tests);
      await Promise.all(tests);
    }
  }

  /** The first of `states` is good and the last is bad. Gives those from the last good one to the first bad one. */
  async narrow(states: StateInfo[]): Promise<StateInfo[]> {
    const bad = states.findIndex((state, at) => at === states.length - 1 || this.outcomeOf(state) === 'bad');
    const good = states.findLastIndex(
      (state, at) => at === 0 || (at < bad && this.outcomeOf(state) === 'good'),
    );
    const left = states.slice(good, bad + 1);
    const open = left.slice(1, -1).filter((state) => !this.outcomeOf(state));
    if (open.length === 0) return left;
    const spread = Array.from(
      { length: this.#jobs },
      (_, job) => open[Math.floor(((job + 1) * open.length) / (this.#jobs + 1))]!,
    );
    await this.test([...new Set(spread)]);
    return this.narrow(left);
  }

  /** How the command ends once a turn has been undone in a state. Undefined if that cannot be done. */
  async outcomeWithout(
    ref: string,
    session: string,
    turn: number,
  ): Promise<BisectRun['outcome'] | undefined> {
    try {
      return outcomeFor(await this.#run(ref, (fork) => fork.call('undo', { session, turn })));
    } catch (error) {
      if (['CONFLICT', 'NOTHING_TO_DO', 'CHECKPOINT_NOT_FOUND'].includes(codeOf(error) ?? ''))
        return undefined;
      throw error;
    }
  }

  async #run(ref: string, prepare?: (fork: Client) => Promise<unknown>): Promise<TestRun> {
    const { timeoutSeconds = TIMEOUT_SECONDS, signal } = this.options;
    const tests = [{ command: this.command, timeoutSeconds }];
    return (await runTests(this.client, ref, tests, { signal, prepare }, this.warnings))[0]!;
  }

  async #testOne(state: StateInfo): Promise<void> {
    const ran = await this.#run(state.ref);
    const { exitCode, durationMs, outputTail } = ran;
    const run: BisectRun = { ...state, outcome: outcomeFor(ran), exitCode, durationMs };
    this.outputs.set(state.ref, outputTail);
    this.runs.push(run);
    this.options.onRun?.(run);
  }
}

function requireOutcome(search: Search, state: StateInfo, wanted: 'good' | 'bad'): void {
  const { outcome, exitCode } = search.runs.find(({ ref }) => ref === state.ref)!;
  if (outcome === wanted) return;
  const did = {
    good: 'passes',
    skipped: 'skips',
    bad: exitCode === null ? 'runs out of time' : `fails (exit code ${exitCode})`,
  };
  const output = search.outputs.get(state.ref)!.trim().slice(-QUOTED_LENGTH);
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `the command ${did[outcome]} at ${state.name}, which was to be ${wanted}${output && wanted === 'good' ? `: ${output}` : ''}`,
    wanted === 'good'
      ? 'check the command, or name an earlier state'
      : 'check the command, or name a later state',
  );
}

async function turnOf(client: Client, { ref }: StateInfo): Promise<Turn> {
  const [found] = ref === LIVE ? await client.call('openTurns', {}) : [];
  const { session, turn, edge } =
    ref === LIVE ? { ...found, edge: null } : await client.call('show', { ref });
  if (!session || !turn || edge === 'start') return NO_TURN;
  const prompt = (await client.call('list', { session })).find((one) => one.turn === turn)?.message ?? null;
  return { session, turn, prompt, undo: `epochfs undo --session ${shellQuote(session)} --turn ${turn}` };
}

/** Others may have written during the turn. Then it is tried whether undoing the turn mends the state `bad`. */
async function culpritOf(
  search: Search,
  during: Turn,
  bad: string,
  { files, folded }: DiffStat,
): Promise<Turn & Pick<BisectResult, 'writers'>> {
  const { session, turn } = during;
  const writers = [...new Set([...files, ...folded].flatMap(({ sessions = [] }) => sessions))];
  const others = writers.filter((writer) => writer !== session);
  if (session === null || others.length === 0) return { ...during, writers };
  const outcome = writers.includes(session) ? await search.outcomeWithout(bad, session, turn!) : 'bad';
  if (outcome === 'good') return { ...during, writers: [session] };
  return { ...NO_TURN, writers: outcome === 'bad' ? others : writers };
}

export async function bisect(
  client: Client,
  words: string[],
  options: BisectOptions & { good: string },
): Promise<BisectResult> {
  const { good, bad, cwd = '.', jobs = 1 } = options;
  if (!Array.isArray(words) || !words[0] || !Number.isInteger(jobs) || jobs < 1 || jobs > 64)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a bisection needs a command, and from 1 to 64 jobs',
      'see `epochfs bisect --help`',
    );
  checkTimeout(options.timeoutSeconds);
  const states = await client.call('states', { from: good, to: bad });
  if (states.length < 2)
    throw new EpochfsError(
      'NOTHING_TO_DO',
      `nothing has changed from ${good} to ${bad ?? 'now'}`,
      'name an earlier state',
    );
  const search = new Search(
    client,
    `cd ${shellQuote(`./${cwd}`)} || exit ${SKIP}; exec ${words.map(shellQuote).join(' ')}`,
    options,
  );
  await search.test([states[0]!, states.at(-1)!]);
  requireOutcome(search, states[0]!, 'good');
  requireOutcome(search, states.at(-1)!, 'bad');
  const [lastGood, ...candidates] = (await search.narrow(states)) as [StateInfo, ...StateInfo[]];
  const [firstBad, isCertain] = [candidates.at(-1)!, candidates.length === 1];
  const inside =
    options.moments &&
    isCertain &&
    (await client.call('states', { from: lastGood.ref, to: firstBad.ref, moments: true }));
  const way = inside ? await search.narrow([...inside.slice(0, -1), firstBad]) : [lastGood, firstBad];
  const [from, to] = [way[0]!.ref, way.at(-1)!.ref];
  const changes = await client.call('diffStat', { from, to });
  return {
    firstBad: isCertain ? firstBad.name : null,
    lastGood: lastGood.name,
    candidates: candidates.map(({ name }) => name),
    ...(await culpritOf(search, isCertain ? await turnOf(client, firstBad) : NO_TURN, to, changes)),
    moment: to === firstBad.ref ? null : way.at(-1)!,
    from,
    to,
    changes,
    output: search.outputs.get(to)!,
    runs: search.runs,
    warnings: [...new Set(search.warnings)],
  };
}
