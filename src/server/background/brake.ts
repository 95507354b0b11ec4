import { setTimeout as sleep } from 'node:timers/promises';
import { marginOf } from '../../history/budget.js';
import type { Relief, Store } from '../../store/index.js';

const MB = 1 << 20;
/** The disk is measured again after a megabyte of writes, or this long, since other programs use it too. */
const MEASURE_EVERY_MS = 50;
/** The wait for each megabyte grows from the first to the second as the margin is used up. */
const [SHORTEST_MS, LONGEST_MS] = [50, 20_000];
const POLL_MS = 10;

async function waitFor(work: Promise<void>, ms: number, isEnough: () => boolean): Promise<void> {
  let deadline = performance.now() + ms;
  const ended = work.then(() => (deadline = 0));
  while (performance.now() < deadline && !isEnough()) await Promise.race([ended, sleep(POLL_MS)]);
}

/**
 * Slows writers down on a nearly full disk, for as long as room is being made. It never stops them outright: thinning
 * waits for the command that is under way, and that may need an answer from the mount.
 */
export class Brake implements Relief {
  #claimed = 0;
  #measuredAt = -Infinity;
  #wait: Promise<void> | undefined;
  /** The work that requests have last waited for. */
  #awaited: Promise<void> | undefined;

  /** `relieve` returns the work that is making room, if any can. */
  constructor(
    private readonly space: Store['space'],
    private readonly relieve: (wanted: number) => Promise<void> | undefined,
  ) {}

  hold(): Promise<void> | undefined {
    const megabytes = (this.space.claimed - this.#claimed) / MB;
    if (this.#wait || (megabytes < 1 && performance.now() - this.#measuredAt < MEASURE_EVERY_MS))
      return this.#wait;
    [this.#claimed, this.#measuredAt] = [this.space.claimed, performance.now()];
    const used = 1 - this.#marginsLeft();
    const work = used > 0 ? this.relieve(0) : undefined;
    if (!work) return undefined;
    // The very next write may be refused, so new work is waited for even if nothing has been written.
    const share = work === this.#awaited ? megabytes : Math.max(megabytes, 1);
    const ms = Math.min(share * SHORTEST_MS * (LONGEST_MS / SHORTEST_MS) ** used, LONGEST_MS);
    this.#awaited = work;
    if (ms < POLL_MS) return undefined;
    return (this.#wait = waitFor(work, ms, () => this.#marginsLeft() >= 1).then(() => {
      [this.#wait, this.#measuredAt] = [undefined, performance.now()];
    }));
  }

  async makeRoom(bytes: number): Promise<void> {
    const work = this.relieve(bytes);
    if (work) await waitFor(work, LONGEST_MS, () => this.space.available >= bytes);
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
