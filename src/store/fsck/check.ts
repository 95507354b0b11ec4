import { toText } from '../../system/bytes.js';
import { SEGMENT_SPAN, segmentOf } from '../frames.js';
import { hex } from '../layout.js';
import type { Store } from '../store.js';
import { type Branch, type Epoch, MAIN, NO_EPOCH } from '../types.js';
import { Findings, type Problem, type Tip } from './findings.js';
import { flawsIn } from './journal.js';
import { checkPacks } from './packs.js';
import { faultIn, pathsOf } from './reading.js';
import { checkChecksums, checkEpochs, checkHistories, checkVersions, Suspects } from './records.js';
import { inTourOrder, Tour } from './tour.js';

export interface CheckOptions {
  /** Also read all file data, and the whole journal. */
  deep?: boolean;
  /** A sealed epoch that equals the branch's tree. Without this, nothing may write to the store meanwhile. */
  freeze?: (branch: Branch) => Epoch | Promise<Epoch>;
}

export interface CheckReport {
  ok: boolean;
  problems: Problem[];
  /** How many more problems there are than are listed. */
  omitted: number;
  /** Damaged journal records. Those that cost a file something are problems too. */
  warnings: string[];
  checked: { checkpoints: number; inodeVersions: number; bytes: number };
}

const MAX_WARNINGS = 100;

async function tipsOf({ state }: Store, freeze: CheckOptions['freeze']): Promise<Tip[]> {
  const tips = new Map<Epoch, Tip>();
  for (const branch of [...state.branches.values()].filter(({ head }) => state.epochs.has(head))) {
    if (branch.former !== NO_EPOCH) tips.set(branch.former, { epoch: branch.former, live: false });
    const epoch = (await freeze?.(branch)) ?? branch.head;
    tips.set(epoch, { epoch, live: true });
  }
  for (const { epoch, name } of state.checkpoints.all())
    tips.set(epoch, { epoch, checkpoint: name, live: tips.get(epoch)?.live ?? false });
  return inTourOrder(state.epochs, tips);
}

function reportLosses(store: Store, tips: Tip[], findings: Findings): void {
  for (const [position, { ino, epoch, reason }] of store.state.losses) {
    const fault = {
      kind: 'loss',
      message: `a change was lost at ${place(Number(position))}: ${reason}`,
    } as const;
    findings.add(fault);
    for (const tip of tips.filter((tip) => store.state.epochs.sees(tip.epoch, epoch)))
      findings.add(fault, tip, () => pathsOf(store.view(tip.epoch), ino));
  }
}

function place(position: number): string {
  return `offset ${position % SEGMENT_SPAN} of journal segment ${hex(segmentOf(position))}`;
}

async function journalWarnings(store: Store): Promise<string[]> {
  const warnings: string[] = [];
  for await (const { position, ino } of flawsIn(store.journal)) {
    const [path] = pathsOf(store.view(store.state.branch(MAIN).head), ino);
    const about = path === undefined ? '' : `, a change to ${toText(path)},`;
    if (warnings.push(`the record at ${place(position)}${about} is damaged`) === MAX_WARNINGS) break;
  }
  return warnings;
}

/** Checks all that a checkpoint or a branch can see, and changes nothing. The cost follows the number of versions. */
export async function checkStore(
  store: Store,
  { deep = false, freeze }: CheckOptions = {},
): Promise<CheckReport> {
  const { state } = store;
  const [findings, suspects] = [new Findings(), new Suspects(state)];
  const tour = new Tour(store, findings, suspects, deep);
  const tips = await tipsOf(store, freeze);
  let warnings: string[] = [];
  const steps = [
    () => checkEpochs(state, findings),
    () => checkChecksums(store, findings, suspects),
    () => checkHistories(state, suspects),
    () => checkVersions(state, findings, suspects),
    () => reportLosses(store, tips, findings),
    ...tips.map((tip) => () => tour.visit(tip)),
    ...[...state.branches.values()].map((branch) => () => tour.visitLimbo(branch.limbo)),
    () => checkPacks(state, findings, deep),
    async () => (warnings = deep ? await journalWarnings(store) : []),
  ];
  for (const step of steps) {
    const fault = await faultIn('index', step);
    if (fault) findings.add(fault);
  }
  const problems = findings.problems();
  const checkpoints = tips.filter((tip) => tip.checkpoint !== undefined).length;
  return {
    ok: problems.length === 0,
    problems,
    omitted: findings.omitted,
    warnings,
    checked: { checkpoints, inodeVersions: tour.inodeVersions, bytes: tour.bytesRead },
  };
}
