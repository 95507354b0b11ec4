import type { Engine } from './engine.js';
import { type Exclusion, MAIN } from './types.js';

const NONE: readonly Exclusion[] = [];

/** The rules for the paths that have no history, in the workspace and its forks. */
export class Exclusions {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** The same array until they change. */
  get all(): readonly Exclusion[] {
    return this.#engine.state.branch(MAIN).exclusions ?? NONE;
  }

  /** Whether there is a rule, or an old state may lack a file's bytes. */
  get mayMatter(): boolean {
    return this.all.length > 0 || this.#engine.state.counters.hasDropped === true;
  }

  set(exclusions: readonly Exclusion[]): void {
    this.#engine.commit(['exclusions', exclusions]);
  }
}
