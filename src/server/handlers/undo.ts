/** What the server does for rollback, revert, undo, redo and merge. */
import type { Params } from '../../api/operations/index.js';
import type { ApplyResult, Effects } from '../../api/results/index.js';
import type { Applied } from '../../history/apply/apply.js';
import { merge } from '../../history/apply/merge.js';
import { lockedAgainst, rollBack } from '../../history/apply/rollback.js';
import { stampOf } from '../../history/apply/stamp.js';
import { redo, revert, undo } from '../../history/apply/undo.js';
import { freeze } from '../../history/checkpoint.js';
import { isRename, sidesOf } from '../../history/diff/diff.js';
import { EVERYTHING, type Selection, selectToShow } from '../../history/diff/selection.js';
import { headMove } from '../../history/vcs/head.js';
import { worktreeChanges } from '../../history/vcs/worktrees.js';
import { lockedFiles } from '../../history/locks.js';
import { hasUnsavedWork, nthLatest } from '../../history/refs.js';
import { droppedTurns, sessionNumber, sessionsAtWork } from '../../history/sessions.js';
import { type Checkpoint, NO_SESSION, type SessionNumber, type Store } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { type Call, checkpointOf, type Handlers, pathNotFound, pathsIn, queued } from './call.js';
import { describeChanges } from './describe.js';

function resolveTarget(call: Call, { ref, steps, skipSafety }: Params<'previewRollback'>): Checkpoint {
  const { store, branch } = call.mount.live;
  if ((ref === undefined) === (steps === undefined))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a rollback needs either a REF or a number of steps',
      'give one',
    );
  if (ref !== undefined) return checkpointOf(call, ref);
  return nthLatest(store, branch, steps!, ({ kind }) => !skipSafety || kind !== 'safety');
}

/** Going back under a working agent would pull files from under it. With a session, only that one's turn counts. */
function requireNoOpenTurn(
  { store, branch }: Live,
  session: SessionNumber,
  ownTurns: string[],
  hint: string,
): void {
  const busy = sessionsAtWork(store, branch).find(
    ({ id, number }) => [NO_SESSION, number].includes(session) && !ownTurns.includes(id),
  );
  if (!busy) return;
  throw new EpochfsError(
    'TURN_OPEN',
    `turn ${busy.turns} of session ${busy.id} is still open (pid ${busy.open!.pid})`,
    hint,
  );
}

function requireIdleIfAsked(
  live: Live,
  { whenIdle, ownTurns }: Pick<Params<'undo'>, 'whenIdle' | 'ownTurns'>,
): void {
  if (whenIdle) requireNoOpenTurn(live, NO_SESSION, ownTurns, 'wait for it to end, or stop the agent');
}

/** With no session named, "others" are whoever is not the session that took the target. */
function effectsOf(
  store: Store,
  selection: Selection,
  target: Checkpoint | undefined,
  session: SessionNumber,
): Effects {
  const { changes, writers, from } = selection;
  const self = session || (target?.session ?? NO_SESSION);
  const others = target
    ? changes.filter((change) => writers.of(change).some((writer) => writer !== self))
    : selection.conflicts;
  const turns = target ? droppedTurns(store, from.epoch, target.epoch, session) : [];
  return {
    changes: describeChanges(store, selection),
    written: changes.flatMap(({ after }) => (after ? toText(after.path) : [])),
    deleted: changes.flatMap((change) =>
      !change.after || isRename(change) ? toText(change.before!.path) : [],
    ),
    droppedTurns: turns.map((checkpoint) => ({
      session: store.sessions.numbered(checkpoint.session)!.id,
      turn: checkpoint.turn!,
    })),
    overwritten: describeChanges(store, { ...selection, changes: others }),
  };
}

