/** Allows a burst, and after it so many each second. */
export class RateLimit {
  /** Each use moves this on by its share of a second. */
  #paidUntil = -Infinity;

  constructor(
    private readonly burst: number,
    private readonly perSecond: number,
  ) {}

  take(): boolean {
    const [now, share] = [performance.now(), 1000 / this.perSecond];
    const paidUntil = Math.max(this.#paidUntil, now - this.burst * share) + share;
    if (paidUntil <= now) this.#paidUntil = paidUntil;
    return paidUntil <= now;
  }
}
