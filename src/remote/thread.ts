import { Worker } from 'node:worker_threads';
import type { Failure } from '../api/results/index.js';
import { fromFailure } from '../api/wire.js';
import { EpochfsError } from '../system/errors.js';
import type { RemoteFunctions, Start } from './worker.js';

type Answer = { result: unknown } | { failure: Failure };

/** Calls the thread of one remote. Calls may overlap. */
export class RemoteThread {
  isEnded = false;
  readonly #worker: Worker;
  readonly #calls = new Map<number, (answer: Answer) => void>();
  #nextId = 0;

  constructor(start: Start, env: NodeJS.ProcessEnv) {
    const resourceLimits = { maxYoungGenerationSizeMb: 8 };
    this.#worker = new Worker(new URL('worker.js', import.meta.url), {
      workerData: start,
      env,
      execArgv: [],
      resourceLimits,
    })
      .on('message', ({ id, ...answer }: Answer & { id: number }) => this.#calls.get(id)?.(answer))
      .on('error', (error) =>
        this.end(new EpochfsError('INTERNAL', `the thread of a remote failed: ${error.message}`)),
      );
    this.#worker.unref();
  }

  call<Name extends keyof RemoteFunctions>(
    name: Name,
    ...args: Parameters<RemoteFunctions[Name]>
  ): Promise<Awaited<ReturnType<RemoteFunctions[Name]>>> {
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      if (this.isEnded) throw stopped();
      this.#calls.set(id, (answer) => {
        this.#calls.delete(id);
        if ('failure' in answer) reject(fromFailure(answer.failure));
        else resolve(answer.result as never);
      });
      this.#worker.postMessage([id, name, args]);
    });
  }

  /** Whatever is under way fails. A remote is whole at any point of any call. */
  end({ code, message, hint }: EpochfsError = stopped()): void {
    this.isEnded = true;
    void this.#worker.terminate();
    for (const settle of this.#calls.values()) settle({ failure: { code, message, hint } });
  }
}

function stopped(): EpochfsError {
  return new EpochfsError('INTERRUPTED', 'the work on the remote was stopped');
}
