import { cutTurnShort, sessionsLeftOpen } from '../../history/turn-edges.js';
import type { Store } from '../../store/index.js';
import type { Queue } from '../../system/tasks.js';

const CHECK_MS = 1000;

/** Ends the turns whose processes have died. While no turn is open, it has no timer. */
export class TurnWatcher {
  #timer: NodeJS.Timeout | undefined;
  #failed = false;

  /** `queue` must call `endDeadNow` before each of its tasks. */
  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
  ) {}

  /** Call it when a turn may have been opened. */
  watch(): void {
    if (!this.store.sessions.all().some(({ open }) => open)) return;
    this.#timer ??= setTimeout(() => void this.#check(), CHECK_MS).unref();
  }

  /** If there is a turn to end, this waits for the command that is under way. */
  endDead(): Promise<void> | undefined {
    return sessionsLeftOpen(this.store).length > 0 ? this.queue.run(() => {}) : undefined;
  }

  /** It never throws: on a full disk, the command that frees space must still run. The next request tries again. */
  endDeadNow(): void {
    try {
      for (const session of sessionsLeftOpen(this.store)) cutTurnShort(this.store, session);
      this.#failed = false;
      this.watch();
    } catch (err) {
      this.#failed = true;
      this.store.log.warn({ err }, 'cannot end a turn whose process has died');
    }
  }

  async #check(): Promise<void> {
    await this.endDead();
    this.#timer = undefined;
    if (!this.#failed) this.watch();
  }
}
