/** Revert, undo and redo. */
import { gitRootOf } from '../../api/names.js';
import {
  type Checkpoint,
  type Epoch,
  isDirectory,
  NO_EPOCH,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  type Store,
  type Undone,
} from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { freeze } from '../checkpoint.js';
import { covers, type Paths } from '../diff/scope.js';
import {
  EVERYTHING,
  overlapsWith,
  type Scope,
  type Selection,
  selectToApply,
  selectToShow,
} from '../diff/selection.js';
import { type Applied, applyChoice, type ApplyFlags, type Choice } from './apply.js';
import { rollBack } from './rollback.js';
import { previewOutdated, stampOf } from './stamp.js';

/** Like the lineage of an epoch, but without the stretches that have been undone. */
export function* undoLineage({ epochs }: Store, from: Epoch, session: SessionNumber): Generator<Epoch> {
  for (let at = from; at !== NO_EPOCH;) {
    yield at;
    const resumes = epochs.resumptionAt(at);
    at = resumes && [NO_SESSION, session].includes(resumes.session) ? resumes.epoch : epochs.parentOf(at);
  }
}

/**
 * Where undo may stop, nearest first. Others' checkpoints can fall in the middle of a session's turn,
 * so for a session they count only before its own, and only back to its start.
 */
function* stopsFor(store: Store, from: Epoch, session: SessionNumber): Generator<Checkpoint, undefined> {
  const { checkpoints, sessions } = store;
  let others: Checkpoint[] = [];
  for (const epoch of undoLineage(store, from, session)) {
    const checkpoint = checkpoints.at(epoch);
    if (!checkpoint) continue;
    if (session === NO_SESSION || checkpoint.session === session) {
      others = [];
      yield checkpoint;
    } else if (others.push(checkpoint) && checkpoint.createdAt < sessions.numbered(session)!.createdAt) {
      break;
    }
  }
  yield* others;
}

function onlyOf(store: Store, checkpoint: Checkpoint): Paths {
  return store.checkpoints.detailsOf(checkpoint).only ?? null;
}

function intersect(a: Paths, b: Paths): Paths {
  return a && b ? [...a.filter((path) => covers(b, path)), ...b.filter((path) => covers(a, path))] : (a ?? b);
}

/** A directory that holds what must stay, such as a `.git`, is never removed, and so is no difference. */
function differs({ changes }: Selection): boolean {
  return changes.some(
    ({ before, after }) => after !== undefined || !isDirectory(before!.inode) || before!.inode.size === 0,
  );
}

/** Goes to the last of `stops`, and lets redo return through the others one at a time. */
function goingBack(
  selection: Selection,
  stops: Checkpoint[],
  { session, paths }: Scope,
  resumes: boolean,
): Choice {
  const target = stops.at(-1)!;
  const scope = { session, paths: paths && [...paths] };
  return {
    selection,
    target,
    record: (previous) => ({
      session,
      resumes: resumes ? { epoch: target.epoch, session } : undefined,
      undone: stops.map((stop, i) => ({ state: stops[i - 1]?.epoch ?? previous, target: stop.epoch, scope })),
    }),
  };
}

/** A path that was asked for by name is never passed over in silence. */
function checkRestorable({ head }: Live, path: ByteString, target: Checkpoint, only: Paths): void {
  const refuse = (reason: string): never => {
    const hint = `\`epochfs cat\` prints a file from any checkpoint`;
    throw new EpochfsError('INVALID_PATH', `cannot revert ${toText(path)}: ${reason}`, hint);
  };
  const git = gitRootOf(path);
  if (git !== undefined && head.resolve(git) !== undefined) refuse('a revert leaves every .git as it is');
  if (intersect([path], only)!.length === 0)
    refuse(`${target.name} was taken only for ${only!.map(toText).join(', ')}`);
}

export function revert(
  live: Live,
  reader: Reader,
  target: Checkpoint,
  { session, paths }: Scope,
  flags: ApplyFlags,
): Promise<Applied> {
  const only = onlyOf(live.store, target);
  for (const path of paths ?? []) checkRestorable(live, path, target, only);
  const scope = { session, paths: intersect(paths, only) };
  return applyChoice(live, reader, 'revert', session !== NO_SESSION, flags, async (present) =>
    goingBack(
      await selectToApply(reader, present, target.epoch, scope),
      [target],
      scope,
      scope.paths === null,
    ),
  );
}

