import fs from 'node:fs';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { canonical } from '../../home/paths.js';
import type { ResumeTarget, TestOptions, Workspace } from '../../index.js';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { type CommonOptions, openWorkspace, pathsFrom, report } from '../command.js';
import { rollbackLines } from '../commands/rollback.js';
import { done, plain, warn, word } from '../terminal.js';
import { replayLines, verificationLines } from './checks.js';
import { savedLines } from './records.js';

export type SaveFlags = CommonOptions & { timeout?: number } & Partial<
    Record<'agent' | 'goal' | 'status' | 'semantic' | 'parent' | 'session', string> &
      Record<'completed' | 'decision' | 'constraint' | 'blocker' | 'next' | 'doNot' | 'test', string[]>
  >;
export type VerifyFlags = CommonOptions & { deep?: boolean };
export type ResumeFlags = CommonOptions & { target?: ResumeTarget; checkpoint?: string; output?: string };
export type ReplayFlags = CommonOptions & { atCheckpoint?: boolean; timeout?: number };
export type RestoreFlags = CommonOptions & { path?: string; inPlace?: boolean; yes?: boolean };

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

/** A test has a process group of its own, which the terminal's signals do not reach. */
function testOptions(timeoutSeconds: number | undefined): TestOptions {
  const interruption = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => {
    process.exitCode = 128 + constants.signals[signal];
    interruption.abort();
  };
  const onTest = (command: string): void => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
      process.off(signal, interrupt).on(signal, interrupt);
    process.stderr.write(`Running: ${plain(command)}\n`);
  };
  return { timeoutSeconds, onTest, signal: interruption.signal };
}

/** A path that exists from the current directory means that one. Anything else is left as it was given. */
function ruleFrom(workspace: Workspace, rule: string): string {
  const [path] = fs.existsSync(rule) ? pathsFrom(workspace, [rule]) : [];
  return path !== undefined && path !== resolve(workspace.path, rule) ? path : rule;
}

export async function save(label: string | undefined, flags: SaveFlags): Promise<void> {
  const { agent, goal, status, completed, semantic, parent, session } = flags;
  const workspace = await openWorkspace(flags);
  const saved = await workspace.save({
    ...{ label, agent, goal, status, completed, semantic, parent, session },
    decisions: flags.decision,
    constraints: flags.constraint,
    blockers: flags.blocker,
    nextSteps: flags.next,
    doNot: flags.doNot?.map((rule) => ruleFrom(workspace, rule)),
    tests: flags.test,
    ...testOptions(flags.timeout),
  });
  saved.warnings.forEach(warn);
  await report(flags, saved, () => savedLines(saved));
}

export async function verify(ref: string, flags: VerifyFlags): Promise<void> {
  process.exitCode = CANNOT_TELL;
  const verification = await (await openWorkspace(flags)).verify(ref, flags);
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

export async function resume(ref: string | undefined, flags: ResumeFlags): Promise<void> {
  const { output } = flags;
  const workspace = await openWorkspace(flags);
  const result = await workspace.resume(ref, flags);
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

export async function replay(ref: string, flags: ReplayFlags): Promise<void> {
  process.exitCode = CANNOT_TELL;
  const workspace = await openWorkspace(flags);
  const result = await workspace.replay(ref, { ...flags, ...testOptions(flags.timeout) });
  process.exitCode = EXIT_CODES[result.verdict];
  result.warnings.forEach(warn);
  await report(flags, result, () => replayLines(result));
}

export async function restore(ref: string, flags: RestoreFlags): Promise<void> {
  const workspace = await openWorkspace(flags);
  const result = await workspace.restore(ref, { path: flags.path, inPlace: flags.inPlace });
  const lines = result.rollback
    ? rollbackLines(workspace, result.rollback, flags)
    : [
        done(`Opened ${plain(result.name)} as a fork in ${plain(result.path)}`),
        `  To close it: epochfs unmount ${word(result.path)}`,
      ];
  await report(flags, result, () => lines);
}
