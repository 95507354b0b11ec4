import type { Handoff } from '../../api/results/handoff.js';
import type { ForkOptions, MountOptions, OpenOptions } from '../options.js';
import { Workspace as BaseWorkspace } from '../workspace.js';
import { toEpochfsError } from '../../system/errors.js';
import type * as Operations from './operations.js';
import type { Place } from './stored.js';
import type * as Types from './types.js';

/** A directory whose history epochfs keeps, or a fork of one. Every method rejects with an `EpochfsError`. */
export class Workspace extends BaseWorkspace {
  declare static open: (directoryOrId?: string, options?: OpenOptions) => Promise<Workspace>;
  declare static create: (directory: string, options?: OpenOptions) => Promise<Workspace>;
  declare static mount: (directory: string, options?: MountOptions & OpenOptions) => Promise<Workspace>;
  declare static all: (options?: OpenOptions) => Promise<Workspace[]>;

  override fork(directory: string, options?: ForkOptions): Promise<Workspace> {
    return super.fork(directory, options) as Promise<Workspace>;
  }

  /** Takes a checkpoint with a handoff. The tests run in a throwaway fork of it, and one that fails does not reject. */
  save(options: Types.SaveOptions = {}): Promise<Types.SavedHandoff> {
    return this.#run(({ save }, place) => save(place, options));
  }

  /** A handoff as it is stored. This checks nothing; `verify` does. */
  handoff(ref = 'latest'): Promise<Handoff> {
    return this.#run(({ readHandoff }, place) => readHandoff(place, ref));
  }

  /** Whether a handoff is intact and still describes the workspace. It runs no test, and a bad verdict does not reject. */
  verify(ref = 'latest', { deep }: { deep?: boolean } = {}): Promise<Types.Verification> {
    return this.#run(({ verify }, place) => verify(place, ref, deep));
  }

  /** Verifies a handoff, and gives it as Markdown for the next agent. */
  resume(
    ref = 'latest',
    { target = 'plain' }: { target?: Types.ResumeTarget } = {},
  ): Promise<Types.ResumeResult> {
    return this.#run(({ resume }, place) => resume(place, ref, target));
  }

  /** Runs the recorded commands again, in a throwaway fork of the present state or of the saved one. */
  replay(ref = 'latest', options: Types.ReplayOptions = {}): Promise<Types.ReplayResult> {
    return this.#run(({ replay }, place) => replay(place, ref, options));
  }

  /** Opens a checkpoint as a fork, or rolls back to it. A handoff must be intact. */
  restore(ref: string, options: Types.RestoreOptions = {}): Promise<Types.RestoreResult> {
    return this.#run(({ restore }, place) => restore(place, ref, options));
  }

  /** How the claims, git's HEAD and the tests' results differ between two handoffs. */
  diffHandoffs(from: string, to: string): Promise<Types.HandoffDiff> {
    return this.#run(({ diffHandoffs }, place) => diffHandoffs(place, from, to));
  }

  #run<T>(operation: (operations: typeof Operations, place: Place) => Promise<T>): Promise<T> {
    return import('./operations.js')
      .then((operations) => operation(operations, { workspace: this, client: this.client }))
      .catch((error: unknown) => Promise.reject(toEpochfsError(error)));
  }
}
