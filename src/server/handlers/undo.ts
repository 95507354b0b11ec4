/** What the server does for rollback, revert, undo, redo and merge. */
import { z } from 'zod';
import type { Params } from '../../api/operations/index.js';
import { parsed } from '../../api/schemas.js';
import type { ApplyContext, ApplyFlags } from '../../history/apply/evaluate.js';
import { merge } from '../../history/apply/merge.js';
import { mergeLine } from '../../history/apply/merge-line.js';
import { redo } from '../../history/apply/redo.js';
import { revert } from '../../history/apply/revert.js';
import { lockedAgainst, rollBack } from '../../history/apply/rollback.js';
import { undo } from '../../history/apply/undo.js';
import { freeze } from '../../history/checkpoint.js';
import { sidesOf } from '../../history/diff/diff.js';
import { EVERYTHING, selectChanges } from '../../history/diff/selection.js';
import { unsentIn } from '../../history/exclusions/unsent.js';
import { setUpAgain } from '../../history/fork/set-up.js';
import { protectedAmong, protectedBetween } from '../../history/guards/changes.js';
import { lockedFiles } from '../../history/locks.js';
import { hasUnsavedWork, nthLatest } from '../../history/refs.js';
import { sessionNumber, sessionsAtWork } from '../../history/sessions.js';
import { droppedTurns } from '../../history/steps.js';
import { headMove } from '../../history/vcs/head.js';
import { worktreeChanges } from '../../history/vcs/worktrees.js';
import {
  type Checkpoint,
  type Ino,
  isFile,
  NO_SESSION,
  type SessionNumber,
  type View,
} from '../../store/index.js';
import { fromText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { type Call, type Handlers, pathsIn, queued, requirePaths, stateOf, wholeStateOf } from './call.js';
import { applyResultOf, effectsOf, isByOthers, undoResultOf } from './effects.js';
import { callerOf, floorFor, protectionFor, refuseProtected, requirePerson } from './permissions.js';

const CHOICES = z.object({
  choices: z.record(z.string(), z.array(z.enum(['current', 'incoming', 'both']).nullable())).optional(),
});

/** A rollback reads no bytes. Past these, comparing what it changed and looking for renames would take far longer than it did. */
const [SMALL_INODES, SMALL_BYTES] = [2000, 4 << 20];

function isSmall(changed: Ino[], views: View[]): boolean {
  if (changed.length > SMALL_INODES) return false;
  const versions = views.flatMap((view) => changed.flatMap((ino) => view.find(ino) ?? []));
  return versions.filter(isFile).reduce((bytes, { size }) => bytes + size, 0) <= SMALL_BYTES;
}

function flagsOf(params: Omit<ApplyFlags, 'choices'> & { choices?: unknown }): ApplyFlags {
  const { choices } = parsed(CHOICES, params, 'give a list of current, incoming or both for each path');
  return { ...params, choices };
}

function resolveTarget(call: Call, { ref, steps, skipSafety }: Params<'previewRollback'>): Checkpoint {
  const { store, branch } = call.mount.live;
  if ((ref === undefined) === (steps === undefined))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a rollback needs either a REF or a number of steps',
      'give one',
    );
  if (ref !== undefined) return wholeStateOf(call, ref);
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

function permitFor(call: Call): ApplyContext['permit'] {
  const protection = protectionFor(call);
  return protection && ((changes) => refuseProtected(call, protectedAmong(protection, changes)));
}

async function permitRollback(call: Call, live: Live, target: Checkpoint): Promise<void> {
  const [protection, { reader }] = [protectionFor(call), call];
  if (protection)
    refuseProtected(
      call,
      await protectedBetween(protection, reader, await freeze(live, reader), target.epoch),
    );
}

/** Checks that no agent is at work. */
export function contextFor(
  command: ApplyContext['command'],
  call: Call,
  params: Omit<Params<'redo'>, 'steps'>,
): [ApplyContext, SessionNumber] {
  const { mount, reader } = call;
  const live = mount.served();
  const session = sessionNumber(live.store, params.session);
  requireIdleIfAsked(live, params);
  if (!params.force && !params.preview)
    requireNoOpenTurn(live, session, params.ownTurns, 'wait for it to end, or add --force');
  return [
    { command, live, root: mount.path, reader, flags: flagsOf(params), permit: permitFor(call) },
    session,
  ];
}

export const undoing = {
  rollback: queued(async (call, params) => {
    const live = call.mount.served();
    const { store } = live;
    const target = resolveTarget(call, params);
    requireIdleIfAsked(live, params);
    await permitRollback(call, live, target);
    const { previous, saved, changed } = await rollBack(
      live,
      target,
      params.touch ?? false,
      undefined,
      params.force,
      call.requester,
    );
    if (live.branch.fork) await setUpAgain(live, call.mount.roots.map(fromText));
    // After the answer, which need not wait for it.
    setImmediate(() => store.log.info({ target: target.name, previous: previous.name }, 'rolled back'));
    const [before, after] = [call.reader.view(previous.epoch), call.reader.view(target.epoch)];
    return {
      target: target.name,
      saved: saved ? previous.name : null,
      previous: previous.name,
      changed: changed.length,
      small: isSmall(changed, [before, after]),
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
    const scope = { ...EVERYTHING, excluded: unsentIn(call.reader, target) };
    const selection = await selectChanges(call.reader, present, target.epoch, scope);
    return {
      ...effectsOf(store, selection, droppedTurns(call.reader, present, target.epoch, NO_SESSION), (change) =>
        isByOthers(selection.writers.of(change), target),
      ),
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

  revert: queued(async (call, params) => {
    const [context, session] = contextFor('revert', call, params);
    const [target, paths] = [stateOf(call, params.ref), pathsIn(call, params.paths)];
    requirePaths(paths, [context.live.head, call.reader.view(target.epoch)], `now or in ${target.name}`);
    return applyResultOf(context, await revert(context, target, { session, paths }));
  }),

  undo: queued(async (call, params) => {
    const [context, session] = contextFor('undo', call, params);
    if (params.git && protectionFor(call)?.covers('.git/HEAD', false)) refuseProtected(call, ['.git']);
    return undoResultOf(context, await undo(context, { ...params, count: params.steps, session }));
  }),

  redo: queued(async (call, params) => {
    const [context, session] = contextFor('redo', call, params);
    return applyResultOf(context, await redo(context, params.steps, session));
  }),

  merge: queued(async (call, flags) => {
    const { workspace, mount, reader } = call;
    const { fork } = mount.live.branch;
    if (flags.ref !== undefined) {
      // A merge is not confined by itself, since it reads two branches.
      reader.floor = floorFor(call, 'revert');
      requireIdleIfAsked(mount.live, flags);
      const context = {
        command: 'merge',
        live: mount.served(),
        root: mount.path,
        reader,
        flags: flagsOf(flags),
        permit: permitFor(call),
      } as const;
      const merged = await mergeLine(context, wholeStateOf(call, flags.ref));
      return { ...applyResultOf(context, merged), into: mount.path, commits: merged.commits };
    }
    if (!fork)
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        `${mount.path} is not a fork`,
        '`epochfs status` lists the forks',
      );
    const callersFork = callerOf(call)?.open?.branch;
    if (callersFork && workspace.store.branches.find(callersFork)?.fork?.floor)
      requirePerson(call, 'merge from a fork that hides paths');
    const origin = workspace.mountOf(fork.origin);
    for (const { live } of [origin, mount]) requireIdleIfAsked(live, flags);
    const context: ApplyContext = {
      command: 'merge',
      live: origin.served(),
      root: origin.path,
      reader,
      flags: flagsOf(flags),
      permit: permitFor(call),
    };
    const merged = await merge(context, mount.live);
    return { ...applyResultOf(context, merged), into: origin.path, commits: merged.commits };
  }),
} satisfies Partial<Handlers>;
