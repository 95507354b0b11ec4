/** Decides what becomes of each path, by its class. Nothing here changes the store. */
import { breathe } from '../../system/tasks.js';
import type { PathClass } from '../classes.js';
import { type Choices, settleByLines } from './choices.js';
import { keepDatabasesWhole } from './databases.js';
import type { Draft, Outcome } from './draft.js';
import { disownLateData } from './late-writes.js';
import { decideRepositories, type Repositories, type VcsRule } from './repositories.js';
import { runsOf } from './runs.js';
import { isSame, type Rules, type Run, sameBytes, takeBack } from './three-way.js';
import type { Track } from './tracks.js';

export interface Outcomes extends Repositories {
  /** Those that change something. */
  all: Outcome[];
  /** Those whose conflict can be settled by lines, or has been. */
  overlapping: Outcome[];
  /** Whether the changes to be taken back came to anything, outside version control. */
  hasEffect: boolean;
}

/** Whether a run that left a file as it was goes back anyway: a repository's was made anew, or an output's rebuilt. */
async function countsAnyway({ before, after, isShared }: Run, { kind }: PathClass): Promise<boolean> {
  if (kind === 'vcs') return before?.ino !== after?.ino;
  return kind === 'ignored' && !isShared && !(await isSame(before, after, true));
}

async function isMarkable({ live }: Outcome, runs: Run[]): Promise<boolean> {
  const rules = { markers: { ours: 'ours', theirs: 'theirs' }, countsMtime: false };
  return (await takeBack(runs, live, rules)).conflict === 'marked';
}

/** Adds the track's outcome, if it has one. Returns whether its changes came to anything, outside version control. */
async function consider(
  draft: Draft,
  track: Track,
  markers: Rules['markers'],
  choices?: Choices,
): Promise<boolean> {
  const all = track.revisions.some(({ author }) => author !== 'other')
    ? runsOf(track, draft.pathOf(track))
    : [];
  if (all.length === 0) return false;
  const [outcome, runs] = [draft.unchanged(track, all[0]!.before), [] as Run[]];
  let hasEffect = false;
  for (const run of all) {
    const differs = !(await isSame(run.before, run.after));
    hasEffect ||= differs;
    if (differs || (await countsAnyway(run, outcome.class))) runs.push(run);
  }
  if (runs.length === 0) return false;
  draft.outcomes.set(track, outcome);
  draft.runs.set(track, runs);
  if (outcome.class.kind === 'vcs') return false;
  const countsMtime = outcome.class.kind === 'ignored';
  const { version, conflict } = await takeBack(runs, outcome.live, {
    markers: countsMtime ? undefined : markers,
    countsMtime,
  });
  Object.assign(outcome, { wanted: version, conflict });
  if (choices && conflict === 'open' && !countsMtime) await settleByLines(outcome, runs, choices);
  if (outcome.conflict === 'open' && !countsMtime && !markers)
    outcome.isMarkable = await isMarkable(outcome, runs);
  return hasEffect;
}

/** Fills in how the wanted version differs, and returns whether there is anything to do or to refuse. */
async function matters(outcome: Outcome): Promise<boolean> {
  const { live, wanted, conflict, track } = outcome;
  outcome.differs = !(await isSame(live, wanted));
  outcome.contentDiffers = outcome.differs && !(live && wanted && (await sameBytes(live, wanted)));
  // Of several actions, one may clash although all together change nothing.
  if (outcome.differs || (conflict && track.revisions.some(({ hop }) => hop.action))) return true;
  return outcome.class.kind === 'ignored' && !(await isSame(live, wanted, true));
}

export async function decide(
  draft: Draft,
  rule: VcsRule,
  markers: Rules['markers'],
  choices?: Choices,
): Promise<Outcomes> {
  let hasEffect = false;
  disownLateData(draft);
  for (const track of draft.tracks.changed) {
    await breathe();
    if (await consider(draft, track, markers, choices)) hasEffect = true;
  }
  await keepDatabasesWhole(draft);
  const [repositories, all] = [await decideRepositories(draft, rule), [] as Outcome[]];
  for (const outcome of draft.outcomes.values()) {
    if (await matters(outcome)) all.push(outcome);
    await breathe();
  }
  const overlapping = [...draft.outcomes.values()].filter(({ overlaps }) => overlaps);
  return {
    all,
    overlapping,
    hasEffect: hasEffect || all.some((one) => one.class.kind === 'vcs'),
    ...repositories,
  };
}
