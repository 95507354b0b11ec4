/** Takes back an undo, a revert or a rollback, and keeps what has been done since. */
import { type Epoch, NO_SESSION, type Reader, type SessionNumber, type Undone } from '../../store/index.js';
import { PathFilter } from '../diff/scope.js';
import { type Applied, carryOut } from './apply.js';
import { type Action, type ApplyContext, evaluate, type Evaluation } from './evaluate.js';
import { type Hop, hopAlong } from './hops.js';
import { rollBack } from './rollback.js';
import { carryOutEach } from './several.js';
import { tooFew } from './undo.js';

/** An entry of format 1 does not say what its undo did, only what that covered. */
async function hopOf(reader: Reader, { state: from, target: to, applied, scope }: Undone): Promise<Hop> {
  if (applied ?? !scope) return { from, to: applied ?? to, authors: 'own' };
  const { session, paths } = scope;
  const isOwn = (_: Epoch, writer: SessionNumber): boolean => session === NO_SESSION || writer === session;
  const hop = await hopAlong(reader, { from, to, epochs: reader.epochs.between(from, to).reverse() }, isOwn);
  return { ...hop, filter: paths ? new PathFilter(paths, reader.view(from)) : undefined };
}

async function redoAction(reader: Reader, entry: Undone): Promise<Action> {
  const { state, scope, applied } = entry;
  const [hops, session] = [[await hopOf(reader, entry)], scope?.session ?? NO_SESSION];
  return {
    hops,
    git: entry.git && hops,
    session,
    vcs: scope ? 'stays' : 'whole',
    target: reader.checkpoints.at(state),
    source: state,
    record: () => ({ takenBack: { epoch: state, session, reverses: applied }, redone: [entry] }),
  };
}

/** The latest first. */
function entriesOf({ live }: ApplyContext, session: SessionNumber, count: number): Undone[] {
  const entries = live.branch.redo.filter(
    ({ scope }) => session === NO_SESSION || scope?.session === session,
  );
  if (entries.length < count) throw tooFew('redo', entries.length);
  return entries.slice(-count).reverse();
}

/** With nothing done since a rollback, another reverses it exactly, with the mtimes and `.git`. */
function isUntouchedRollback({ live: { store, branch } }: ApplyContext, { scope, target }: Undone): boolean {
  return !scope && store.epochs.changesBetween(branch.head, target).length === 0;
}

export function redo(context: ApplyContext, count: number, session: SessionNumber): Promise<Applied> {
  const together = async (some: number, present: Epoch): Promise<Evaluation> => {
    const actions: Action[] = [];
    for (const entry of entriesOf(context, session, some))
      actions.push(await redoAction(context.reader, entry));
    return evaluate(context, actions, present);
  };
  const next = async (one: ApplyContext): Promise<Applied> => {
    const { live, flags } = one;
    const entry = entriesOf(one, session, 1)[0]!;
    if (!entry.scope) {
      const shown = await carryOut({ ...one, flags: { ...flags, preview: true } }, (present) =>
        together(1, present),
      );
      if (isUntouchedRollback(one, entry)) {
        const { previous, saved } = await rollBack(
          live,
          live.store.checkpoints.at(entry.state)!,
          false,
          entry,
          flags.force,
          one.reader.requester,
        );
        return { ...shown, saved: saved ? previous : undefined };
      }
    }
    return carryOut(one, (present) => together(1, present));
  };
  return carryOutEach(context, count, together, next);
}
