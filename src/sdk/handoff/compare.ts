import type { Claim, Claims, GitHead, Handoff, HandoffDiff, Observations } from '../../api/results/index.js';
import type { Client } from '../client.js';
import { LIST_FIELDS, SINGLE_FIELDS } from './claims.js';
import { handoffOf } from './stored.js';

function claimChanges(a: Claims, b: Claims): HandoffDiff['reported'] {
  const only = (these: Claim[], others: Claim[]): Claim[] => these.filter((claim) => !others.includes(claim));
  const changes: HandoffDiff['reported'] = {};
  for (const field of SINGLE_FIELDS)
    if (a[field] !== b[field]) changes[field] = { from: a[field], to: b[field] };
  for (const field of LIST_FIELDS) {
    const [added, removed] = [only(b[field], a[field]), only(a[field], b[field])];
    if (added.length + removed.length > 0) changes[field] = { added, removed };
  }
  return changes;
}

function observedChanges(a: Observations, b: Observations): HandoffDiff['observed'] {
  const headOf = ({ git }: Observations): GitHead | null => git && { branch: git.branch, commit: git.commit };
  const resultOf = ({ tests }: Observations, command: string): { exitCode: number | null } | null => {
    const run = tests.findLast((test) => test.command === command);
    return run ? { exitCode: run.exitCode } : null;
  };
  const commands = new Set([...a.tests, ...b.tests].map(({ command }) => command));
  const differs = ({ from, to }: { from: unknown; to: unknown }): boolean =>
    JSON.stringify(from) !== JSON.stringify(to);
  const head = { from: headOf(a), to: headOf(b) };
  return {
    head: differs(head) ? head : null,
    tests: [...commands]
      .map((command) => ({ command, from: resultOf(a, command), to: resultOf(b, command) }))
      .filter(differs),
  };
}

/** The REFs mean what they mean to `diff`. */
export async function diffHandoffs(client: Client, from: string, to: string): Promise<HandoffDiff> {
  const read = (ref: string): Promise<Handoff> =>
    client.call('handoff', { ref, asCheckpoint: true }).then(handoffOf);
  const [a, b] = await Promise.all([read(from), read(to)]);
  return {
    from: a.name,
    to: b.name,
    reported: claimChanges(a.reported, b.reported),
    observed: observedChanges(a.observed, b.observed),
  };
}
