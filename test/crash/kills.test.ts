import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { expectSound, RealWorkspace, unlessKilled } from '../model/real-workspace.js';
import { announce, count, type Job, killIfAlive, NO_TIME_LIMIT, Random, until } from '../support/index.js';
import { hasBlockedNotification, hasStoreOpen, isStopped, serversOf } from './processes.js';

const KILLS = count('KILLS', 7, 1000);
const WRITERS = [0, 1, 2];
const BASE = 'base';

/** Writers at work, and a server that is killed under them. */
class Round {
  /** The checkpoints that acknowledged rollbacks took. */
  readonly #saved: (string | null)[] = [];
  #writers: Job[] = [];
  #rollingBack = false;
  #over = false;

  constructor(
    private readonly real: RealWorkspace,
    private readonly random: Random,
    private readonly tally: Record<string, number>,
  ) {}

  async play(rollbacks: boolean, kills: Kill[]): Promise<void> {
    const writers = WRITERS.map((number) =>
      this.#python('write', number, this.random.below(1e9), +rollbacks),
    );
    [this.#writers, this.#rollingBack] = [writers, rollbacks];
    for (const writer of writers) await writer.printed('.');
    const killing = this.#kill(kills).finally(() => (this.#over = true));
    await Promise.all([
      killing,
      this.#keepCollecting(this.random.fork()),
      rollbacks && this.#keepRollingBack(this.random.fork()),
    ]);
    const outputs = await Promise.all(writers.map((writer) => writer.output()));
    await this.#expectAllKept(outputs.map((output) => JSON.parse(output.replace(/^\.+/, ''))));
    await this.#reset();
  }

  async atRandom(): Promise<number> {
    const { serverPid } = await until('a server', () => this.#status());
    await this.#progress();
    await sleep(this.random.below(this.random.oneIn(15) ? 1200 : 50));
    return this.#end(serverPid!);
  }

  async duringRecovery(): Promise<void> {
    const { keeperPid } = await until('a server', () => this.#status());
    const first = await this.atRandom();
    const recovering = () => serversOf(keeperPid!).find((pid) => pid !== first && hasStoreOpen(pid));
    const second = await until('a successor', recovering);
    await sleep(this.random.below(40));
    this.#end(second);
    this.tally['during recovery']++;
  }

  /** Stopping the server holds it in whatever it is doing, so this can be sure of the moment. */
  async whileNotifying(): Promise<void> {
    const pid = (await until('a server', () => this.#status())).serverPid!;
    await until('a blocked notification', async () => {
      if (!hasBlockedNotification(pid)) return false;
      process.kill(pid, 'SIGSTOP');
      await until('the server to stop', () => isStopped(pid));
      await sleep(5);
      return hasBlockedNotification(pid) || !process.kill(pid, 'SIGCONT');
    });
    this.#end(pid);
    this.tally['with a notification blocked']++;
  }

  /** However busy the machine is, each server gets some work done before it is killed. */
  async #progress(): Promise<void> {
    const [marks, { rollbacks }] = [this.#writers.map(({ stdout }) => stdout.length), this.tally];
    const moved = ({ stdout, stderr }: Job, i: number) => stdout.length > marks[i] || stderr !== '';
    await until('the writers', () => this.#writers.every(moved));
    if (this.#rollingBack && this.random.oneIn(2))
      await until('a rollback', () => this.tally.rollbacks > rollbacks);
  }

  /** Only a server that answers counts: an unanswered `status` may name one that is still dying. */
  async #status() {
    const status = await this.real.workspace.status();
    return status.mounted ? status : undefined;
  }

  async #kill(kills: Kill[]): Promise<void> {
    for (const kill of kills) await this[kill]();
  }

  #end(pid: number): number {
    killIfAlive(pid);
    this.tally.kills++;
    return pid;
  }

  async #keepRollingBack(random: Random): Promise<void> {
    for (; !this.#over; await sleep(random.below(30))) {
      const result = await unlessKilled(this.real.workspace.rollback(BASE));
      this.tally[result ? 'rollbacks' : 'interrupted rollbacks']++;
      if (result?.saved) this.#saved.push(result.saved);
    }
  }

  /** What the round before deleted is garbage too. */
  async #keepCollecting(random: Random): Promise<void> {
    for (; !this.#over; await sleep(random.below(30))) {
      const result = await unlessKilled(this.real.workspace.gc({ exhaustive: random.oneIn(4) }));
      this.tally[result ? 'collections' : 'interrupted collections']++;
    }
  }

  /** Each rollback saved what it took away, so every call is in exactly one checkpoint or in the live tree. */
  async #expectAllKept(reports: { calls: number; log: string; names: string[] }[]): Promise<void> {
    const saved = await this.#safetyCheckpoints();
    expect(saved).toEqual(expect.arrayContaining(this.#saved));
    const states = [...saved.map((name) => `.epochfs/checkpoints/${name}`), '.'];
    expect(JSON.parse(await this.#python('gather', WRITERS.length, ...states).output())).toEqual({
      logs: reports.map(({ log }) => log),
      names: reports.flatMap(({ names }) => names).sort(),
    });
    for (const { calls } of reports) this.tally.calls += calls;
  }

  async #reset(): Promise<void> {
    await expectSound(this.real.workspace);
    await this.real.workspace.rollback(BASE);
    for (const name of await this.#safetyCheckpoints()) await this.real.workspace.delete(name);
  }

  async #safetyCheckpoints(): Promise<string[]> {
    const all = await until('a list', () => unlessKilled(this.real.workspace.list()));
    return all.map(({ name }) => name).filter((name) => name !== BASE);
  }

  #python(...args: unknown[]): Job {
    const { box } = this.real;
    const script = join(import.meta.dirname, 'writers.py');
    return box.spawn(['python3', '-S', '-u', script, ...args.map(String)], { cwd: box.dir });
  }
}

type Kill = 'atRandom' | 'duringRecovery' | 'whileNotifying';

/** `duringRecovery` kills twice. The first two rounds, with seven kills, have every kind. */
const ROUNDS: [rollbacks: boolean, Kill[]][] = [
  [true, ['atRandom', 'whileNotifying', 'duringRecovery']],
  [false, ['atRandom', 'duringRecovery']],
  [true, ['atRandom', 'whileNotifying', 'duringRecovery', 'atRandom', 'whileNotifying', 'atRandom']],
  [false, ['atRandom', 'atRandom', 'duringRecovery', 'atRandom', 'atRandom', 'atRandom']],
  [true, ['atRandom', 'atRandom', 'atRandom', 'duringRecovery', 'duringRecovery']],
];
/** A new store now and then keeps each fsck short. */
const ROUNDS_PER_STORE = 6;

test(
  'killing the server under writers, rollbacks and collection loses nothing, and repeats nothing',
  NO_TIME_LIMIT,
  async () => {
    announce(`kills: ${KILLS} to make`);
    const random = new Random();
    const names = [
      'kills',
      'during recovery',
      'with a notification blocked',
      'calls',
      'rollbacks',
      'interrupted rollbacks',
      'collections',
      'interrupted collections',
    ];
    const tally = Object.fromEntries(names.map((name) => [name, 0]));
    while (tally.kills < KILLS) {
      await RealWorkspace.run(async (real) => {
        await real.box.sh(`mkdir left right; touch ${WRITERS.map((number) => `log${number}`).join(' ')}`);
        await real.workspace.checkpoint({ name: BASE });
        for (let round = 0; round < ROUNDS_PER_STORE && tally.kills < KILLS; round++)
          await new Round(real, random.fork(), tally).play(...ROUNDS[round % ROUNDS.length]);
      });
    }
    announce(`kills: ${names.map((name) => `${tally[name]} ${name}`).join(', ')}; nothing lost or repeated`);
  },
);
