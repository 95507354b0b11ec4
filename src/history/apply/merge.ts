import type { GitHead } from '../../api/results/index.js';
import { type Epoch, type Fork, NO_EPOCH, NO_SESSION } from '../../store/index.js';
import type { Live } from '../../vfs/live.js';
import { freeze } from '../checkpoint.js';
import { PathFilter } from '../diff/scope.js';
import { Writers } from '../diff/writers.js';
import { protectedAmong, protectedError } from '../guards/changes.js';
import { Protection } from '../guards/protection.js';
import { type Mark, walkBack } from '../lineage.js';
import { gitHead } from '../vcs/head.js';
import { type Applied, carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import type { Hop } from './hops.js';

export interface Merged extends Applied {
  /** The fork's HEAD, if that has moved to a commit that the origin's is not at. */
  commits: GitHead | null;
}

/** What both sides had in common: the fork as of the latest merge that the origin has not gone back on. */
function baseOf({ store, branch }: Live, fork: Live): Omit<Fork['merged'][number], 'into'> {
  const [{ base, merged }, marks] = [fork.branch.fork!, [] as Mark[]];
  for (const epoch of walkBack(store, merged.length > 0 ? branch.head : NO_EPOCH, marks)) {
    if (epoch < merged[0]!.into) break;
    const standing = merged.find(({ into }) => into === epoch);
    if (standing && !marks.some((mark) => mark.reverses === epoch)) return standing;
  }
  return { state: base };
}

/** From the fork's state back to the base, around what epochfs changed to set the fork up. */
function wayBack({ store: { epochs }, branch }: Live, state: Epoch, base: Epoch): Hop[] {
  const setUp = branch.fork!.setUp?.filter(
    ({ after }) => epochs.sees(state, after) && !epochs.sees(base, after),
  );
  const stops = [state, ...(setUp ?? []).flatMap(({ before, after }) => [after, before]), base];
  return stops.flatMap((from, at): Hop[] =>
    at % 2 === 0 && (at === 0 || from !== stops[at + 1])
      ? [{ from, to: stops[at + 1]!, authors: 'own' }]
      : [],
  );
}

/** Also refuses what a session changed in the fork before a rule came to protect it. */
async function permitFor(context: ApplyContext, base: Epoch, state: Epoch): Promise<ApplyContext['permit']> {
  const protection = Protection.of(context.live.store);
  if (!protection) return context.permit;
  const writers = await Writers.between(context.reader, base, state);
  return (changes) => {
    context.permit?.(changes);
    const bySessions = changes.filter((change) => writers.of(change).some((writer) => writer > NO_SESSION));
    const paths = protectedAmong(protection, bySessions);
    const hint = 'revert that in the fork, or lift the rule with `epochfs protect --remove`';
    if (paths.length > 0) throw protectedError('a session in the fork changed', paths, hint);
  };
}

/** Applies the fork's changes to the branch that it came from, by taking back the way from the fork to their base. */
export async function merge(context: ApplyContext, fork: Live): Promise<Merged> {
  const { live: origin, reader } = context;
  const common = baseOf(origin, fork);
  const [base, state] = [reader.pin(common.state), await freeze(fork, reader)];
  const since = reader.pin(common.kept?.since ?? base);
  const filter = common.kept && new PathFilter(common.kept.paths, reader.view(since));
  const again = filter ? wayBack(fork, base, since).map((hop) => ({ ...hop, filter })) : [];
  const action: Action = {
    hops: [...wayBack(fork, state, base), ...again],
    session: NO_SESSION,
    vcs: 'merge',
    source: state,
    record: (_previous, _takesLate, paths) => ({
      merged: { branch: fork.branch.id, epoch: state, kept: paths.length > 0 ? { paths, since } : undefined },
    }),
  };
  const permit = await permitFor(context, since, state);
  const applied = await carryOut({ ...context, permit }, (present) => evaluate(context, [action], present));
  const { base: start, setUp = [] } = fork.branch.fork!;
  const starts = [start, ...setUp.map(({ after }) => after)].filter(
    (epoch) => reader.checkpoints.at(epoch) ?? epoch === start,
  );
  const [theirs, ...known] = [...[state, ...starts].map((epoch) => reader.view(epoch)), origin.head].map(
    gitHead,
  );
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
