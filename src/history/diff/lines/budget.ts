class Exhausted extends Error {}

/** Bounds work by counting its steps. Unlike a clock, that gives the same answer however busy the machine is. */
export class Budget {
  private constructor(private steps: number) {}

  /** Gives undefined if the work takes more steps than that. */
  static run<T>(steps: number, work: (budget: Budget) => T): T | undefined {
    try {
      return work(new Budget(steps));
    } catch (error) {
      if (error instanceof Exhausted) return undefined;
      throw error;
    }
  }

  spend(steps: number): void {
    this.steps -= steps;
    if (this.steps < 0) throw new Exhausted();
  }
}
