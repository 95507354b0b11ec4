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
  type Time,
} from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { freeze, safeguard } from '../checkpoint.js';
import { byPath, type PathChange } from '../diff/diff.js';
import { Writers } from '../diff/writers.js';
import { databaseOf, lockedAmong, lockedError } from '../locks.js';
import { type ApplyContext, type Evaluation, gitChangesOf } from './evaluate.js';
import type { Outcome } from './outcomes.js';
import { Plan } from './plan.js';
import { settle } from './settle.js';
import { previewOutdated, stampOf } from './stamp.js';
import { isSamePlace } from './tracks.js';

const ATTEMPTS = 3;
const NAMED_CONFLICTS = 20;
const STAGED_BYTES = 1 << 20;

export interface AppliedChange extends PathChange {
  outcome: Outcome;
  /** Whether it overwrites what someone else did. */
  isForced: boolean;
}

export interface Applied {
  evaluation: Evaluation;
  changes: AppliedChange[];
  /** Who made the changes that are taken back. */
  writersOf: (change: AppliedChange) => SessionNumber[];
  conflicts: string[];
  /** The ignored files and directories, and the repositories, that stay because others have changed or locked them. */
  kept: ByteString[];
  /** The refs, and the index, that the step changed. */
  git: string[];
  stamp: string;
  /** Why it would be refused. */
  refusal?: EpochfsError;
  /** The checkpoint that was taken of unsaved work. */
  saved?: Checkpoint;
}

function conflictError(paths: string[]): EpochfsError {
  const more = paths.length > NAMED_CONFLICTS ? ` and ${paths.length - NAMED_CONFLICTS} more` : '';
  return new EpochfsError(
    'CONFLICT',
    `conflict, so nothing was changed: someone else also changed ${paths.slice(0, NAMED_CONFLICTS).join(', ')}${more}`,
    '--markers writes both versions of the lines that overlap; --force overwrites their changes, after saving them in a checkpoint',
  );
}

/** What stays or goes back as one: an ignored directory, or an ignored file with the rest of its database. */
function groupOf({ class: found }: Outcome): ByteString | undefined {
  return found.kind === 'ignored' ? databaseOf(found.root) : undefined;
}

/** Whether a file that is to be replaced has been written since the evaluation. */
function isOutdated({ head }: Live, { live }: Outcome): boolean {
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
  const writers = store.branches.writersOf(branch, live!.ino);
  const isOwn = action!.isOpenEnded === true && writers.length === 1 && writers[0] === action!.session;
  return action!.overwrites === true || (isOwn && store.epochs.parentOf(branch.head) === present.epoch);
}

/** A source gets a fresh mtime, and an output its old one, so that no build takes an outdated output for current. */
function mtimeOf({ class: found, wanted }: Outcome, now: Time, notAfter: Time | undefined): Time {
  const { mtime } = wanted!.inode;
  return found.kind === 'source' ? now : notAfter && notAfter[0] < mtime[0] ? notAfter : mtime;
}

/** Adds to `kept` each ignored group that something stands in the way of. */
function planAround(
  live: Live,
  outcomes: Outcome[],
  kept: Set<ByteString>,
  notAfter: Time | undefined,
): [Plan, Outcome[]] {
  const { store, head } = live;
  const [going, now] = [outcomes.filter((outcome) => !kept.has(groupOf(outcome)!)), store.now()];
  const plan = new Plan(head, going, store.nextIno(), (outcome) => mtimeOf(outcome, now, notAfter));
  const blocked = [...plan.obstructed.keys()].flatMap((outcome) => groupOf(outcome) ?? []);
  for (const group of blocked) kept.add(group);
  return blocked.length > 0 ? planAround(live, outcomes, kept, notAfter) : [plan, going];
}

function changesOf({ links, tree, obstructed }: Plan, outcomes: Outcome[]): AppliedChange[] {
  const changes = outcomes.flatMap((outcome): AppliedChange[] => {
    const [{ live, wanted, contentDiffers }, link] = [outcome, links.get(outcome)];
    // A directory that holds something that stays is spared.
    if (!outcome.differs || (link && !wanted)) return [];
    const after = wanted && { ...wanted, link: link!, path: tree.pathOf(link!) };
    const before = live && after && isSamePlace(live, after) ? { ...live, path: after.path } : live;
    return [
      {
        before,
        after,
        contentDiffers,
        outcome,
        isForced: outcome.conflict === 'open' || obstructed.has(outcome),
      },
    ];
  });
  return changes.sort(byPath);
}

async function writersFor(
  { reader }: ApplyContext,
  { actions, present, all }: Evaluation,
): Promise<Applied['writersOf']> {
  const { session, source } = actions.at(-1)!;
  const isOneSession = actions.every((action) => action.session === session && session !== NO_SESSION);
  if (isOneSession && !all.some(({ conflict }) => conflict)) return () => [session];
  const writers = await Writers.between(reader, present.epoch, source);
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
  { live, command }: ApplyContext,
  { actions }: Evaluation,
  { tree }: Plan,
  takesLate: boolean,
): Promise<Checkpoint | undefined> {
  const [{ store, branch }, action] = [live, actions[0]!];
  const message = `Before the ${command}${action.target ? ` to ${action.target.name}` : ''}`;
  const { epoch, save } = safeguard(store, branch, `pre-${command}`, message);
  stage(live, tree.staged);
  store.branches.apply(branch, tree.edit, {
    ...action.record(epoch, takesLate),
    session: action.session,
    save,
  });
  const saved = save && store.checkpoints.at(epoch);
  await Promise.all([settle(live), store.sync()]);
  return saved;
}