function resultOf(
  { store, head }: Live,
  { selection, target, conflicts, saved }: Applied,
  session: SessionNumber,
  preview = false,
): ApplyResult {
  if (!preview)
    store.log.info({ target: target?.name, changes: selection.changes.length }, 'applied changes');
  return {
    ...effectsOf(store, selection, target, session),
    target: target?.name ?? null,
    preview,
    saved: saved?.name ?? null,
    conflicts: conflicts.map(toText),
    headMoved: target ? headMove(store.view(target.epoch), head) : null,
  };
}

/** Waits in the queue, and checks that no agent is at work. */
function goBack(
  call: Call,
  params: Omit<Params<'undo'>, 'steps'>,
  action: (live: Live, session: SessionNumber) => Promise<Applied>,
): Promise<ApplyResult> {
  return call.workspace.queue.run(async () => {
    const live = call.mount.served();
    const session = sessionNumber(live.store, params.session);
    requireIdleIfAsked(live, params);
    if (!params.force && !params.preview)
      requireNoOpenTurn(live, session, params.ownTurns, 'wait for it to end, or add --force');
    const applied = await action(live, session);
    const result = resultOf(live, applied, session, params.preview);
    return params.preview ? { ...result, stamp: stampOf(applied.selection, applied.target) } : result;
  });
}

export const undoing = {
  rollback: queued(async (call, params) => {
    const live = call.mount.served();
    const { store } = live;
    const target = resolveTarget(call, params);
    requireIdleIfAsked(live, params);
    const { previous, saved, changed } = await rollBack(
      live,
      target,
      params.touch ?? false,
      undefined,
      params.force,
    );
    store.log.info({ target: target.name, previous: previous.name }, 'rolled back');
    const [before, after] = [call.reader.view(previous.epoch), call.reader.view(target.epoch)];
    return {
      target: target.name,
      saved: saved ? previous.name : null,
      previous: previous.name,
      changed: changed.length,
      headMove: headMove(before, after),
      worktrees: await worktreeChanges(before, after, changed, call.mount.path),
    };
  }),

  async previewRollback(call, params) {
    const live = call.mount.served();
    const { store } = live;
    const target = resolveTarget(call, params);
    call.reader.pin(target.epoch);
    const present = await freeze(live, call.reader);
    const unsaved = hasUnsavedWork(store, live.branch);
    const selection = await selectToShow(call.reader, present, target.epoch, EVERYTHING);
    return {
      ...effectsOf(store, selection, target, NO_SESSION),
      target: target.name,
      unsaved,
      locked: lockedFiles(await lockedAgainst(live, call.reader, target)),
      headMove: headMove(selection.from, selection.to),
      worktrees: await worktreeChanges(
        selection.from,
        selection.to,
        selection.changes.flatMap(sidesOf).map(({ ino }) => ino),
        call.mount.path,
      ),
    };
  },

  revert: (call, params) =>
    goBack(call, params, (live, session) => {
      const [target, paths] = [checkpointOf(call, params.ref), pathsIn(call, params.paths)];
      const unknown = paths?.find(
        (path) =>
          live.head.resolve(path) === undefined && live.store.view(target.epoch).resolve(path) === undefined,
      );
      if (unknown !== undefined) throw pathNotFound(toText(unknown), `now or in ${target.name}`);
      return revert(live, call.reader, target, { session, paths }, params);
    }),

  undo: (call, params) =>
    goBack(call, params, (live, session) => undo(live, call.reader, params.steps, session, params)),

  redo: (call, params) =>
    goBack(call, params, (live, session) => redo(live, call.reader, params.steps, session, params)),

  merge: queued(async ({ workspace, mount, reader }, params) => {
    const { fork } = mount.live.branch;
    if (!fork)
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        `${mount.path} is not a fork`,
        '`epochfs status` lists the forks',
      );
    const origin = workspace.mountOf(fork.origin);
    const merged = await merge(origin.served(), mount.live, reader, params);
    return {
      ...resultOf(origin.live, merged, NO_SESSION, params.preview),
      into: origin.path,
      commits: merged.commits,
    };
  }),
} satisfies Partial<Handlers>;
