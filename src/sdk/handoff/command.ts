/** Runs one test command. Only `save` and `replay` come here. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import type { TestRun } from '../../api/results/index.js';
import { tolerating } from '../../system/errors.js';
import type { Stage } from '../stage.js';
import { redact } from './redact.js';

const TAIL_BYTES = 64 << 10;
/** More than the tail is kept until it has been redacted, so that the cut cannot leave half of a secret. */
const KEPT_BYTES = 2 * TAIL_BYTES;
/** Between SIGTERM and SIGKILL, and for the last output to arrive. */
const GRACE_MS = 1000;

class Tail {
  #kept = Buffer.alloc(0);
  #dropped = false;

  add(data: Buffer): void {
    this.#dropped ||= this.#kept.length + data.length > KEPT_BYTES;
    this.#kept = Buffer.concat([this.#kept, data]).subarray(-KEPT_BYTES);
  }

  result(): Pick<TestRun, 'outputTail' | 'truncated'> {
    const text = stripVTControlCharacters(this.#kept.toString()).replace(/(?![\n\r\t])\p{Cc}/gu, '');
    const bytes = Buffer.from(redact(text));
    return {
      outputTail: bytes.subarray(-TAIL_BYTES).toString(),
      truncated: this.#dropped || bytes.length > TAIL_BYTES,
    };
  }
}

/** It gets a process group of its own, of which nothing outlives it. */
export async function runCommand(
  command: string,
  stage: Stage,
  timeoutSeconds: number,
  signal?: AbortSignal,
): Promise<TestRun> {
  const [startedAt, start, tail] = [new Date().toISOString(), performance.now(), new Tail()];
  const [program, ...args] = stage.wrap(['/bin/sh', '-c', '--', command], stage.root);
  const child = spawn(program!, args, {
    cwd: stage.root,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: { ...process.env, PWD: stage.root },
  });
  await once(child, 'spawn');
  const outputs = [child.stdout, child.stderr].map((output) =>
    output.on('data', (data: Buffer) => tail.add(data)),
  );
  const closed = once(child, 'close');
  const killGroup = (how: NodeJS.Signals): unknown =>
    tolerating(['ESRCH', 'EPERM'], () => process.kill(-child.pid!, how));
  let stopping: NodeJS.Timeout | undefined;
  const stop = (): void => {
    killGroup('SIGTERM');
    stopping ??= setTimeout(killGroup, GRACE_MS, 'SIGKILL');
  };
  const deadline = setTimeout(stop, timeoutSeconds * 1000);
  signal?.addEventListener('abort', stop);
  if (signal?.aborted) stop();

  const [code, killer] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  const durationMs = Math.round(performance.now() - start);
  signal?.removeEventListener('abort', stop);
  for (const timer of [deadline, stopping]) clearTimeout(timer);
  killGroup('SIGKILL');
  // A daemon that has left the group may hold the pipes for ever.
  const patience = setTimeout(() => outputs.forEach((output) => output.destroy()), GRACE_MS);
  await closed;
  clearTimeout(patience);
  const exitCode = stopping ? null : (code ?? 128 + constants.signals[killer]);
  return { command, exitCode, timeoutSeconds, startedAt, durationMs, ...tail.result() };
}
