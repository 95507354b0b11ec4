/** The upper bound of each bucket but the last, which has none. */
export const BOUNDS_MS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000];

export interface Latency {
  operation: string;
  /** How many fell into each bucket. */
  counts: number[];
  totalMs: number;
}

/** Counts requests by operation and duration. After an operation's first, `add` allocates nothing. */
export class Latencies {
  readonly #byOperation = new Map<string, Latency>();

  add(operation: string, ms: number): void {
    const latency = this.#byOperation.get(operation) ?? this.#begin(operation);
    let bucket = 0;
    while (bucket < BOUNDS_MS.length && ms > BOUNDS_MS[bucket]!) bucket++;
    latency.counts[bucket]!++;
    latency.totalMs += ms;
  }

  all(): Latency[] {
    return structuredClone([...this.#byOperation.values()]);
  }

  #begin(operation: string): Latency {
    const latency = { operation, counts: [...BOUNDS_MS.map(() => 0), 0], totalMs: 0 };
    this.#byOperation.set(operation, latency);
    return latency;
  }
}

/** A server has one workspace, so these are of that and its forks, since the server started. */
export const [filesystemRequests, controlRequests] = [new Latencies(), new Latencies()];
