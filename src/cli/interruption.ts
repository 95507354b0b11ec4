/** A command that we start in a process group of its own is not reached by the terminal's signals. */
import { constants } from 'node:os';

export class Interruption {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  /** From now on, a signal aborts `signal` and sets the exit code, but does not end this process. */
  listen(): void {
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
      process.off(name, this.#interrupt).on(name, this.#interrupt);
  }

  readonly #interrupt = (name: NodeJS.Signals): void => {
    process.exitCode = 128 + constants.signals[name];
    this.#controller.abort();
  };
}
