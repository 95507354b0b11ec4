import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type * as Sdk from '../../src/index.js';
import { type Job, killIfAlive, Sandbox, until, workspaceOf } from '../support/index.js';

/** For a command whose server may be killed under it. */
export function unlessKilled<T>(command: Promise<T>): Promise<T | undefined> {
  return command.catch((error) => (error.code === 'SERVER_UNAVAILABLE' ? undefined : Promise.reject(error)));
}

/** Checks the store, and that no server logged an error. */
export async function expectSound(workspace: Sdk.Workspace): Promise<void> {
  expect(await workspace.fsck({ deep: true })).toMatchObject({ ok: true, problems: [], warnings: [] });
  const { logPath } = await workspace.status();
  const lines = readFileSync(logPath, 'utf8').split('\n');
  expect(lines.filter((line) => !/^(\{"level":[34]0,|$)/.test(line))).toEqual([]);
}

/** A mounted workspace, a client of its server, and a process that makes system calls in it. */
export class RealWorkspace {
  /** A `gc` that runs beside the other steps. */
  collecting: Promise<unknown> | undefined;
  readonly #runner: Job;

  private constructor(
    readonly box: Sandbox,
    readonly workspace: Sdk.Workspace,
    /** What has been done, for the report of a failure. */
    readonly transcript: string[] = [],
  ) {
    const env = { W: workspace.path };
    this.#runner = box.spawn(['python3', '-S', '-u', join(import.meta.dirname, 'syscall-runner.py')], {
      env,
    });
  }

  async fork(from: string): Promise<RealWorkspace> {
    return new RealWorkspace(
      this.box,
      await this.workspace.fork(join(this.box.tmp, 'fork'), { from }),
      this.transcript,
    );
  }

  /** Resolves to the checkpoint that holds the fork's last state. */
  async closeFork(): Promise<string> {
    await this.#runner.result();
    return (await this.workspace.unmount().finally(() => this.workspace.close())).checkpoint!;
  }

  /** Runs `use` on a new, empty workspace, and checks the store afterwards. */
  static async run(use: (real: RealWorkspace) => Promise<void>): Promise<void> {
    const box = new Sandbox();
    const real = new RealWorkspace(box, await workspaceOf(box));
    try {
      await real.call('chmod', '.', 0o755);
      await real.workspace.mount();
      await use(real);
      await real.collecting;
      await expectSound(real.workspace);
      expect((await real.workspace.status()).problem).toBeNull();
    } catch (error) {
      (error as Error).message += `\n\nThe last steps:\n${real.transcript.slice(-60).join('\n')}\n`;
      throw error;
    } finally {
      await box.dispose().finally(() => real.workspace.close());
    }
  }

  note(...words: unknown[]): void {
    this.transcript.push(JSON.stringify(words));
  }

  async call(...call: unknown[]) {
    this.#runner.send(JSON.stringify(call));
    await this.#runner.printed('\n');
    const answer = JSON.parse(this.#runner.stdout);
    this.#runner.stdout = '';
    return answer;
  }

  /** Makes a call that must succeed with this result. */
  async expectCall(call: unknown[], result: unknown = 'ok'): Promise<void> {
    this.note(...call);
    expect(await this.call(...call), JSON.stringify(call)).toEqual(result);
  }

  /** Returns when a successor serves. */
  async killServer(): Promise<void> {
    const { serverPid } = await this.workspace.status();
    killIfAlive(serverPid!);
    await until(
      'a new server',
      async () => ![null, serverPid].includes((await this.workspace.status()).serverPid),
    );
  }
}
