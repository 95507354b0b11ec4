/** What the server does for handoffs: it stores them, reads content and lends forks. It never runs a command. */
import { posix } from 'node:path';
import { checkName, LATEST, LIVE } from '../../api/names.js';
import type { HandoffRecord, Observations, SortedChange } from '../../api/results/index.js';
import { takeCheckpoint } from '../../history/checkpoint.js';
import { Classifier, type PathClass } from '../../history/classes.js';
import { type Side, sidesOf } from '../../history/diff/diff.js';
import { EVERYTHING, selectChanges } from '../../history/diff/selection.js';
import { isHandoff, problemWith, withDigests } from '../../history/digest/handoffs.js';
import { labelled, lineOf } from '../../history/refs.js';
import { type Checkpoint, isDirectory, type Store } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import {
  type Call,
  checkpointOf,
  epochOf,
  type Handlers,
  owningSession,
  queued,
  stateOf,
  wholeStateOf,
} from './call.js';
import { describeChanges } from './describe.js';

/** Here a label goes before a name, and `latest` passes over checkpoints that have no handoff. */
function preferringHandoffs(call: Call, ref: string): Checkpoint | undefined {
  const { store, branch } = call.mount.live;
  if (ref !== LATEST) return labelled(store, branch, ref) ?? checkpointOf(call, ref);
  return [...lineOf(store, branch.head)].find(isHandoff) ?? store.checkpoints.on(branch).findLast(isHandoff);
}

function recordOf({ checkpoints }: Store, checkpoint: Checkpoint): HandoffRecord {
  const { name, label = null, createdAt } = checkpoint;
  const stored = checkpoints.detailsOf(checkpoint).handoff ?? null;
  return { name, label, createdAt: new Date(createdAt).toISOString(), stored };
}

/** A test may have printed what was purged. Text that cannot be read goes whole. */
export function afterPurge(text: string): string {
  try {
    const observed = JSON.parse(text) as Observations;
    const tests = observed.tests.map((run) => ({ ...run, outputTail: '', truncated: true }));
    return JSON.stringify({ ...observed, tests, purged: true });
  } catch {
    return '';
  }
}

/** `classes` are those of a change's sides. */
function coverOf(classes: PathClass[]): Pick<SortedChange, 'under' | 'vcs'> {
  const last = classes.at(-1)!;
  const vcs = classes.findLast((sorted) => sorted.kind === 'vcs');
  const counts = last.kind === 'source' || classes[0]!.kind === 'source';
  return { under: counts ? undefined : toText(last.root), vcs: vcs && posix.basename(toText(vcs.root)) };
}

export const handoffs = {
  beginHandoff: queued(async (call, { label = 'handoff', parent: ref, session }) => {
    const live = call.mount.served();
    const { store, branch } = live;
    checkName(label);
    const line = [...lineOf(store, branch.head)];
    const previous = line.find(isHandoff);
    const parent = ref === undefined ? previous : (preferringHandoffs(call, ref) ?? checkpointOf(call, ref));
    const { name } = await takeCheckpoint(live, {
      prefix: label,
      session: owningSession(call, session),
    });
    const changedSince = (parent ?? line.at(-1))?.name ?? null;
    return { name, parent: parent?.name ?? null, startsLine: parent !== previous, changedSince };
  }),

  async finishHandoff(call, { name, label = null, observed, reported }) {
    const { store } = call.workspace;
    const checkpoint = checkpointOf(call, name);
    const texts = { observed: JSON.stringify(observed), reported: JSON.stringify(reported) };
    const handoff = await withDigests(store, { ...checkpoint, label }, texts, call.requester);
    // It may have been deleted meanwhile.
    if (isHandoff(checkpointOf(call, checkpoint.name)))
      throw new EpochfsError('CHECKPOINT_EXISTS', `'${name}' has a handoff already`, 'save another');
    call.reader.requireUnpurged();
    call.requester.commit();
    store.checkpoints.setHandoff(checkpoint, label, handoff);
    await store.sync();
    return recordOf(store, checkpoint);
  },

  handoff(call, { ref, asCheckpoint }) {
    const checkpoint = (asCheckpoint ? stateOf : preferringHandoffs)(call, ref);
    if (checkpoint && isHandoff(checkpoint)) return recordOf(call.workspace.store, checkpoint);
    throw new EpochfsError(
      'HANDOFF_NOT_FOUND',
      checkpoint ? `checkpoint '${checkpoint.name}' has no handoff` : 'no handoff has been saved',
      '`epochfs save` makes one, and `epochfs list` shows them',
    );
  },

  async integrity(call, { name, deep }) {
    const problem = await problemWith(call.workspace.store, checkpointOf(call, name), deep, call.requester);
    return { ok: problem === null, problem };
  },

  /** Each side is judged by its own ignore rules, so a new rule cannot hide a change to a saved file. */
  async drift(call, params) {
    const { store } = call.workspace;
    const [from, to] = [await epochOf(call, params.from), await epochOf(call, params.to)];
    const selection = await selectChanges(call.reader, from, to, EVERYTHING, true);
    const views = [selection.from, selection.to];
    const classifiers = new Map(views.map((view) => [view, new Classifier([view], call.mount.path)]));
    const classOf = ({ view, path, inode }: Side): PathClass =>
      classifiers.get(view)!.classify(path, isDirectory(inode));
    const sorted = [];
    for (const change of selection.changes) {
      sorted.push({
        ...describeChanges(store, { ...selection, changes: [change] })[0]!,
        ...coverOf(sidesOf(change).map(classOf)),
      });
      await breathe();
    }
    return sorted;
  },

  /** It goes when the client unmounts it, or leaves. */
  throwaway: queued(async (call, { path, from }) => {
    const { forks, record, store, queue } = call.workspace;
    const base = from === LIVE ? await epochOf(call, from) : wholeStateOf(call, from).epoch;
    const mount = await forks.open(call.mount, {
      path,
      base,
      allowOther: record.allowOther,
      exempt: [],
      throwaway: true,
    });
    const discard = (): void =>
      void queue
        .run(() => (forks.mounts.has(mount.live.branch.id) ? forks.close(mount, { force: true }) : undefined))
        .catch((err: unknown) => store.log.warn({ err, path }, 'cannot discard a throwaway fork'));
    if (call.signal.aborted) discard();
    else call.signal.addEventListener('abort', discard);
    return mount.live.branch.id;
  }),
} satisfies Partial<Handlers>;
