/** Merges the line that leads to a checkpoint, such as another machine's. */
import { type Checkpoint, type Epoch, MAIN, NO_EPOCH, NO_SESSION } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { type Mark, walkBack } from '../lineage.js';
import { lineOf } from '../refs.js';
import { gitHead } from '../vcs/head.js';
import { carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import type { Merged } from './merge.js';

/** The latest checkpoint of its line that the live tree has: as an ancestor, or through a merge that still stands. */
function baseOf({ live: { store, branch } }: ApplyContext, { epoch, name }: Checkpoint): Epoch {
  const [{ epochs }, marks, had] = [store, [] as Mark[], [branch.head]];
  for (const at of walkBack(store, branch.head, marks)) {
    const isStanding = epochs.boundaryAt(at) === 'merge' && !marks.some((mark) => mark.reverses === at);
    if (isStanding) had.push(epochs.madeFrom(at) ?? NO_EPOCH);
  }
  for (const one of lineOf(store, epoch))
    if (had.some((state) => epochs.sees(state, one.epoch))) return one.epoch;
  throw new EpochfsError(
    'CONFLICT',
    `${name} shares no checkpoint with these files, so what it changed cannot be told`,
    '`epochfs revert` takes files from it, and `epochfs fork --from` opens it',
  );
}

export async function mergeLine(context: ApplyContext, target: Checkpoint): Promise<Merged> {
  const { live, reader } = context;
  const [state, base] = [reader.pin(target.epoch), reader.pin(baseOf(context, target))];
  const action: Action = {
    hops: [{ from: state, to: base, authors: 'own' }],
    session: NO_SESSION,
    vcs: 'merge',
    source: state,
    record: () => ({ merged: { branch: MAIN, epoch: state } }),
  };
  const [theirs, ...known] = [reader.view(state), reader.view(base), live.head].map(gitHead);
  const applied = await carryOut(context, (present) => evaluate(context, [action], present));
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
