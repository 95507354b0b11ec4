import { setTimeout as sleep } from 'node:timers/promises';
import { marginOf } from '../../history/budget.js';
import type { Relief, Store } from '../../store/index.js';

const MB = 1 << 20;
/** The disk is measured again after a megabyte of writes, or this long, since other programs use it too. */
const MEASURE_EVERY_MS = 50;
/** The wait for each megabyte grows from the first to the second as the margin is used up. */
const [SHORTEST_MS, LONGEST_MS] = [50, 20_000];
/** With less than this part of the margin left, the next write may be refused. Packing takes that room for a moment. */
const LAST_PART = 1 / 4;
const POLL_MS = 10;

async function waitFor(work: Promise<void>, ms: number, isEnough: () => boolean): Promise<void> {
  let deadline = performance.now() + ms;
  const ended = work.then(() => (deadline = 0));
  while (performance.now() < deadline && !isEnough()) await Promise.race([ended, sleep(POLL_MS)]);
}

/**
 * Slows writers down on a nearly full disk, for as long as room is being made. It never stops them for long: thinning
 * waits for the command that is under way, and that may need an answer from the mount.
 */
export class Brake implements Relief {
  #claimed = 0;
  #measuredAt = -Infinity;
  #wait: Promise<void> | undefined;
  /** What was making room when the disk was last measured. */
  #work: Promise<void> | undefined;
  /** Work for which all requests have already stopped as long as they may. */
  #outlasted: Promise<void> | undefined;

  /** `relieve` returns the work that is making room, if any can. */
  constructor(
    private readonly space: Store['space'],
    private readonly relieve: (wanted: number) => Promise<void> | undefined,
  ) {}

  hold(): Promise<void> | undefined {
    const megabytes = (this.space.claimed - this.#claimed) / MB;
    const isDue = this.#work || megabytes >= 1 || performance.now() - this.#measuredAt >= MEASURE_EVERY_MS;
    if (this.#wait || !isDue) return this.#wait;
    this.#measuredAt = performance.now();
    const left = this.#marginsLeft();
    const work = (this.#work = left < 1 ? this.relieve(0) : undefined);
    if (work && left < LAST_PART && work !== this.#outlasted) return this.#stopFor(work);
    if (work && megabytes < 1) return undefined;
    this.#claimed = this.space.claimed;
    const ms = Math.min(megabytes * SHORTEST_MS * (LONGEST_MS / SHORTEST_MS) ** (1 - left), LONGEST_MS);
    return work && this.#pause(waitFor(work, ms, () => this.#marginsLeft() >= 1));
  }

  async makeRoom(bytes: number): Promise<void> {
    const work = this.relieve(bytes);
    if (work) await waitFor(work, LONGEST_MS, () => this.space.available >= bytes);
  }

  #stopFor(work: Promise<void>): Promise<void> {
    const hasRoom = (): boolean => this.#marginsLeft() >= LAST_PART;
    return this.#pause(
      waitFor(work, LONGEST_MS, hasRoom).then(() => {
        if (!hasRoom()) this.#outlasted = work;
      }),
    );
  }

  #pause(wait: Promise<void>): Promise<void> {
    return (this.#wait = wait.then(() => (this.#wait = undefined)));
  }

  /** A store whose directory has been removed still serves what it can. */
  #marginsLeft(): number {
    try {
      return this.space.available / marginOf(this.space);
    } catch {
      return Infinity;
    }
  }
}
