/** Closes the forks that have gone unused for longer than they may. */
import { sessionsAtWork } from '../../history/sessions.js';
import { occupantsOf } from '../../system/occupants.js';
import type { Queue } from '../../system/tasks.js';
import type { Mount } from '../mount.js';
import { Alarm } from './timers.js';

/** In milliseconds. */
function timeLeft({ live }: Mount): number {
  return live.usedAt + (live.branch.fork!.ttl ?? Infinity) * 1000 - performance.now();
}

export class ForkExpiry {
  readonly #alarm = new Alarm(() => void this.queue.run(() => this.#closeUnused()));

  constructor(
    private readonly mounts: ReadonlyMap<unknown, Mount>,
    private readonly queue: Queue,
    private readonly close: (mount: Mount) => Promise<unknown>,
  ) {}

  /** Call it when a fork has been added. */
  review(): void {
    this.#alarm.set(Date.now() + Math.min(...[...this.mounts.values()].map(timeLeft)));
  }

  async #closeUnused(): Promise<void> {
    for (const mount of [...this.mounts.values()].filter((one) => timeLeft(one) <= 0)) {
      const { live, path } = mount;
      const { log } = live.store;
      live.usedAt = performance.now();
      // Reads that the kernel's cache answers never reach us.
      if (sessionsAtWork(live.store, live.branch).length + occupantsOf(path, 'any').length > 0) continue;
      await this.close(mount).then(
        () => log.info({ path }, 'closed an unused fork'),
        (err: unknown) => log.warn({ err, path }, 'cannot close an unused fork'),
      );
    }
    this.review();
  }
}
