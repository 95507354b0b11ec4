import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';

export interface Result {
  /** The exit code, or null if a signal ended the process. */
  code: number | null;
  stdout: string;
  stderr: string;
}

const DEFAULT_TIMEOUT_MS = 120_000;

/** Sends SIGKILL to a process (or, with a negative id, a group) that may already be gone. */
export function killIfAlive(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** A child process in its own process group. Every wait on it has a timeout. */
export class Job {
  readonly pid: number;
  stdout = '';
  stderr = '';
  readonly #argv: string[];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<Result>;
  #running = true;

  /** `cwd` must be outside every mount: Node blocks until the child has entered it. */
  constructor(argv: string[], cwd: string, env: NodeJS.ProcessEnv) {
    this.#argv = argv;
    this.#child = spawn(argv[0], argv.slice(1), { cwd, env, detached: true });
    this.pid = this.#child.pid!;
    this.#child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.#child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.#child.stdin.on('error', () => {}); // A child may exit without reading its input.
    this.#closed = once(this.#child, 'close').then(([code]) => {
      this.#running = false;
      return { code, stdout: this.stdout, stderr: this.stderr };
    });
  }

  /** Writes a line to the job's standard input. */
  send(line = ''): void {
    this.#child.stdin.write(`${line}\n`);
  }

  /** Waits until the job has printed `text`. */
  async printed(text: string, timeout = DEFAULT_TIMEOUT_MS): Promise<void> {
    while (!this.stdout.includes(text)) {
      if (!this.#running) throw this.#failure(`ended without printing "${text}"`);
      await this.#within(timeout, Promise.race([once(this.#child.stdout, 'data'), this.#closed]));
    }
  }

  /** Closes the job's standard input and waits for its end, whatever the exit code. */
  result(timeout = DEFAULT_TIMEOUT_MS): Promise<Result> {
    this.#child.stdin.end();
    return this.#within(timeout, this.#closed);
  }

  /** Like `result`, but returns standard output and throws unless the exit code is 0. */
  async output(timeout = DEFAULT_TIMEOUT_MS): Promise<string> {
    const { code, stdout } = await this.result(timeout);
    if (code !== 0) throw this.#failure(`exited with ${code}`);
    return stdout;
  }

  /** Kills the job and everything in its process group. */
  kill(): void {
    if (this.#running && this.pid) killIfAlive(-this.pid);
  }

  async #within<T>(timeout: number, promise: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const expired = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        this.kill();
        reject(this.#failure(`timed out after ${timeout} ms`));
      }, timeout);
    });
    return Promise.race([promise, expired]).finally(() => clearTimeout(timer));
  }

  #failure(what: string): Error {
    const output = `stdout:\n${this.stdout.slice(-4000)}\nstderr:\n${this.stderr.slice(-4000)}`;
    return new Error(`command ${what}\n${output}\ncommand:\n${this.#argv.join(' ')}`);
  }
}
