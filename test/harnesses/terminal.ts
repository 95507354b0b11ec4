import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Job, Sandbox } from '../support/index.js';

let count = 0;

/** A program in a terminal, by way of a tmux server that ends with the sandbox. */
export class Terminal {
  readonly #socket: string;
  readonly #server: Job;

  private constructor(private readonly box: Sandbox) {
    this.#socket = join(box.root, `tmux-${++count}`);
    this.#server = box.spawn(['tmux', '-D', '-u', '-f', '/dev/null', '-S', this.#socket]);
  }

  static async start(box: Sandbox, command: string, directory = box.dir): Promise<Terminal> {
    const terminal = new Terminal(box);
    await box.sh(`until [ -S ${terminal.#socket} ]; do sleep 0.05; done`, { cwd: box.tmp });
    await terminal.#tmux('new-session', '-d', '-x', '200', '-y', '100', '-c', directory, `exec ${command}`);
    return terminal;
  }

  screen(): Promise<string> {
    return this.#tmux('capture-pane', '-p', '-J');
  }

  async shows(text: string | RegExp): Promise<void> {
    await expect.poll(() => this.screen(), { timeout: 60_000, interval: 250 }).toMatch(text);
  }

  /** The pause is a typist's: keys that come at once are taken for a paste. */
  async press(...keys: string[]): Promise<void> {
    await this.#tmux('send-keys', ...keys);
    await setTimeout(1000);
  }

  async enter(text: string): Promise<void> {
    await this.press('-l', '--', text);
    await this.press('Enter');
  }

  async close(): Promise<void> {
    await this.#tmux('kill-server');
    await this.#server.result();
  }

  #tmux(...args: string[]): Promise<string> {
    return this.box.spawn(['tmux', '-u', '-S', this.#socket, ...args]).output();
  }
}
