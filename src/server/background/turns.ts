import { cutTurnShort, sessionsLeftOpen } from '../../history/turn-edges.js';
import type { Session, SessionNumber, Store } from '../../store/index.js';
import type { Queue, Requester } from '../../system/tasks.js';
import type { Transcript } from './transcript.js';

const CHECK_MS = 1000;

/** Ends the turns whose processes have died, or whose transcripts say that they have stopped. While no turn is open, it has no timer. */
export class TurnWatcher {
  #timer: NodeJS.Timeout | undefined;
  #failed = false;
  /** A successor lacks these, and waits for the process or the next turn. */
  readonly #transcripts = new Map<SessionNumber, { turn: number; transcript: Transcript }>();

  /** `queue` must call `endDeadNow` before each of its tasks. */
  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
  ) {}

  /** Call it when a turn may have been opened. */
  watch(): void {
    if (this.#timer || !this.store.sessions.all().some(({ open }) => open)) return;
    this.#timer = setTimeout(() => void this.#check(), CHECK_MS).unref();
  }

  /** For the session's open turn. */
  follow({ number, turns }: Session, transcript: Transcript): void {
    this.#transcripts.set(number, { turn: turns, transcript });
  }

  /** If there is a turn to end, this waits for the command that is under way. */
  endDead(requester?: Requester): Promise<void> | undefined {
    return sessionsLeftOpen(this.store).length > 0 ? this.queue.run(() => {}, requester) : undefined;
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

  async #endStopped(): Promise<void> {
    for (const [number, followed] of this.#transcripts) {
      const isOpen = (): boolean => {
        const { open, turns } = this.store.sessions.numbered(number)!;
        return open !== null && turns === followed.turn;
      };
      if (isOpen() && !(await followed.transcript.showsEnd())) continue;
      await this.queue.run(() => {
        if (this.#transcripts.get(number) !== followed) return;
        this.#transcripts.delete(number);
        if (isOpen()) cutTurnShort(this.store, this.store.sessions.numbered(number)!);
      });
    }
  }

  async #check(): Promise<void> {
    await this.endDead();
    await this.#endStopped().catch((err: unknown) =>
      this.store.log.warn({ err }, 'cannot end a turn that has stopped'),
    );
    this.#timer = undefined;
    if (!this.#failed) this.watch();
  }
}
