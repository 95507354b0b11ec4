/** What a mounted workspace does with its remotes unasked: it pushes, and it completes a clone. */
import { sentenceOf, toEpochfsError, tolerating } from '../../system/errors.js';
import type { Remote } from '../remotes/remote.js';
import type { ServedWorkspace } from '../workspace.js';
import { Scheduler } from './timers.js';

export const AFTER_TURNS = 'turns';
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [2000, 300_000];
const MOSTLY_LIVE = 1.1;

/** A task that runs once more for each request that comes meanwhile, and again after a failure, with growing pauses. */
class Persistent {
  #state: 'idle' | 'running' | 'asked' = 'idle';
  #timer: NodeJS.Timeout | undefined;
  #pause = FIRST_PAUSE_MS;

  constructor(
    private readonly task: () => Promise<void>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  ask(): void {
    if (this.#state === 'idle') void this.#run();
    else this.#state = 'asked';
  }

  async #run(): Promise<void> {
    clearTimeout(this.#timer);
    this.#state = 'running';
    try {
      await this.task();
      this.#pause = FIRST_PAUSE_MS;
      const isAsked = (this.#state as string) === 'asked';
      this.#state = 'idle';
      if (isAsked) this.ask();
    } catch (error) {
      this.onFailure(error);
      this.#state = 'idle';
      this.#timer = setTimeout(() => this.ask(), this.#pause).unref();
      this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE_MS);
    }
  }
}

export class RemoteKeeper {
  readonly #pushes = new Map<Remote, { task: Persistent; schedule: Scheduler }>();
  readonly #completion = new Persistent(
    () => this.#complete(),
    (error) =>
      this.#remotes
        .filter(({ record }) => record.isClaimed)
        .forEach((remote) => this.#failed(remote, 'fetch', error)),
  );

  constructor(private readonly workspace: ServedWorkspace) {
    workspace.remotes.onChange = () => this.review();
    workspace.store.observe((event) => {
      if (event.type === 'checkpoint' && event.checkpoint.edge === 'end' && !event.checkpoint.shared)
        this.#pushAfterTurn();
    });
  }

  /** For when the workspace has been mounted, or a server has taken it over. */
  start(): void {
    this.review();
    this.#pushAfterTurn();
  }

  review(): void {
    const { remotes, store, record } = this.workspace;
    for (const [remote, { schedule }] of this.#pushes)
      if (!this.#remotes.includes(remote)) schedule.follow([]);
    for (const remote of this.#remotes) {
      const { auto } = remote.record;
      this.#pushesOf(remote).schedule.follow(auto && auto !== AFTER_TURNS ? [auto] : []);
    }
    const isOwed = record.partial === true || this.#remotes.some((remote) => remote.record.isClaimed);
    if (
      isOwed &&
      (remotes.outline || store.absent.bytes === 0 || (this.#remotes.length > 0 && !remotes.record.lazy))
    )
      this.#completion.ask();
  }

  get #remotes(): Remote[] {
    return tolerating(['INVALID_CONFIG'], () => this.workspace.remotes.all) ?? [];
  }

  #pushAfterTurn(): void {
    for (const remote of this.#remotes)
      if (remote.record.auto === AFTER_TURNS) this.#pushesOf(remote).task.ask();
  }

  #pushesOf(remote: Remote): { task: Persistent; schedule: Scheduler } {
    if (!this.#pushes.has(remote)) {
      const task = new Persistent(
        () => this.#push(remote),
        (error) => this.#failed(remote, 'push', error),
      );
      this.#pushes.set(remote, { task, schedule: new Scheduler(() => task.ask()) });
    }
    return this.#pushes.get(remote)!;
  }

  #push(remote: Remote): Promise<void> {
    const { remotes, store, main } = this.workspace;
    return remotes.queue.run(async () => {
      const isDue =
        main.driver &&
        remotes.all.includes(remote) &&
        remote.record.auto &&
        remotes.unpushed(remote).length > 0;
      if (isDue)
        await store.withReader((reader) => remotes.push({ remote, reader }, store.branches.main, undefined));
    });
  }

  /** The live tree comes first, unless it has nearly all the data anyway. */
  async #complete(): Promise<void> {
    const { remotes, store, main, record } = this.workspace;
    if (!main.driver) return;
    await remotes.outline?.all();
    await remotes.fetcher.prefetched();
    if (store.absent.bytes > 0) {
      if (remotes.record.lazy) return;
      if (record.partial && store.absent.bytes > MOSTLY_LIVE * store.epochs.bytesAt(main.live.branch.head))
        await store.withReader((reader) =>
          remotes.fetcher.fetchTree(reader, store.branches.freeze(main.live.branch)),
        );
      await remotes.fetcher.fetchRest();
    }
    await this.workspace.finishClone();
  }

  #failed(remote: Remote, what: string, error: unknown): void {
    const { message, hint } = toEpochfsError(error);
    const problem = `cannot ${what}: ${hint ? sentenceOf({ cause: message, fix: hint }) : message}`;
    if (problem !== remote.problem) this.workspace.store.log.warn({ remote: remote.record.name }, problem);
    remote.problem = problem;
  }
}
