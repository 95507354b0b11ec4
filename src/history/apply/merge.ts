import type { GitHead } from '../../api/results/index.js';
import { type Epoch, NO_SESSION, type Reader } from '../../store/index.js';
import type { Live } from '../../vfs/live.js';
import { freeze } from '../checkpoint.js';
import { diffEpochs } from '../diff/diff.js';
import { EVERYTHING, overlapsWith, selectToApply } from '../diff/selection.js';
import { gitHead } from '../vcs/head.js';
import { type Applied, applyChoice, type ApplyFlags } from './apply.js';
import { undoLineage } from './undo.js';

export interface Merged extends Applied {
  /** The fork's HEAD, if that has moved to a commit that the origin's is not at. */
  commits: GitHead | null;
}

/** What both sides had in common: the fork as of the latest merge that the origin has not gone back on. */
function baseOf(origin: Live, fork: Live): Epoch {
  const { base, merged } = fork.branch.fork!;
  for (const epoch of undoLineage(origin.store, origin.branch.head, NO_SESSION)) {
    if (epoch < (merged[0]?.into ?? Infinity)) break;
    const standing = merged.find(({ into }) => into === epoch);
    if (standing) return standing.state;
  }
  return base;
}

/** Applies the fork's changes to the branch that it came from. What both changed alike is no conflict. */
export async function merge(origin: Live, fork: Live, reader: Reader, flags: ApplyFlags): Promise<Merged> {
  const { store } = origin;
  const [base, state] = [baseOf(origin, fork), await freeze(fork, reader)];
  const isTheirs = overlapsWith((await diffEpochs(reader, base, state)).changes);
  const applied = await applyChoice(origin, reader, 'merge', true, flags, async (present) => {
    const isOurs = overlapsWith((await diffEpochs(reader, base, present)).changes);
    const all = await selectToApply(reader, present, state, EVERYTHING);
    const changes = all.changes.filter(isTheirs);
    return {
      selection: { ...all, changes, conflicts: changes.filter(isOurs) },
      record: () => ({
        session: NO_SESSION,

        merged: { branch: fork.branch.id, epoch: state },
      }),
    };
  });
  const [theirs, ...known] = [store.view(state), store.view(fork.branch.fork!.base), origin.head].map(
    gitHead,
  );
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
