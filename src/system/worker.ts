import { parentPort, Worker } from 'node:worker_threads';
import { codeOf } from './errors.js';

type Functions = Record<string, (...args: never[]) => unknown>;
type Answer = { result: unknown } | { error: Error; code?: string };

const IDLE_MS = 5000;

/** In a worker's module: answers the calls of a `WorkerThread`, in order. */
export function serveCalls(functions: Functions): void {
  parentPort!.on('message', ([name, args]: [string, never[]]) => {
    try {
      parentPort!.postMessage({ result: functions[name]!(...args) } satisfies Answer);
    } catch (error) {
      parentPort!.postMessage({ error: error as Error, code: codeOf(error) } satisfies Answer);
    }
  });
}

/** Runs a module's functions off the serving thread. The thread exists only while there is work. */
export class WorkerThread<F extends Functions> {
  #worker: Worker | undefined;
  #timer: NodeJS.Timeout | undefined;
  #waiting: ((answer: Answer) => void)[] = [];

  constructor(private readonly module: URL) {}

  call<Name extends keyof F & string>(
    name: Name,
    ...args: Parameters<F[Name]>
  ): Promise<ReturnType<F[Name]>> {
    clearTimeout(this.#timer);
    const worker = (this.#worker ??= this.#start());
    worker.ref();
    worker.postMessage([name, args]);
    return new Promise((resolve, reject) => {
      this.#waiting.push((answer) =>
        'error' in answer
          ? reject(Object.assign(answer.error, { code: answer.code }))
          : resolve(answer.result as ReturnType<F[Name]>),
      );
    });
  }

  #start(): Worker {
    const worker = new Worker(this.module, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } });
    worker.on('message', (answer: Answer) => {
      this.#waiting.shift()!(answer);
      if (this.#waiting.length > 0) return;
      worker.unref();
      this.#timer = setTimeout(() => {
        this.#worker = undefined;
        void worker.terminate();
      }, IDLE_MS).unref();
    });
    return worker.on('error', (error) => {
      this.#worker = undefined;
      for (const answer of this.#waiting.splice(0)) answer({ error });
    });
  }
}
