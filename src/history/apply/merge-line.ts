/** Merges the line that leads to a checkpoint, such as another machine's. */
import { type Checkpoint, type Epoch, MAIN, NO_SESSION, type Reader, type Store } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import type { Excluded } from '../exclusions/excluded.js';
import { unsentAlong } from '../exclusions/unsent.js';
import { isForkStart } from '../fork/set-up.js';
import { Ancestry } from '../merge-base.js';
import { lineOf, parentOf } from '../refs.js';
import { gitHead } from '../vcs/head.js';
import { carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import type { Hop } from './hops.js';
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

function unsent(reader: Reader, target: Checkpoint, base: Epoch): Excluded | undefined {
  const way = [...lineOf(reader, target.epoch)].filter(({ epoch }) => !reader.epochs.sees(base, epoch));
  return unsentAlong(reader, target, way.concat(reader.checkpoints.at(base) ?? []));
}

/** It goes around a fork's set-up, which removes the hidden paths. */
function wayBack(store: Store, target: Checkpoint, base: Epoch, excluded: Excluded | undefined): Hop[] {
  const hops: Hop[] = [{ from: target.epoch, to: base, authors: 'own', excluded }];
  for (const one of lineOf(store, target.epoch)) {
    if (store.epochs.sees(base, one.epoch)) break;
    const before = isForkStart(one) && parentOf(store, one);
    if (!before) continue;
    const last = hops.pop()!;
    hops.push({ ...last, to: one.epoch }, { ...last, from: before.epoch });
  }
  return hops;
}

export async function mergeLine(context: ApplyContext, target: Checkpoint): Promise<Merged> {
  const { live, reader } = context;
  const [state, base] = [reader.pin(target.epoch), reader.pin(baseOf(context, target))];
  const hops = wayBack(live.store, target, base, unsent(reader, target, base));
  for (const { from, to } of hops) for (const epoch of [from, to]) reader.pin(epoch);
  const action: Action = {
    hops,
    session: NO_SESSION,
    vcs: 'merge',
    source: state,
    label: target.name,
    record: () => ({ merged: { branch: MAIN, epoch: state } }),
  };
  const [theirs, ...known] = [reader.view(state), reader.view(base), live.head].map(gitHead);
  const applied = await carryOut(context, (present) => evaluate(context, [action], present));
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
