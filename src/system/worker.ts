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

interface Call {
  message: [name: string, args: unknown[]];
  settle: (answer: Answer) => void;
}

/** Runs a module's functions off the serving thread. The thread exists only while there is work. */
export class WorkerThread<F extends Functions> {
  #worker: Worker | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The thread works on the first, and is given the next only after that. So a caller must leave its arguments alone. */
  readonly #calls: Call[] = [];

  constructor(private readonly module: URL) {}

  call<Name extends keyof F & string>(
    name: Name,
    ...args: Parameters<F[Name]>
  ): Promise<ReturnType<F[Name]>> {
    return this.callUntil(undefined, name, ...args);
  }

  /** At the signal, a call that is under way ends with its thread. So the function must keep no state, and write no file. */
  callUntil<Name extends keyof F & string>(
    signal: AbortSignal | undefined,
    name: Name,
    ...args: Parameters<F[Name]>
  ): Promise<ReturnType<F[Name]>> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => this.#drop(call, signal!.reason as Error);
      const settle = (answer: Answer): void => {
        signal?.removeEventListener('abort', abort);
        if ('error' in answer) reject(Object.assign(answer.error, { code: answer.code }));
        else resolve(answer.result as ReturnType<F[Name]>);
      };
      const call: Call = { message: [name, args], settle };
      signal?.addEventListener('abort', abort);
      if (this.#calls.push(call) === 1) this.#next();
    });
  }

  #next(): void {
    clearTimeout(this.#timer);
    const [call] = this.#calls;
    if (call) {
      (this.#worker ??= this.#start()).ref();
      this.#worker.postMessage(call.message);
    } else {
      this.#worker?.unref();
      this.#timer = setTimeout(() => this.#stop(), IDLE_MS).unref();
    }
  }

  #finish(answer: Answer): void {
    this.#calls.shift()?.settle(answer);
    this.#next();
  }

  #drop(call: Call, error: Error): void {
    const at = this.#calls.indexOf(call);
    if (at > 0) return this.#calls.splice(at, 1)[0]!.settle({ error });
    this.#stop();
    this.#finish({ error });
  }

  #stop(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
  }

  #start(): Worker {
    const worker = new Worker(this.module, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } });
    worker.on('message', (answer: Answer) => void (worker === this.#worker && this.#finish(answer)));
    return worker.on('error', (error) => {
      if (worker !== this.#worker) return;
      this.#stop();
      this.#finish({ error });
    });
  }
}
