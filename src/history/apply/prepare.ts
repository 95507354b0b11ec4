/** Fits an evaluation to the live tree: the plan, what stays, and why it would be refused. */
import type { Time } from '../../store/index.js';
import { type ByteString, shownPath, toText } from '../../system/bytes.js';
import type { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { byPath, type PathChange } from '../diff/diff.js';
import { databaseOf, lockedError, type LockHolder } from '../locks.js';
import type { GitTakeBack } from '../vcs/take-back.js';
import { conflictError } from './conflicts.js';
import { isDatabase } from './databases.js';
import type { Outcome } from './draft.js';
import { type ApplyContext, type Evaluation, gitChangesOf } from './evaluate.js';
import { namesOfModes, restoreModes } from './git-modes.js';
import { Plan } from './plan.js';
import { stampOf } from './stamp.js';
import { isSamePlace } from './tracks.js';

/** Their tools notice when these are outdated. So one that has to stay does not hold back the packages around it. */
const CACHE = /^.*?(?:\/__pycache__|node_modules\/\.(?:cache|vite|package-lock\.json))(?=\/|$)/s;

export interface AppliedChange extends PathChange {
  outcome: Outcome;
  /** Whether it overwrites what someone else did. */
  isForced: boolean;
}

type GitPart = GitTakeBack & { avoided: string[] };

export interface Prepared {
  changes: AppliedChange[];
  conflicts: string[];
  /** The ignored files and directories, and the repositories, that stay because others have changed or locked them. */
  kept: ByteString[];
  /** Whether markers would let it go on, and show a conflict. */
  markable: boolean;
  /** The refs, and the index, that the step changed. Where git is to go back, only those that do. */
  git: string[];
  /** What cannot go back in git, even by force. */
  stuckInGit: string[];
  /** Where git is not to go back: what would be a conflict if it were. */
  gitConflicts: string[];
  /** Only for a preview, or a command that expects one. */
  stamp: string | undefined;
  /** Why it would be refused. */
  refusal?: EpochfsError;
}

/** What stays or goes back as one: an ignored directory, an ignored file with the rest of its database, or a cache. */
export function groupOf({ class: found, path }: Outcome): ByteString | undefined {
  if (found.kind !== 'ignored') return undefined;
  const cache = CACHE.exec(path)?.[0];
  return cache !== undefined && cache.length > found.root.length ? cache : databaseOf(found.root);
}

function stays(outcome: Outcome, kept: Set<ByteString>): boolean {
  return outcome.class.kind === 'ignored' && (kept.has(groupOf(outcome)!) || kept.has(outcome.class.root));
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
  const [going, now] = [outcomes.filter((outcome) => !stays(outcome, kept)), live.store.now()];
  const plan = new Plan(live, going, (outcome) => mtimeOf(outcome, now, notAfter));
  const blocked = [...plan.obstructed.keys()].flatMap((outcome) => groupOf(outcome) ?? []);
  for (const group of blocked) kept.add(group);
  return blocked.length > 0 ? planAround(live, outcomes, kept, notAfter) : [plan, going];
}

function changesOf(
  { serveOthers }: Live,
  { links, tree, obstructed }: Plan,
  outcomes: Outcome[],
): AppliedChange[] {
  const changes = outcomes.flatMap((outcome): AppliedChange[] => {
    const [{ live, wanted, contentDiffers }, link] = [outcome, links.get(outcome)];
    serveOthers();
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

/** What the turns did to git. Only where that is to go back are there writes and conflicts. */
function gitPartOf(context: ApplyContext, { actions, repositories, gitModes }: Evaluation): GitPart {
  const [oldestFirst, { head }] = [actions.toReversed(), context.live];
  const asked = oldestFirst.flatMap(({ git }) => git ?? []);
  const turns = oldestFirst.flatMap(({ step, hops }) => (step?.kind === 'turn' ? hops : []));
  const found = gitChangesOf(context, asked.length > 0 ? asked : turns, repositories, head);
  const modes = asked.length + turns.length > 0 ? namesOfModes(gitModes) : [];
  return asked.length > 0
    ? { ...found, changed: [...found.going, ...modes], avoided: [] }
    : {
        ...found,
        changed: [...found.changed, ...modes],
        writes: [],
        conflicts: [],
        avoided: found.conflicts,
      };
}

function sortedOnce(...lists: string[][]): string[] {
  return [...new Set(lists.flat())].sort();
}

/** Nothing may be awaited between this and the commit. `outdated` are those that have been written since the evaluation. */
export function prepare(
  context: ApplyContext,
  evaluation: Evaluation,
  locked: Map<ByteString, LockHolder>,
  outdated: Outcome[],
): [Plan, Prepared] {
  const { all, actions, present, notAfter, usedRepositories } = evaluation;
  const { force, markers, preview, expect } = context.flags;
  const isLocked = ({ path }: Outcome): boolean => !force && locked.has(path);
  // Force takes back a single ignored file, such as `.env`, but not one that a preview has shown as staying.
  const isForced = (outcome: Outcome): boolean =>
    force === true &&
    expect === undefined &&
    groupOf(outcome) === outcome.path &&
    !isDatabase(present, outcome.path);
  const clashing = [
    ...outdated,
    ...all.filter((outcome) => (outcome.conflict ?? isLocked(outcome)) && !isForced(outcome)),
  ];
  const kept = new Set(clashing.flatMap((outcome) => groupOf(outcome) ?? []));
  const wanted = markers && !force ? all.filter(({ conflict }) => conflict !== 'open') : all;
  const [plan, going] = planAround(context.live, wanted, kept, notAfter);
  const git = gitPartOf(context, evaluation);
  if (actions.some((action) => action.git?.length)) {
    restoreModes(plan.tree, context.live.head, evaluation.gitModes);
    plan.write(git.writes);
  }

  const inFiles = all
    .filter((outcome) => outcome.conflict && !stays(outcome, kept))
    .map(({ path }) => shownPath(path));
  const inTheWay = [...[...plan.obstructed.values()].map(toText), ...git.conflicts];
  const held = new Map(going.filter(isLocked).map(({ path }) => [path, locked.get(path)!]));
  const changes = changesOf(context.live, plan, going);
  const roots = new Set(all.map(({ class: found }) => found.kind === 'ignored' && databaseOf(found.root)));
  const markable = held.size + inTheWay.length === 0 && going.some(({ isMarkable }) => isMarkable);
  const blocking = force ? [] : sortedOnce(markers ? [] : inFiles, inTheWay);
  const [stuck, { target }] = [new Set(git.conflicts.length > 0 ? git.stuck : []), actions.at(-1)!];
  const conflict = blocking.length > 0 ? conflictError(blocking, [...stuck], markable, target) : undefined;
  const prepared = {
    changes,
    conflicts: preview
      ? sortedOnce(inFiles, inTheWay, [...held.keys()].map(toText))
      : sortedOnce(inFiles, inTheWay).filter((name) => !stuck.has(name)),
    markable,
    kept: [...[...kept].filter((group) => roots.has(group)), ...usedRepositories].sort(),
    git: git.changed,
    stuckInGit: git.stuck,
    gitConflicts: git.avoided,
    stamp:
      !preview && expect === undefined
        ? undefined
        : stampOf(
            changes.filter(({ outcome }) => !groupOf(outcome)),
            present,
            target,
          ),
    refusal: held.size > 0 ? lockedError(held) : conflict,
  };
  return [plan, prepared];
}
