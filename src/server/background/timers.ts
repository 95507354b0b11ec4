/** Timers that follow the wall clock. */
import { nextRun } from '../../home/cron.js';

/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A timer for a time of the wall clock. The cron library's own would wake an idle server twice a minute. */
export class Alarm {
  #timer: NodeJS.Timeout | undefined;
  #due = Infinity;

  constructor(private readonly ring: () => void) {}

  /** Infinity turns it off. */
  set(due: number): void {
    this.#due = due;
    this.check();
  }

  /** Timers stand still while the machine sleeps, so call this when the server is awake anyway. */
  check(): void {
    clearTimeout(this.#timer);
    if (this.#due === Infinity) return;
    const wait = Math.min(Math.max(this.#due - Date.now(), 0), LONGEST_TIMER_MS);
    this.#timer = setTimeout(() => (Date.now() < this.#due ? this.check() : this.#fire()), wait).unref();
  }

  #fire(): void {
    this.#due = Infinity;
    this.ring();
  }
}

/** Calls `run` whenever one of its expressions is due: once, however many are, or were missed. */
export class Scheduler {
  readonly alarm = new Alarm(() => {
    this.#arm();
    this.run();
  });
  #crons: string[] = [];

  constructor(private readonly run: () => void) {}

  follow(crons: string[]): void {
    if (crons.join('\n') === this.#crons.join('\n')) return;
    this.#crons = crons;
    this.#arm();
  }

  #arm(): void {
    this.alarm.set(Math.min(...this.#crons.map((cron) => nextRun(cron)?.getTime() ?? Infinity)));
  }
}
