/** Describes what going back does. */
import type { ApplyResult, Effects, UndoResult, UndoStep } from '../../api/results/index.js';
import type { Applied } from '../../history/apply/apply.js';
import type { ApplyContext, Evaluation } from '../../history/apply/evaluate.js';
import { leftBy } from '../../history/apply/left.js';
import type { AppliedChange } from '../../history/apply/prepare.js';
import { isRename, type PathChange } from '../../history/diff/diff.js';
import { droppedTurns, sourceOf, type Step, type Turn } from '../../history/steps.js';
import { headMove } from '../../history/vcs/head.js';
import { type Checkpoint, NO_SESSION, type SessionNumber, type Store } from '../../store/index.js';
import { type ByteString, shownPath, toText } from '../../system/bytes.js';
import { describeChanges } from './describe.js';

/** `isOverwritten` tells the changes that lose someone else's work. */
export function effectsOf<Described extends PathChange>(
  store: Store,
  selection: Parameters<typeof describeChanges<Described>>[1],
  turns: Turn[],
  isOverwritten: (change: Described) => boolean,
): Effects {
  const { changes } = selection;
  return {
    changes: describeChanges(store, selection),
    written: changes.flatMap(({ after }) => (after ? shownPath(after.path) : [])),
    deleted: changes.flatMap((change) =>
      !change.after || isRename(change) ? toText(change.before!.path) : [],
    ),
    droppedTurns: turns.map(({ session, number }) => ({
      session: store.sessions.numbered(session)!.id,
      turn: number!,
    })),
    overwritten: describeChanges(store, { ...selection, changes: changes.filter(isOverwritten) }),
  };
}

/** Where everyone's changes go back, "others" are whoever is not the session that took the target. */
export function isByOthers(writers: SessionNumber[], target: Checkpoint): boolean {
  return writers.some((writer) => writer !== (target.session ?? NO_SESSION));
}

function turnsOf({ command, reader }: ApplyContext, { actions, present }: Evaluation): Turn[] {
  const { target, session } = actions.at(-1)!;
  if (command === 'revert') return droppedTurns(reader, present.epoch, target!.epoch, session);
  return actions.flatMap(({ step }) => (step?.kind === 'turn' && step.number ? [step] : [])).reverse();
}

function ignoredAbove({ outcome: { class: found, path } }: AppliedChange): ByteString[] {
  return found.kind === 'ignored' && found.root !== path ? [found.root] : [];
}

export function applyResultOf(context: ApplyContext, applied: Applied): ApplyResult {
  const {
    live: { store, head },
    flags: { preview = false, force = false },
  } = context;
  const { evaluation, changes, writersOf } = applied;
  const { target, overwrites } = evaluation.actions.at(-1)!;
  const isOverwritten = (change: AppliedChange): boolean =>
    overwrites ? isByOthers(writersOf(change), target!) : change.isForced;
  if (!preview) store.log.info({ target: target?.name, changes: changes.length }, 'applied changes');
  return {
    ...effectsOf(store, { changes, writers: { of: writersOf } }, turnsOf(context, evaluation), isOverwritten),
    target: target?.name ?? null,
    preview,
    stamp: preview ? applied.stamp : undefined,
    saved: applied.saved?.name ?? null,
    conflicts: applied.conflicts,
    overlaps:
      context.flags.choices &&
      evaluation.overlapping.map(({ path, overlaps }) => ({ path: toText(path), overlaps: overlaps! })),
    forced: force,
    markable: applied.markable,
    marked: changes.flatMap(({ after, outcome }) =>
      outcome.conflict === 'marked' ? toText(after!.path) : [],
    ),
    merged: changes.flatMap(({ after, outcome }) =>
      after?.data && !outcome.conflict ? toText(after.path) : [],
    ),
    kept: applied.kept.map(toText),
    keptRepositories: evaluation.usedRepositories.map(toText),
    stuckInGit: applied.stuckInGit,
    ignored: [...new Set(changes.flatMap(ignoredAbove))].map(toText),
    headMoved:
      target && !(preview && evaluation.actions[0]!.git) ? headMove(store.view(target.epoch), head) : null,
  };
}

function describeStep(store: Store, step: Step | undefined): UndoStep {
  if (!step) return { kind: 'checkpoint', session: null, turn: null };
  return step.kind === 'merge'
    ? { kind: 'merge', session: null, turn: null, from: sourceOf(store, step) }
    : { kind: 'turn', session: store.sessions.numbered(step.session)!.id, turn: step.number ?? null };
}

export function undoResultOf(context: ApplyContext, applied: Applied): UndoResult {
  const { actions, left, hasEffect, repositories, lastStep } = applied.evaluation;
  const [{ store }, since] = [context.live, actions.findLast(({ step }) => !step)?.target];
  return {
    ...applyResultOf(context, applied),
    step: describeStep(store, actions.at(-1)!.step),
    everyone: since && { since: since.name, lastStep: lastStep ? describeStep(store, lastStep) : null },
    left: leftBy(applied.changes, left, context.flags.preview === true).map(toText),
    steps: actions.length,
    git: applied.git,
    gitConflicts: applied.gitConflicts,
    onlyIn: hasEffect ? [] : repositories.map(toText),
  };
}
