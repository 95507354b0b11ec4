/** Which checkpoints a policy removes. Nothing here changes the store. */
import type { Rule } from '../api/cleanup-rule.js';
import {
  type Branch,
  type Checkpoint,
  type CheckpointKind,
  type Epoch,
  NO_SESSION,
  type Store,
} from '../store/index.js';
import { Lineage, type Span } from './lineage.js';
import { Ancestry } from './merge-base.js';
import { lineOf, parentOf } from './refs.js';
import { type Step, stepsOn } from './steps.js';

/** The order of thinning. A safety checkpoint may hold the only copy of someone's work. */
const STAGES: { kind: CheckpointKind; isAwaited: boolean }[] = [
  { kind: 'automatic', isAwaited: false },
  { kind: 'safety', isAwaited: false },
  { kind: 'automatic', isAwaited: true },
  { kind: 'safety', isAwaited: true },
];
/** Moments go before them all. */
export const MOMENTS_STAGE = 0;
/** This many turns and merges can still be undone in each directory, however short space is. */
const KEPT_STEPS = 3;

function isSafety({ kind }: Checkpoint): boolean {
  return kind === 'safety';
}

/** Those that were taken here have no machine. */
function byMachine(checkpoints: Checkpoint[]): Map<string | undefined, Checkpoint[]> {
  const groups = new Map<string | undefined, Checkpoint[]>();
  for (const one of checkpoints)
    if (!groups.get(one.shared?.machine)?.push(one)) groups.set(one.shared?.machine, [one]);
  return groups;
}

/** What the next merge of each other machine's line starts from. */
function mergeBases(store: Store): (Epoch | undefined)[] {
  const pulled = byMachine(store.checkpoints.all().filter(({ shared }) => shared?.machine));
  const [ancestry, { head }] = [new Ancestry(store), store.branches.main];
  return [...pulled.values()].map((line) => ancestry.baseOf(head, line.at(-1)!.epoch)?.epoch);
}

/** The epochs whose checkpoints no policy removes, besides pins, and those of `spared`. */
export function anchorsOf(store: Store, spared: Iterable<Checkpoint> = []): Set<Epoch | undefined> {
  const all = store.checkpoints.all().filter(({ shared }) => !shared?.machine);
  return new Set([
    ...[...spared].map(({ epoch }) => epoch),
    ...mergeBases(store),
    ...store.branches.all().flatMap(({ id, head, fork }) => [
      all.findLast(({ branch }) => branch === id)?.epoch,
      all.findLast((checkpoint) => checkpoint.branch === id && !isSafety(checkpoint))?.epoch,
      // After a rollback, `latest` is not the newest.
      lineOf(store, head).next().value?.epoch,
      // What others push and pull goes on from there.
      [...lineOf(store, head)].find(({ shared }) => shared)?.epoch,
      fork?.base,
      fork?.floor,
    ]),
  ]);
}

/** Those older than the `keep`th that is no safety checkpoint, and the safety ones after the `keep`th. */
function beyondCount(unpinned: Checkpoint[], keep: number): Checkpoint[] {
  let [counted, safety] = [0, 0];
  const goes = (checkpoint: Checkpoint): boolean =>
    isSafety(checkpoint) ? counted >= keep || ++safety > keep : ++counted > keep;
  return unpinned.toReversed().filter(goes).reverse();
}

/** Each machine's count by themselves, so that a pull pushes out nobody's checkpoints. */
function beyondOwnCount(unpinned: Checkpoint[], keep: number): Checkpoint[] {
  const beyond = new Set([...byMachine(unpinned).values()].flatMap((own) => beyondCount(own, keep)));
  return unpinned.filter((checkpoint) => beyond.has(checkpoint));
}

/** Takes one branch's checkpoints, oldest first, and gives those that go in the same order. */
export function expired(
  checkpoints: Checkpoint[],
  { keep, seconds, coversNamed }: Rule,
  anchors: Set<Epoch | undefined>,
  now: number,
): Checkpoint[] {
  const unpinned = checkpoints.filter(({ pinned }) => !pinned);
  return (keep === undefined ? unpinned : beyondOwnCount(unpinned, keep)).filter(
    ({ epoch, kind, createdAt }) =>
      !anchors.has(epoch) &&
      (coversNamed || kind !== 'named') &&
      (seconds === undefined || now - createdAt >= seconds * 1000),
  );
}