function tooFew(command: string, available: number): EpochfsError {
  const message =
    available === 0
      ? `nothing to ${command}`
      : `there ${available === 1 ? 'is only 1 step' : `are only ${available} steps`} to ${command}`;
  return new EpochfsError('NOTHING_TO_DO', message, '`epochfs log` shows every state that can be restored');
}

export function undo(
  live: Live,
  reader: Reader,
  steps: number,
  session: SessionNumber,
  flags: ApplyFlags,
): Promise<Applied> {
  const { store } = live;
  return applyChoice(live, reader, 'undo', session !== NO_SESSION, flags, async (present) => {
    const stops: Checkpoint[] = [];
    let [selection, tried] = [undefined as Selection | undefined, present];
    for (const stop of stopsFor(store, present, session)) {
      const paths = onlyOf(store, stop);
      if (!paths && !store.epochs.between(tried, stop.epoch).some((epoch) => store.epochs.hasChanges(epoch)))
        continue;
      if (!paths) tried = stop.epoch;
      selection = await selectToApply(reader, stops.at(-1)?.epoch ?? present, stop.epoch, { session, paths });
      if (differs(selection) && stops.push(stop) === steps) break;
    }
    if (stops.length < steps) throw tooFew('undo', stops.length);
    const limits = stops.map((stop) => onlyOf(store, stop));
    const scope = { session, paths: limits.every((paths) => paths !== null) ? limits.flat() : null };
    if (steps > 1) selection = await selectToApply(reader, present, stops.at(-1)!.epoch, scope);
    return goingBack(selection!, stops, scope, true);
  });
}

/** Makes again only what these steps took back, so later edits elsewhere stay. They share one scope. */
function redoChanges(live: Live, reader: Reader, steps: Undone[], flags: ApplyFlags): Promise<Applied> {
  const { store } = live;
  const [scope, state] = [steps[0]!.scope!, steps.at(-1)!.state];
  return applyChoice(live, reader, 'redo', scope.session !== NO_SESSION, flags, async (present) => {
    const undone = [];
    for (const step of steps)
      undone.push((await selectToApply(reader, step.target, step.state, scope)).changes);
    const wasUndone = overlapsWith(undone.flat());
    const all = await selectToApply(reader, present, state, scope);
    return {
      selection: {
        ...all,
        changes: all.changes.filter(wasUndone),
        conflicts: all.conflicts.filter(wasUndone),
      },
      target: store.checkpoints.at(state),
      always: true,
      record: () => ({
        session: scope.session,
        resumes: { epoch: state, session: scope.session },
        redone: steps,
      }),
    };
  });
}

async function redoRollback(
  live: Live,
  reader: Reader,
  step: Undone,
  { preview, expect }: ApplyFlags,
): Promise<Applied> {
  const target = live.store.checkpoints.at(step.state)!;
  if (expect !== undefined) {
    const { selection } = await redoRollback(live, reader, step, { preview: true });
    if (expect !== stampOf(selection, target)) throw previewOutdated();
  }
  const switched = preview ? undefined : await rollBack(live, target, false, step);
  const selection = await selectToShow(
    reader,
    switched?.previous.epoch ?? (await freeze(live, reader)),
    target.epoch,
    EVERYTHING,
  );
  return { selection, target, conflicts: [], saved: switched?.saved ? switched.previous : undefined };
}

/** Steps in a row with the same scope are made at once. The result describes the last such run. */
export async function redo(
  live: Live,
  reader: Reader,
  count: number,
  session: SessionNumber,
  flags: ApplyFlags,
): Promise<Applied> {
  const steps = live.branch.redo
    .filter(({ scope }) => session === NO_SESSION || scope?.session === session)
    .reverse()
    .slice(0, count);
  if (steps.length < count) throw tooFew('redo', steps.length);
  let saved: Checkpoint | undefined;
  for (;;) {
    const scope = JSON.stringify(steps[0]!.scope);
    const end = steps[0]!.scope ? steps.findIndex((step) => JSON.stringify(step.scope) !== scope) : 1;
    const run = steps.splice(0, end < 0 ? steps.length : end);
    if ((flags.preview || flags.expect !== undefined) && steps.length > 0) {
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        'these steps are of different kinds, and cannot be previewed together',
        'preview fewer',
      );
    }
    const applied = await (run[0]!.scope
      ? redoChanges(live, reader, run, flags)
      : redoRollback(live, reader, run[0]!, flags));
    saved ??= applied.saved;
    if (steps.length === 0) return { ...applied, saved };
  }
}
