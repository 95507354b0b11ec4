import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { SLOW, type Contender, type ContenderName, type Fill, type Place } from './contenders/contender.js';
import type { Results } from './results.js';
import { checkout, sh, timeScript } from './shell.js';
import type { Size } from './sizes.js';

export interface Suite {
  name: string;
  summary: string;
  /** Too long for the default run. */
  onRequest?: boolean;
  /** Takes a third of the rounds, as a slow contender does. */
  slow?: boolean;
  run(bench: Bench): Promise<void>;
}

export interface Setting {
  scratch: string;
  size: Size;
  rounds: number;
  /** Those that were asked for and can run here. */
  contenders: ContenderName[];
  interrupted: AbortSignal;
}

const leaveEmpty: Fill = () => Promise.resolve();

/** The rounds that something slow takes, which the output then mentions. */
export function fewerRounds(who: string, rounds: number, results: Results): number {
  const fewer = Math.ceil(rounds / 3);
  if (fewer < rounds) results.notes.add(`${who} is slow, and took ${fewer} of ${rounds} rounds.`);
  return fewer;
}

/** What a suite works with. It owns the suite's places and directories, until `dispose`. */
export class Bench {
  readonly size: Size;
  readonly #setting: Setting;
  readonly #places: Place[] = [];
  readonly #directories: string[] = [];

  constructor(
    setting: Setting,
    readonly results: Results,
  ) {
    this.#setting = setting;
    this.size = setting.size;
  }

  get rounds(): number {
    return this.#setting.rounds;
  }

  /** An empty directory outside every place. */
  async directory(): Promise<string> {
    const dir = await mkdtemp(join(this.#setting.scratch, 'd'));
    this.#directories.push(dir);
    return dir;
  }

  /** A place for each of `contenders` that takes part in this run, in the same order. */
  async open<P extends Place>(contenders: Contender<P>[], fill = leaveEmpty): Promise<P[]> {
    const places: P[] = [];
    for (const contender of contenders.filter(({ name }) => this.#setting.contenders.includes(name))) {
      this.#setting.interrupted.throwIfAborted();
      const place = await contender.open(await this.directory(), fill);
      this.#places.push(place);
      places.push(place);
    }
    return places;
  }

  /**
   * Gives each place `perRound` turns a round, one place after another, so that a change in the machine's
   * load falls on all of them. The order is reversed each time, since no one should always follow the same one.
   */
  async inTurns<P extends Place>(
    places: P[],
    turn: (place: P, n: number) => Promise<void>,
    perRound = 1,
  ): Promise<void> {
    for (let n = 0; n < this.rounds * perRound; n++) {
      for (const place of n % 2 === 0 ? places : places.toReversed()) {
        if (n >= this.#roundsOf(place) * perRound) continue;
        await this.settle();
        await turn(place, n);
      }
    }
  }

  /** Writes back what earlier work left dirty, so that the next measurement does not pay for it. */
  async settle(): Promise<void> {
    this.#setting.interrupted.throwIfAborted();
    await sh('sync -f "$1"', this.#setting.scratch);
  }

  /** Runs a script in a place and records its time. */
  async time(work: string, place: Place, script: string, ...args: (string | number)[]): Promise<void> {
    await this.settle();
    this.results.record(work, place.contender, await timeScript(place.dir, script, ...args));
  }

  /** Throws unless all the places hold the same tree. `.git` is left out: its index holds inode numbers. */
  async checkSameTree(places: Place[]): Promise<void> {
    const digests = new SameOutcome();
    for (const place of places) digests.check(place, await digest(place.dir));
  }

  async dispose(): Promise<void> {
    for (const place of this.#places) {
      await place.close().catch((error) => this.results.failures.push(`closing ${place.dir}: ${error}`));
    }
    await sh('rm -rf --one-file-system "$@"', ...this.#directories);
  }

  #roundsOf({ contender }: Place): number {
    return SLOW.includes(contender) ? fewerRounds(contender, this.rounds, this.results) : this.rounds;
  }
}

export function digest(dir: string): Promise<string> {
  return sh('bash "$1" "$2" .git', join(checkout, 'bench/digest.sh'), dir);
}

/** Throws unless the place holds the tree with the `expected` digest. */
export async function checkTree({ contender, dir }: Place, expected: string): Promise<void> {
  if ((await digest(dir)) !== expected)
    throw new Error(`${contender} does not hold the tree that it was given`);
}

/** Holds every contender to the outcome of the first, for work whose result is gone by the end of a turn. */
export class SameOutcome {
  #first?: { contender: ContenderName; outcome: string };

  check({ contender }: Place, outcome: string): void {
    this.#first ??= { contender, outcome };
    if (outcome === this.#first.outcome) return;
    throw new Error(
      `${contender} ended with ${outcome}, but ${this.#first.contender} with ${this.#first.outcome}`,
    );
  }
}
