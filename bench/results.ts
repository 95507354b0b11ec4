export interface Measurement {
  work: string;
  contender: string;
  unit: string;
  samples: number[];
}

export interface Goal {
  title: string;
  /** NaN when a contender that it needs did not run. */
  value: number;
  unit: string;
  bound: 'at most' | 'at least';
  must: number;
  aim?: number;
}

export type Limits = Pick<Goal, 'must' | 'aim'> & Partial<Pick<Goal, 'unit'>>;
export type Verdict = 'aim met' | 'must met' | 'MISSED' | 'not measured';

/** The value below which `fraction` of the samples lie, interpolated. NaN for no samples. */
export function quantile(samples: number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(position)] ?? NaN;
  const above = sorted[Math.ceil(position)] ?? NaN;
  return below + (above - below) * (position % 1);
}

export function verdict({ value, bound, must, aim }: Goal): Verdict {
  if (Number.isNaN(value)) return 'not measured';
  const meets = (limit: number): boolean => (bound === 'at most' ? value <= limit : value >= limit);
  if (!meets(must)) return 'MISSED';
  return aim !== undefined && meets(aim) ? 'aim met' : 'must met';
}

/** Everything that one run found. */
export class Results {
  readonly measurements: Measurement[] = [];
  readonly goals: Goal[] = [];
  /** What a reader must know to judge the figures. */
  readonly notes = new Set<string>();
  readonly failures: string[] = [];

  record(work: string, contender: string, value: number, unit = 'ms'): void {
    const known = this.#find(work, contender);
    if (known) known.samples.push(value);
    else this.measurements.push({ work, contender, unit, samples: [value] });
  }

  samples(work: string, contender: string): number[] {
    return this.#find(work, contender)?.samples ?? [];
  }

  median(work: string, contender: string): number {
    return quantile(this.samples(work, contender), 0.5);
  }

  /** One contender's median over another's. */
  ratio(work: string, contender: string, baseline: string): number {
    return this.median(work, contender) / this.median(work, baseline);
  }

  atMost(title: string, value: number, limits: Limits): void {
    this.goals.push({ title, value, unit: '×', bound: 'at most', ...limits });
  }

  atLeast(title: string, value: number, limits: Limits): void {
    this.goals.push({ title, value, unit: '×', bound: 'at least', ...limits });
  }

  #find(work: string, contender: string): Measurement | undefined {
    return this.measurements.find((row) => row.work === work && row.contender === contender);
  }
}
