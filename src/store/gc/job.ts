import { codeOf } from '../../system/errors.js';
import type { Engine } from '../engine.js';
import type { State } from '../tree/state.js';
import type { Roots } from './roots.js';

/**
 * What the parts of one collection share. None of it is journalled: each synchronous step leaves the index
 * valid, and a file is removed only when an index that does not need it is on the disk.
 */
export interface Job {
  engine: Engine;
  state: State;
  roots: Roots;
  /** Await this before each step. It gives way to the mounts, and waits while collection is paused. */
  pace(): Promise<void> | undefined;
  /** What could not be freed, because it is damaged or there is no room. */
  warnings: Set<string>;
}

/** Damage stops only the step that meets it. What that step would have freed stays. */
export async function sparingDamage<T>(job: Job, step: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    job.warnings.add(`${(error as Error).message}; run \`epochfs fsck --deep\``);
    return undefined;
  }
}
