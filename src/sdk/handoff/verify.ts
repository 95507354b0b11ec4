import type { Input } from '../../api/operations/index.js';
import type { Change, Deduction, Drift, GitState, Handoff, Verification } from '../../api/results/index.js';
import { toEpochfsError } from '../../system/errors.js';
import type { Client } from '../client.js';
import { changesBetween } from './changes.js';
import { deductionsFor, hasDrifted } from './confidence.js';
import { forbiddenAmong } from './do-not.js';
import { Repository } from './git.js';
import { handoffOf } from './stored.js';

type Finding = Pick<Verification, 'verdict' | 'problem' | 'drift' | 'confidenceBreakdown'>;

async function headDrift(root: string, { branch, commit }: GitState): Promise<Drift['head']> {
  const repository = Repository.at(root);
  const now = (await repository?.head()) ?? null;
  const moved = now === null || now.commit !== commit;
  const gone = moved && commit !== null && !(await repository?.has(commit));
  return {
    saved: { branch, commit },
    now,
    moved,
    branchChanged: now !== null && now.branch !== branch,
    gone,
  };
}

function bySession(changes: Change[]): Drift['sessions'] {
  const paths = new Map<string | null, string[]>();
  for (const { path, sessions = [null] } of changes)
    for (const session of sessions) if (!paths.get(session)?.push(path)) paths.set(session, [path]);
  return [...paths].map(([session, paths]) => ({ session, paths }));
}

async function driftOf(client: Client, { name, observed: { git }, reported }: Handoff): Promise<Drift> {
  const { all, changes, ignored } = await changesBetween(client, name, 'live');
  return {
    changes,
    sessions: bySession(changes),
    ignored,
    forbidden: forbiddenAmong(all, reported.doNot),
    head: git && (await headDrift(client.place.path, git)),
  };
}

function undecided(verdict: 'unknown' | 'failed', problem: string | null, deduction: Deduction): Finding {
  return { verdict, problem, drift: null, confidenceBreakdown: [deduction] };
}

async function inspect(client: Client, handoff: Handoff): Promise<Finding> {
  try {
    const drift = await driftOf(client, handoff);
    const verdict = hasDrifted(drift) ? 'drift' : 'clean';
    return { verdict, problem: null, drift, confidenceBreakdown: deductionsFor(handoff.observed, drift) };
  } catch (error) {
    const { code, message, hint } = toEpochfsError(error);
    if (!['NOT_MOUNTED', 'IO_ERROR', 'STORE_DAMAGED'].includes(code)) throw error;
    return undecided('unknown', `${message}; ${hint}`, {
      reason: 'the workspace cannot be inspected',
      points: 90,
    });
  }
}

export async function verify(client: Client, { ref, deep }: Input<'verify'>): Promise<Verification> {
  const record = await client.call('handoff', { ref });
  const { name, label, createdAt } = record;
  const integrity = await client.call('integrity', { name, deep });
  const handoff = integrity.ok ? handoffOf(record) : null;
  const finding = handoff
    ? await inspect(client, handoff)
    : undecided('failed', integrity.problem, { reason: 'integrity failed', points: 100 });
  const stale = finding.verdict !== 'clean' || handoff?.observed.purged === true;
  return {
    name,
    label,
    createdAt,
    integrity,
    ...finding,
    confidence: Math.max(
      0,
      finding.confidenceBreakdown.reduce((rest, { points }) => rest - points, 100),
    ),
    tests: handoff?.observed.tests.map(({ command, exitCode }) => ({ command, exitCode, stale })) ?? [],
    handoff,
  };
}
