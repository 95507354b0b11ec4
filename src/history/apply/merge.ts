import type { GitHead } from '../../api/results/index.js';
import { type Epoch, NO_EPOCH, NO_SESSION } from '../../store/index.js';
import type { Live } from '../../vfs/live.js';
import { freeze } from '../checkpoint.js';
import { type Mark, walkBack } from '../lineage.js';
import { gitHead } from '../vcs/head.js';
import { type Applied, carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';

export interface Merged extends Applied {
  /** The fork's HEAD, if that has moved to a commit that the origin's is not at. */
  commits: GitHead | null;
}

/** What both sides had in common: the fork as of the latest merge that the origin has not gone back on. */
function baseOf({ store, branch }: Live, fork: Live): Epoch {
  const [{ base, merged }, marks] = [fork.branch.fork!, [] as Mark[]];
  for (const epoch of walkBack(store, merged.length > 0 ? branch.head : NO_EPOCH, marks)) {
    if (epoch < merged[0]!.into) break;
    const standing = merged.find(({ into }) => into === epoch);
    if (standing && !marks.some((mark) => mark.reverses === epoch)) return standing.state;
  }
  return base;
}

/** Applies the fork's changes to the branch that it came from, by taking back the way from the fork to their base. */
export async function merge(context: ApplyContext, fork: Live): Promise<Merged> {
  const { live: origin, reader } = context;
  const [base, state] = [reader.pin(baseOf(origin, fork)), await freeze(fork, reader)];
  const action: Action = {
    hops: [{ from: state, to: base, authors: 'own' }],
    session: NO_SESSION,
    vcs: 'merge',
    source: state,
    record: () => ({ merged: { branch: fork.branch.id, epoch: state } }),
  };
  const applied = await carryOut(context, (present) => evaluate(context, [action], present));
  const [theirs, ...known] = [reader.view(state), reader.view(fork.branch.fork!.base), origin.head].map(
    gitHead,
  );
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
