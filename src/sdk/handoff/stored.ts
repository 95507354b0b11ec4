/** Reading a handoff back from the server. */
import type { Claims, Handoff, HandoffRecord, Observations, TestRun } from '../../api/results/index.js';
import { EpochfsError } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import type { Client } from '../client.js';
import { patternsOf } from './do-not.js';
import { redact } from './redact.js';

function notIntact(name: string, problem: string): EpochfsError {
  const hint = `run \`epochfs fsck\`; \`epochfs fork DIR --from ${shellQuote(name)}\` opens its files as they are`;
  return new EpochfsError('INTEGRITY_FAILED', `handoff '${name}' is not intact: ${problem}`, hint);
}

/** A command is stored as it was given, so that it can run again. It never leaves that way. */
export function redactedRun(run: TestRun): TestRun {
  return { ...run, command: redact(run.command) };
}

export function handoffOf({ stored, ...identity }: HandoffRecord): Handoff {
  try {
    const observed = JSON.parse(stored!.observed) as Observations;
    return {
      ...identity,
      digest: stored!.digest,
      observed: { ...observed, tests: observed.tests.map(redactedRun) },
      reported: JSON.parse(stored!.reported) as Claims,
    };
  } catch {
    throw notIntact(identity.name, 'it cannot be read');
  }
}

export async function readHandoff(client: Client, ref: string | undefined): Promise<Handoff> {
  return handoffOf(await client.call('handoff', { ref }));
}

/** For what acts on a handoff. */
export async function intactRecord(client: Client, ref: string | undefined): Promise<HandoffRecord> {
  const record = await client.call('handoff', { ref });
  const { problem } = await client.call('integrity', { name: record.name });
  if (problem !== null) throw notIntact(record.name, problem);
  return record;
}

/** The rules that hold a session to an intact handoff's do-not entries. */
export async function doNotPatterns(client: Client, ref: string): Promise<string[]> {
  return patternsOf(handoffOf(await intactRecord(client, ref)).reported.doNot);
}
