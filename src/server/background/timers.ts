/** Five-field cron expressions, in local time, and the timers that follow them. */
import { Cron } from 'croner';
import { EpochfsError, messageOf } from '../../system/errors.js';

/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function nextRun(cron: string): Date | null {
  return new Cron(cron, { mode: '5-part' }).nextRun();
}

export function tidied(cron: string): string {
  return cron.trim().replace(/\s+/g, ' ').toLowerCase();
}

function problemWith(cron: string): string | undefined {
  if (cron.length > 1000) return 'it is longer than 1000 characters';
  if (cron.split(' ').length !== 5) return 'it does not have five fields';
  try {
    return nextRun(cron) ? undefined : 'that day never comes';
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: /, '');
  }
}

/** The expression in its standard spelling. */
export function checkedCron(text: unknown): string {
  const problem = typeof text === 'string' ? problemWith(tidied(text)) : 'it is not text';
  if (!problem) return tidied(text as string);
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `'${String(text).slice(0, 80)}' is not a schedule: ${problem}`,
    'give minute, hour, day, month and weekday in quotes, such as "0 12 * * *"',
  );
}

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
