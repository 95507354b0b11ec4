/** Carries out what has been evaluated, on a tree that others may be writing to, in one journal record. */
import { constants } from 'node:fs';
import {
  type Checkpoint,
  Edit,
  type Epoch,
  type Ino,
  isDirectory,
  NO_INO,
  NO_SESSION,
  sameTime,
  type SessionNumber,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { freeze, keepState, safeguard } from '../checkpoint.js';
import { Writers } from '../diff/writers.js';
import { lockedAmong } from '../locks.js';
import type { Outcome } from './draft.js';
import type { ApplyContext, Evaluation } from './evaluate.js';
import type { Plan } from './plan.js';
import { type AppliedChange, groupOf, prepare, type Prepared } from './prepare.js';
import { settle } from './settle.js';
import { previewOutdated } from './stamp.js';

const ATTEMPTS = 3;
const STAGED_BYTES = 1 << 20;

export interface Applied extends Prepared {
  evaluation: Evaluation;
  /** Who made the changes that are taken back. */
  writersOf: (change: AppliedChange) => SessionNumber[];
  /** The checkpoint that was taken of unsaved work. */
  saved?: Checkpoint;
}

/** Whether a file that is to be replaced has been written since the evaluation. */
function isOutdated({ head, serveOthers }: Live, { live }: Outcome): boolean {
  serveOthers();
  return (
    !!live && !isDirectory(live.inode) && !sameTime(head.find(live.ino)?.ctime ?? [0, -1], live.inode.ctime)
  );
}

/** Whether such late writes are to go back anyway: they are the session's own, or everyone's go. */
function mayOverwrite(
  { store, branch }: Live,
  { actions: [action], present }: Evaluation,
  { live }: Outcome,
): boolean {
  const writers = new Set([...store.branches.writersSince(branch, live!.ino, present.epoch)].flat());
  return (
    action!.overwrites === true ||
    (action!.isOpenEnded === true && writers.size === 1 && writers.has(action!.session))
  );
}

async function writersFor(
  { reader }: ApplyContext,
  { actions, present, all }: Evaluation,
): Promise<Applied['writersOf']> {
  const { session, source } = actions.at(-1)!;
  const isOneSession = actions.every((action) => action.session === session && session !== NO_SESSION);
  if (isOneSession && !all.some(({ conflict }) => conflict)) return () => [session];
  const sides = all.flatMap(({ live, wanted }) => [live ?? [], wanted ?? []].flat());
  const writers = await Writers.between(reader, present.epoch, source, sides);
  return (change) => (isOneSession && !change.outcome.conflict ? [session] : writers.of(change));
}

/** Writes merged bytes to files that have no name, from which the application takes them. */
function stage({ store, branch }: Live, staged: Map<Ino, Buffer>): void {
  for (const [ino, data] of staged) {
    store.edit(
      branch,
      new Edit().create(ino, NO_INO, '', { mode: constants.S_IFREG, uid: 0, gid: 0, rdev: 0, target: '' }),
    );
    for (let at = 0; at < data.length; at += STAGED_BYTES)
      store.edit(branch, new Edit().write(ino, at, data.subarray(at, at + STAGED_BYTES)));
  }
}

async function commit(
  { live, command, reader }: ApplyContext,
  { actions }: Evaluation,
  { tree }: Plan,
  { kept }: Prepared,
  takesLate: boolean,
): Promise<Checkpoint | undefined> {
  reader.requester.commit();
  const [{ store, branch }, action] = [live, actions[0]!];
  const message = `Before the ${command}${action.target ? ` to ${action.target.name}` : ''}`;
  if (action.target) keepState(store, action.target);
  const { epoch, save } = safeguard(store, branch, `pre-${command}`, message);
  stage(live, tree.staged);
  const application = {
    ...action.record(epoch, takesLate, kept),
    session: action.session,
    madeFrom: action.source,
    save,
  };
  store.branches.apply(branch, tree.edit, application, live.serveOthers);
  const saved = save && store.checkpoints.at(epoch);
  await Promise.all([settle(live), store.sync()]);
  return saved;
}

function rewrittenPaths({ all }: Evaluation): ByteString[] {
  return all
    .filter(({ live, contentDiffers }) => live && contentDiffers && !isDirectory(live.inode))
    .map(({ path }) => path);
}

/**
 * Evaluating takes a while, and writers go on meanwhile. So it works on a frozen state, and starts again if they have
 * touched a source file that it would replace. An ignored one stays, unless the late writes are to go back too.
 */
export async function carryOut(
  context: ApplyContext,
  choose: (present: Epoch) => Promise<Evaluation>,
): Promise<Applied> {
  const { live, reader, command, flags } = context;
  await settle(live);
  for (let attempt = 1; ; attempt++) {
    const evaluation = await choose(await freeze(live, reader));
    const writersOf = await writersFor(context, evaluation);
    const locked = await lockedAmong(live, rewrittenPaths(evaluation));
    await live.caches.flushMappedPages();
    const written = flags.preview ? [] : evaluation.all.filter((outcome) => isOutdated(live, outcome));
    const outdated = written.filter((outcome) => !mayOverwrite(live, evaluation, outcome));
    if (written.some((outcome) => !groupOf(outcome))) {
      if (flags.expect !== undefined) throw previewOutdated();
      if (attempt < ATTEMPTS) continue;
      if (outdated.some((outcome) => !groupOf(outcome)) && !flags.force)
        throw new EpochfsError(
          'BUSY',
          `the files of this ${command} keep being written`,
          'stop the writer, or add --force',
        );
    }
    const [plan, prepared] = prepare(context, evaluation, locked, outdated);
    if (flags.expect !== undefined && flags.expect !== prepared.stamp) throw previewOutdated();
    context.permit?.(prepared.changes);
    if (prepared.refusal && !flags.preview) throw prepared.refusal;
    // An undo and a redo move through the history even if no file changes.
    const isNothing = plan.tree.edit.isEmpty && (command === 'revert' || command === 'merge');
    return {
      ...prepared,
      evaluation,
      writersOf,
      saved:
        flags.preview || isNothing
          ? undefined
          : await commit(context, evaluation, plan, prepared, written.length > outdated.length),
    };
  }
}
