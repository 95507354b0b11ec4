import type { Result, Sandbox } from '../support/index.js';

/** Runs a line of shell from `$T`, where a test's relative paths start. It may fail. */
export function run(box: Sandbox, line: string): Promise<Result> {
  return box.trySh(line, { cwd: box.tmp });
}

/** What a command that must succeed prints before its closing line. */
export async function text(box: Sandbox, line: string): Promise<string> {
  const stdout = await box.sh(line, { cwd: box.tmp });
  const [, body] = /^(.*?)\n?Completed in \d+\.\d{3}s\n$/s.exec(stdout) ?? [];
  if (body === undefined) throw new Error(`no closing line in:\n${stdout}`);
  return body;
}

export async function json(box: Sandbox, line: string) {
  return JSON.parse(await box.sh(line, { cwd: box.tmp }));
}
