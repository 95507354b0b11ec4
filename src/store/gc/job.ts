import { codeOf } from '../../system/errors.js';
import type { Engine } from '../engine.js';
import type { State } from '../tree/state.js';
import type { Survivors } from './survivors.js';

/**
 * - `background`: gives way to the mounts. While they are busy it frees only what costs little.
 * - `complete`: goes on to the end, and leaves a little waste that is not worth rewriting a pack for.
 * - `exhaustive`: leaves no dead byte in any file.
 */
export type Effort = 'background' | 'complete' | 'exhaustive';

/**
 * What the parts of one collection share. None of it is journalled: each synchronous unit of work leaves the index
 * valid, and a file is removed only when a manifest that does not need it is on the disk.
 */
export interface Job {
  engine: Engine;
  state: State;
  survivors: Survivors;
  effort: Effort;
  /** Call this after work that leaves files unneeded. It removes them if they are many, or room is short. */
  makeRoom(): Promise<void>;
  /** The journal segments that no stream uses, until they are removed. */
  emptied: ReadonlySet<number>;
  /** Await this before each unit of work. It gives way to the mounts, and waits while collection is paused. */
  pace(): Promise<void> | undefined;
  /** What could not be freed, because it is damaged or there is no room. */
  warnings: Set<string>;
}

/** Damage stops only the work that meets it. What that would have freed stays. */
export async function sparingDamage<T>(job: Job, work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    job.warnings.add(`${(error as Error).message}; run \`epochfs fsck --deep\``);
    return undefined;
  }
}