/** Nothing is awaited between this and the commit, so the plan holds for the live tree. */
function prepare(
  context: ApplyContext,
  evaluation: Evaluation,
  locked: Locked,
  outdated: Outcome[],
): [Plan, Omit<Applied, 'writersOf'>] {
  const {
    live,
    flags: { force, markers, preview },
  } = context;
  const isLocked = ({ path }: Outcome): boolean => !force && locked.has(path);
  const clashing = [
    ...outdated,
    ...evaluation.all.filter((outcome) => outcome.conflict ?? isLocked(outcome)),
  ];
  const kept = new Set(clashing.flatMap((outcome) => groupOf(outcome) ?? []));
  const isLeftOpen = ({ conflict }: Outcome): boolean => conflict === 'open' && markers === true && !force;
  const [plan, going] = planAround(
    live,
    evaluation.all.filter((outcome) => !isLeftOpen(outcome)),
    kept,
    evaluation.notAfter,
  );
  const gitHops = evaluation.actions.toReversed().flatMap((action) => action.git ?? []);
  const turnHops = evaluation.actions
    .toReversed()
    .flatMap(({ step, hops }) => (step?.kind === 'turn' ? hops : []));
  const git = gitChangesOf(
    context,
    gitHops.length > 0 ? gitHops : turnHops,
    evaluation.repositories,
    live.head,
  );
  if (gitHops.length > 0) plan.write(git.writes);

  const inFiles = evaluation.all
    .filter((outcome) => outcome.conflict && !groupOf(outcome))
    .map(({ path }) => toText(path));
  const inTheWay = [
    ...[...plan.obstructed.values()].map(toText),
    ...(gitHops.length > 0 ? git.conflicts : []),
  ];
  const held = new Map(going.filter(isLocked).map(({ path }) => [path, locked.get(path)!]));
  const blocking = [...new Set([...(markers ? [] : inFiles), ...inTheWay])].sort();
  const changes = changesOf(plan, going);
  return [
    plan,
    {
      evaluation,
      changes,
      conflicts: [
        ...new Set([...inFiles, ...inTheWay, ...(preview ? [...held.keys()].map(toText) : [])]),
      ].sort(),
      kept: [...kept, ...evaluation.usedRepositories].sort(),
      git: git.changed,
      stamp: stampOf(
        changes.filter(({ outcome }) => !groupOf(outcome)),
        evaluation.present,
        evaluation.actions.at(-1)!.target,
      ),
      refusal:
        held.size > 0
          ? lockedError(held)
          : blocking.length > 0 && !force
            ? conflictError(blocking)
            : undefined,
    },
  ];
}

type Locked = Awaited<ReturnType<typeof lockedAmong>>;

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
    const rewritten = evaluation.all.filter(
      (outcome) => outcome.live && outcome.contentDiffers && !isDirectory(outcome.live.inode),
    );
    const [writersOf, locked] = [
      await writersFor(context, evaluation),
      await lockedAmong(
        live,
        rewritten.map(({ path }) => path),
      ),
    ];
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
    if (prepared.refusal && !flags.preview) throw prepared.refusal;
    // An undo and a redo move through the history even if no file changes.
    const isNothing = plan.tree.edit.isEmpty && (command === 'revert' || command === 'merge');
    return {
      ...prepared,
      writersOf,
      saved:
        flags.preview || isNothing
          ? undefined
          : await commit(context, evaluation, plan, written.length > outdated.length),
    };
  }
}

/**
 * Several undos or redos are carried out one by one, so that each can be reversed by itself. All are tried first, so
 * that a refusal changes nothing. `together` evaluates the first so many as one, and gives the result.
 */
export async function carryOutEach(
  context: ApplyContext,
  count: number,
  together: (count: number, present: Epoch) => Promise<Evaluation>,
  next: (context: ApplyContext) => Promise<Applied>,
): Promise<Applied> {
  const { flags } = context;
  const tryFirst = (some: number, expect?: string): Promise<Applied> =>
    carryOut({ ...context, flags: { ...flags, preview: true, expect } }, (present) =>
      together(some, present),
    );
  if (flags.preview) return tryFirst(count, flags.expect);
  if (count === 1) return next(context);
  const all = await tryFirst(count, flags.expect);
  for (let some = count; some > 0; some--) {
    const { refusal } = some === count ? all : await tryFirst(some);
    if (refusal) throw refusal;
  }
  for (let done = 0; done < count; done++) {
    const { saved } = await next({ ...context, flags: { ...flags, expect: undefined } }).catch(
      (error: unknown) => {
        if (done === 0 || !(error instanceof EpochfsError)) throw error;
        throw new EpochfsError(
          error.code,
          `${done} of ${count} steps are done, and then: ${error.message}`,
          error.hint,
        );
      },
    );
    all.saved ??= saved;
  }
  return all;
}
