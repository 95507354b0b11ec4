import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface Outcome {
  ok: boolean;
  /** What it wrote to standard error. */
  complaint: string;
}

/** Runs a system tool to its end. `descriptors` become its descriptors from 3 on. */
export async function runProgram(
  program: string,
  args: string[],
  {
    descriptors = [],
    env,
    input,
  }: { descriptors?: number[]; env?: SpawnOptions['env']; input?: Buffer } = {},
): Promise<Outcome> {
  const child = spawn(program, args, {
    cwd: '/',
    env: { ...process.env, LC_ALL: 'C', ...env },
    stdio: [input ? 'pipe' : 'ignore', 'ignore', 'pipe', ...descriptors],
  });
  child.stdin?.on('error', () => {}).end(input);
  const [complaint, [code]] = await Promise.all([
    text(child.stderr!),
    once(child, 'close') as Promise<[number]>,
  ]);
  return { ok: code === 0, complaint: complaint.trim() };
}