/** Checkpoints that go together: all of a turn's, or one by itself. */
export interface Lot {
  /** Its kind's place in the order of thinning. */
  stage: number;
  /** When its newest checkpoint was taken. It rises from lot to lot within a stage, even if the clock was set back. */
  time: number;
  checkpoints: Checkpoint[];
}

function lotsOf(checkpoints: Checkpoint[]): Checkpoint[][] {
  const lots = new Map<string, Checkpoint[]>();
  for (const checkpoint of checkpoints.toSorted((a, b) => a.epoch - b.epoch)) {
    const { session, turn, epoch } = checkpoint;
    const key = turn ? `${session}/${turn}` : `${epoch}`;
    if (!lots.get(key)?.push(checkpoint)) lots.set(key, [checkpoint]);
  }
  return [...lots.values()].sort((a, b) => a.at(-1)!.epoch - b.at(-1)!.epoch);
}

/** The last steps of a branch's line, as far back as the `count`th during which anything changed. */
function lastSteps(store: Store, { head }: Branch, count: number): Step[] {
  const lineage = new Lineage(store, head);
  const [steps, counted] = [[] as Step[], new Set<unknown>()];
  for (const step of stepsOn(store, lineage, NO_SESSION)) {
    if (counted.size === count) break;
    steps.push(step);
    const hasChanges = ({ from, to, epochs }: Span): boolean =>
      from >= step.start.epoch && (from === step.start.epoch || to <= step.latest) && epochs.length > 0;
    if (lineage.spans.some(hasChanges))
      counted.add(step.kind === 'turn' && step.number ? `${step.session}/${step.number}` : step);
  }
  return steps;
}

/** A merge stops being a step when a checkpoint on either side of it is deleted. */
function neededToUndo(store: Store, step: Step): Epoch[] {
  if (step.kind === 'turn') return [step.start.epoch, step.latest];
  const following = store.checkpoints.all().filter((one) => parentOf(store, one) === step.start);
  return [step.start, ...following].map(({ epoch }) => epoch);
}

function neededEpochs(store: Store, keptSteps: number): Set<Epoch | undefined> {
  const ofBranch = (branch: Branch): Epoch[] => [
    ...branch.redo.flatMap(({ state, target }) => [state, target]),
    ...lastSteps(store, branch, keptSteps).flatMap((step) => neededToUndo(store, step)),
  ];
  return new Set([...anchorsOf(store), ...store.branches.all().flatMap(ofBranch)]);
}

/**
 * What may go when space is short, in the order in which it goes. A turn goes whole or not at all. `awaited` are those
 * that a remote has yet to get.
 */
export function thinningOrder(store: Store, awaited: Set<Checkpoint>, keptSteps = KEPT_STEPS): Lot[] {
  const needed = neededEpochs(store, keptSteps);
  const isInOpenTurn = ({ session, turn }: Checkpoint): boolean => {
    const owner = store.sessions.numbered(session);
    return !!owner?.open && owner.turns === turn;
  };
  const stays = (one: Checkpoint): boolean =>
    one.pinned || one.label !== undefined || needed.has(one.epoch) || isInOpenTurn(one);
  return STAGES.flatMap(({ kind, isAwaited }, at) => {
    const stage = MOMENTS_STAGE + 1 + at;
    let time = 0;
    return lotsOf(store.checkpoints.all().filter((one) => one.kind === kind))
      .filter((checkpoints) => checkpoints.some((one) => awaited.has(one)) === isAwaited)
      .map((checkpoints) => ({
        stage,
        time: (time = Math.max(checkpoints.at(-1)!.createdAt, time + 1)),
        checkpoints,
      }))
      .filter(({ checkpoints }) => !checkpoints.some(stays));
  });
}
