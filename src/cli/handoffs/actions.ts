import fs from 'node:fs';
import { resolve } from 'node:path';
import type { Input } from '../../api/operations/index.js';
import { canonical } from '../../home/paths.js';
import type { TestHooks } from '../../sdk/options.js';
import type { Workspace } from '../../sdk/workspace.js';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { type CommonOptions, openWorkspace, pathsFrom, report } from '../command.js';
import { reportRollback } from '../commands/rollback.js';
import { Interruption } from '../interruption.js';
import type { Invocation } from '../operation.js';
import { done, plain, warn, word } from '../terminal.js';
import { replayLines, verificationLines } from './checks.js';
import { savedLines } from './records.js';

/** For `verify` and `replay`, 1 is a finding. So an error must give this. */
const CANNOT_TELL = 2;
const EXIT_CODES = {
  clean: 0,
  consistent: 0,
  drift: 1,
  regression: 1,
  unknown: CANNOT_TELL,
  failed: CANNOT_TELL,
  error: CANNOT_TELL,
};

function testHooks(): TestHooks {
  const interruption = new Interruption();
  const onTest = (command: string): void => {
    interruption.listen();
    process.stderr.write(`Running: ${plain(command)}\n`);
  };
  return { onTest, signal: interruption.signal };
}

/** A path that exists from the current directory means that one. Anything else is left as it was given. */
function ruleFrom(workspace: Workspace, rule: string): string {
  const [path] = fs.existsSync(rule) ? pathsFrom(workspace, [rule]) : [];
  return path !== undefined && path !== resolve(workspace.path, rule) ? path : rule;
}

export async function save(workspace: Workspace, input: Input<'save'>, flags: CommonOptions): Promise<void> {
  const doNot = input.doNot?.map((rule) => ruleFrom(workspace, rule));
  const saved = await workspace.save({ ...input, doNot, ...testHooks() });
  saved.warnings.forEach(warn);
  await report(flags, saved, () => savedLines(saved));
}

export async function verify({ flags, given: { ref, ...options } }: Invocation<'verify'>): Promise<void> {
  process.exitCode = CANNOT_TELL;
  const verification = await (await openWorkspace(flags)).verify(ref, options);
  process.exitCode = EXIT_CODES[verification.verdict];
  await report(flags, verification, () => verificationLines(verification));
}

function writeOutput(workspace: Workspace, path: string, markdown: string): void {
  try {
    fs.writeFileSync(path, markdown);
  } catch (error) {
    throw new EpochfsError('IO_ERROR', `cannot write ${path}: ${messageOf(error)}`, 'name another file');
  }
  if (isWithin(workspace.path, canonical(path)))
    warn(`${path} is in the workspace, where it counts as drift unless git ignores it`);
}

export async function resume(
  workspace: Workspace,
  { ref, ...options }: Input<'resume'>,
  flags: CommonOptions & { output?: string },
): Promise<void> {
  const { output } = flags;
  const result = await workspace.resume(ref, options);
  const { verdict, problem, confidence } = result.verification;
  if (output !== undefined) writeOutput(workspace, output, result.markdown);
  if (problem !== null) warn(problem);
  if (verdict === 'failed') process.exitCode = CANNOT_TELL;
  await report(flags, result, () =>
    output === undefined
      ? [result.markdown.trimEnd()]
      : [`Wrote ${plain(output)}. Verdict: ${verdict}. Resume confidence: ${confidence}/100.`],
  );
}

export async function replay({ flags, given: { ref, ...options } }: Invocation<'replay'>): Promise<void> {
  process.exitCode = CANNOT_TELL;
  const workspace = await openWorkspace(flags);
  const result = await workspace.replay(ref, { ...options, ...testHooks() });
  process.exitCode = EXIT_CODES[result.verdict];
  result.warnings.forEach(warn);
  await report(flags, result, () => replayLines(result));
}

export async function restore(
  workspace: Workspace,
  { ref, ...options }: Input<'restore'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await workspace.restore(ref, options);
  if (result.rollback) return reportRollback(workspace, result.rollback, flags, result);
  await report(flags, result, () => [
    done(`Opened ${plain(result.name)} as a fork in ${plain(result.path)}`),
    `  To close it: epochfs unmount ${word(result.path)}`,
  ]);
}
