/** Merges the line that leads to a checkpoint, such as another machine's. */
import { type Checkpoint, type Epoch, MAIN, NO_SESSION } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { Ancestry } from '../merge-base.js';
import { gitHead } from '../vcs/head.js';
import { carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import type { Merged } from './merge.js';

function baseOf({ live: { store, branch } }: ApplyContext, { epoch, name }: Checkpoint): Epoch {
  const base = new Ancestry(store).baseOf(branch.head, epoch);
  if (base) return base.epoch;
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
