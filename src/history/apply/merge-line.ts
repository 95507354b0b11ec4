/** Merges the line that leads to a checkpoint, such as another machine's. */
import { type Checkpoint, type Epoch, MAIN, NO_SESSION, type Reader, type Store } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { Excluded } from '../exclusions/excluded.js';
import { isForkStart } from '../fork/set-up.js';
import { Protection } from '../guards/protection.js';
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

/** The paths that the target lacks because a machine did not send them, or a prune took them. Nobody deleted those. */
function unsent(reader: Reader, target: Checkpoint, base: Epoch): Excluded | undefined {
  const way = [...lineOf(reader, target.epoch)].filter(({ epoch }) => !reader.epochs.sees(base, epoch));
  const lists = [...way, reader.checkpoints.at(base)].flatMap((one) => {
    const { lacks = [], excluded } = one?.shared ?? {};
    return excluded === undefined || !target.shared?.machine ? lacks : [...lacks, excluded.split('\n')];
  });
  if (lists.length === 0) return undefined;
  const rules = new Protection([...new Map(lists.map((list) => [list.join('\n'), list])).values()]);
  const view = reader.view(target.epoch);
  return new Excluded(
    reader.exclusions.all,
    (path, isDirectory) => rules.covers(path, isDirectory) && view.resolve(path) === undefined,
  );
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
    record: () => ({ merged: { branch: MAIN, epoch: state } }),
  };
  const [theirs, ...known] = [reader.view(state), reader.view(base), live.head].map(gitHead);
  const applied = await carryOut(context, (present) => evaluate(context, [action], present));
  return {
    ...applied,
    commits: theirs?.commit && known.every((head) => head?.commit !== theirs.commit) ? theirs : null,
  };
}
