import type { CheckReport } from '../../api/results/index.js';
import { toText } from '../../system/bytes.js';
import type { Requester } from '../../system/tasks.js';
import { hex } from '../encoding.js';
import type { Engine } from '../engine.js';
import { SEGMENT_SPAN, segmentOf } from '../journal/frames.js';
import { type Branch, type Epoch, MAIN, NO_EPOCH } from '../types.js';
import { Findings, type Survivor } from './findings.js';
import { flawsIn } from './journal.js';
import { checkPacks } from './packs.js';
import { ensure, faultIn, pathsOf } from './reading.js';
import { checkChecksums, checkEpochs, checkHistories, checkVersions, Suspects } from './records.js';
import { inTreeOrder, TreeChecker } from './trees.js';

export interface CheckOptions {
  /** Also read all file data, and the whole journal. */
  deep?: boolean;
  /** A sealed epoch that equals the branch's tree. Without this, nothing may write to the store meanwhile. */
  freeze?: (branch: Branch) => Epoch | Promise<Epoch>;
  requester?: Requester;
}

const MAX_WARNINGS = 100;

async function survivorsOf({ state }: Engine, freeze: CheckOptions['freeze']): Promise<Survivor[]> {
  const survivors = new Map<Epoch, Survivor>();
  for (const branch of [...state.branches.values()].filter(({ head }) => state.epochs.has(head))) {
    if (branch.former !== NO_EPOCH) survivors.set(branch.former, { epoch: branch.former, live: false });
    const epoch = (await freeze?.(branch)) ?? branch.head;
    survivors.set(epoch, { epoch, live: true });
  }
  for (const { epoch, name } of state.checkpoints.all())
    survivors.set(epoch, { epoch, checkpoint: name, live: survivors.get(epoch)?.live ?? false });
  return inTreeOrder(state.epochs, survivors);
}

function reportLosses(engine: Engine, survivors: Survivor[], findings: Findings): void {
  for (const [position, { ino, epoch, reason }] of engine.state.losses) {
    const fault = {
      kind: 'loss',
      message: `a change was lost at ${place(Number(position))}: ${reason}`,
    } as const;
    findings.add(fault);
    for (const survivor of survivors.filter((survivor) => engine.state.epochs.sees(survivor.epoch, epoch)))
      findings.add(fault, survivor, () => pathsOf(engine.treeAt(survivor.epoch), ino));
  }
}

function place(position: number): string {
  return `offset ${position % SEGMENT_SPAN} of journal segment ${hex(segmentOf(position))}`;
}

async function journalWarnings(engine: Engine, requester?: Requester): Promise<string[]> {
  const warnings: string[] = [];
  for await (const { position, ino } of flawsIn(engine.journal, requester)) {
    const [path] = pathsOf(engine.treeAt(engine.state.branch(MAIN).head), ino);
    const about = path === undefined ? '' : `, a change to ${toText(path)},`;
    if (warnings.push(`the record at ${place(position)}${about} is damaged`) === MAX_WARNINGS) break;
  }
  return warnings;
}

/** Checks all that a checkpoint or a branch can see, and changes nothing. The cost follows the number of versions. */
export async function checkStore(
  engine: Engine,
  { deep = false, freeze, requester }: CheckOptions = {},
): Promise<CheckReport> {
  const { state } = engine;
  const [findings, suspects] = [new Findings(requester), new Suspects(state)];
  const trees = new TreeChecker(engine, findings, suspects, deep);
  const survivors = await survivorsOf(engine, freeze);
  let warnings: string[] = [];
  const checks = [
    () => checkEpochs(state, findings),
    () => checkChecksums(engine, findings, suspects),
    () => checkHistories(state, findings, suspects),
    () => checkVersions(state, findings, suspects),
    () => reportLosses(engine, survivors, findings),
    ...survivors.map((survivor) => () => trees.visit(survivor)),
    ...[...state.branches.values()].map((branch) => () => trees.visitLimbo(branch.limbo)),
    () => checkPacks(state, findings, deep),
    () => engine.database.checkTables(),
    () => engine.manifests.check(),
    () => ensure(engine.isDescribed, 'no whole manifest is left to rebuild the index from'),
    async () => (warnings = deep ? await journalWarnings(engine, requester) : []),
  ];
  for (const check of checks) {
    const fault = await faultIn('index', check);
    if (fault) findings.add(fault);
  }
  if (deep && state.counters.absentBytes) warnings.push('data that is still on a remote was not read');
  const problems = findings.problems();
  const checkpoints = survivors.filter((survivor) => survivor.checkpoint !== undefined).length;
  return {
    ok: problems.length === 0,
    problems,
    omitted: findings.omitted,
    warnings,
    checked: { checkpoints, inodeVersions: trees.inodeVersions, bytes: trees.bytesRead },
  };
}
