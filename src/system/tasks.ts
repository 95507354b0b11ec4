import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** Thrown into a task whose result nobody waits for any more. */
export class Cancelled extends Error {}

/** Whoever asked for a piece of work. Once they have left, it stops at its next `check`, unless it has committed. */
export class Requester {
  /** While the work waits for something else, this says for what. */
  obstacle: (() => string) | undefined;
  readonly #stopping = new AbortController();
  #isStopped = false;
  #isCommitted = false;

  /** `name` is what others are told that they wait for. `isGone` finds a departure that no event has told of yet. */
  constructor(
    readonly name = 'work in the background',
    private readonly isGone: () => boolean = () => false,
  ) {}

  /** For work that cannot check, such as another thread's. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  get isCommitted(): boolean {
    return this.#isCommitted;
  }

  leave(): void {
    if (this.#isCommitted) return;
    this.#isStopped = true;
    this.#stopping.abort(new Cancelled('the client has gone'));
  }

  check(): void {
    if (this.#isStopped) throw this.signal.reason;
  }

  /** Like `check`, but it asks, which costs a system call. */
  confirm(): void {
    if (this.isGone()) this.leave();
    this.check();
  }

  /** Call it in the tick of the first change. From then on, the work goes on to its end. */
  commit(): void {
    this.confirm();
    this.#isCommitted = true;
  }

  async waitFor<T>(what: string, event: T): Promise<Awaited<T>> {
    this.obstacle = () => what;
    try {
      return await event;
    } finally {
      this.obstacle = undefined;
    }
  }
}

/** For work that no client waits for, or that must not stop. */
export const BACKGROUND = new Requester();

/** Runs tasks one after another, in the order given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();
  #running = BACKGROUND;

  constructor(private readonly beforeEach?: () => void) {}

  /** A task whose requester has left meanwhile does not start. */
  run<T>(task: () => T | Promise<T>, requester = BACKGROUND): Promise<T> {
    if (requester !== BACKGROUND) requester.obstacle = () => this.#running.name;
    const result = this.#last.then(() => {
      [requester.obstacle, this.#running] = [undefined, requester];
      this.beforeEach?.();
      requester.confirm();
      return task();
    });
    this.#last = result.catch(() => {});
    return result;
  }
}

/** Runs a task on request. Requests that arrive during a run share the next one. */
export class SharedTask {
  readonly #queue = new Queue();
  #waiting: Promise<void> | undefined;

  constructor(private readonly task: () => Promise<void>) {}

  run(): Promise<void> {
    return (this.#waiting ??= this.#queue.run(() => {
      this.#waiting = undefined;
      return this.task();
    }));
  }
}

export function* inChunks<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** Runs up to `width` of them at a time, in order. After a failure it starts no more, and waits for those under way. */
export async function inParallel<T, R>(
  items: readonly T[],
  width: number,
  task: (item: T) => Promise<R>,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  let next = 0;
  const work = async (): Promise<void> => {
    for (let at; (at = next++) < items.length;)
      results[at] = await task(items[at]!).catch(
        (error: Error) => ((next = items.length), Promise.reject(error)),
      );
  };
  const workers = Array.from({ length: width }, work);
  await Promise.allSettled(workers);
  await Promise.all(workers);
  return results;
}

/** Rejects if `task` has not ended in time, though it may go on. */
export function within<T>(
  ms: number,
  task: Promise<T>,
  late = (): Error => new Error(`no answer in ${ms} ms`),
): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), ms);
    void task.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Does `work` while another thread or the disk is at `task`, and gives its result once both have succeeded. */
export async function meanwhile<T>(task: Promise<unknown>, work: () => T): Promise<T> {
  const [, result] = await Promise.all([task, Promise.resolve().then(work)]);
  return result;
}

const POLL_MS = 10;

/** Waits for something that raises no event, such as the end of another's process. */
export async function whileTrue(condition: () => boolean): Promise<void> {
  while (condition()) await sleep(POLL_MS);
}

const SLICE_MS = 2;
let sliceStart = 0;
/** How long the event loop had waited in all when the slice began. */
let waitedBefore = 0;

function beginSlice(): undefined {
  [sliceStart, waitedBefore] = [performance.now(), performance.nodeTiming.idleTime];
}

/** Await this in a long loop: it lets the event loop serve the mounts every few milliseconds, and then `rest`s. */
export function breathe(rest?: () => Promise<void> | undefined): Promise<void> | undefined {
  if (performance.now() - sliceStart < SLICE_MS) return undefined;
  // If the event loop has run out of work since, nobody has been kept waiting.
  if (!rest && performance.nodeTiming.idleTime > waitedBefore) return beginSlice();
  return setImmediate().then(rest).then(beginSlice);
}
