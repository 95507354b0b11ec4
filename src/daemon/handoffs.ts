/** What the server does for handoffs: it stores them, reads content and lends forks. It never runs a command. */
import { checkName, takeCheckpoint } from '../history/checkpoint.js';
import { type PathChange, type Side, sidesOf } from '../history/diff.js';
import { Digests } from '../history/digest/digests.js';
import { hashJson } from '../history/digest/tree.js';
import { IgnoreRules, parentOf as directoryOf } from '../history/ignored.js';
import { labelled, LATEST, lineOf } from '../history/refs.js';
import { gitRootOf } from '../history/scope.js';
import { EVERYTHING, selectToShow } from '../history/selection.js';
import { ensureSession } from '../history/sessions.js';
import type { HandoffRecord } from '../protocol/handoff.js';
import type { Store } from '../store/store.js';
import { type Checkpoint, isDirectory, type StoredHandoff } from '../store/types.js';
import { type ByteString, toText } from '../system/bytes.js';
import { codeOf, EpochfsError, messageOf } from '../system/errors.js';
import { breathe } from '../system/tasks.js';
import { type Call, checkpointOf, epochOf, type Methods } from './call.js';
import { describeChanges } from './describe.js';

const digests = new WeakMap<Store, Digests>();

function contentDigestOf(store: Store, { epoch }: Checkpoint, afresh?: boolean): Promise<string> {
  if (!digests.has(store)) digests.set(store, new Digests(store));
  return digests.get(store)!.of(epoch, afresh);
}

function sealOf(
  { createdAt, label }: Pick<Checkpoint, 'createdAt' | 'label'>,
  { observed, reported, contentDigest }: Omit<StoredHandoff, 'digest'>,
): Promise<string> {
  return hashJson([createdAt, label, observed, reported, contentDigest]);
}

function isHandoff({ label }: Checkpoint): boolean {
  return label !== undefined;
}

/** Here a label goes before a name, and `latest` passes over checkpoints that have no handoff. */
function preferringHandoffs(call: Call, ref: string): Checkpoint | undefined {
  const { store, branch } = call.mount.live;
  if (ref !== LATEST) return labelled(store, branch, ref) ?? checkpointOf(call, ref);
  return (
    [...lineOf(store, branch.head)].find(isHandoff) ?? store.state.checkpoints.on(branch).findLast(isHandoff)
  );
}

function recordOf({ state }: Store, checkpoint: Checkpoint): HandoffRecord {
  const { name, label = null, createdAt } = checkpoint;
  const stored = state.checkpoints.detailsOf(checkpoint).handoff ?? null;
  return { name, label, createdAt: new Date(createdAt).toISOString(), stored };
}

async function problemWith(store: Store, checkpoint: Checkpoint, deep?: boolean): Promise<string | null> {
  const stored = store.state.checkpoints.detailsOf(checkpoint).handoff;
  if (!stored) return 'the handoff is missing from the store';
  if ((await sealOf(checkpoint, stored)) !== stored.digest)
    return 'the handoff has been altered since it was saved';
  const isSame = (await contentDigestOf(store, checkpoint, deep)) === stored.contentDigest;
  return isSame ? null : "the checkpoint's files have been altered or purged since it was saved";
}

function coverOf(rules: IgnoreRules, { path, inode }: Side): ByteString | undefined {
  const ignoredItself = (): ByteString | undefined =>
    rules.matches(path, isDirectory(inode)) ? path : undefined;
  return gitRootOf(path) ?? rules.foldedRootOf(directoryOf(path)) ?? ignoredItself();
}

type HandoffMethod = 'beginHandoff' | 'finishHandoff' | 'handoff' | 'integrity' | 'drift' | 'throwaway';

export const handoffs: Pick<Methods, HandoffMethod> = {
  beginHandoff: (call, { label = 'handoff', parent: ref, session }) =>
    call.workspace.turns.run(async () => {
      const live = call.mount.served();
      const { store, branch } = live;
      checkName(label);
      const line = [...lineOf(store, branch.head)];
      const previous = line.find(isHandoff);
      const parent =
        ref === undefined ? previous : (preferringHandoffs(call, ref) ?? checkpointOf(call, ref));
      const { name } = await takeCheckpoint(live, {
        prefix: label,
        session: session === undefined ? undefined : ensureSession(store, session).number,
      });
      const changedSince = (parent ?? line.at(-1))?.name ?? null;
      return { name, parent: parent?.name ?? null, startsLine: parent !== previous, changedSince };
    }),

  async finishHandoff(call, { name, label = null, observed, reported }) {
    const { store } = call.workspace;
    const checkpoint = checkpointOf(call, name);
    const parts = { observed, reported, contentDigest: await contentDigestOf(store, checkpoint) };
    const digest = await sealOf({ ...checkpoint, label }, parts);
    // It may have been deleted meanwhile.
    if (isHandoff(checkpointOf(call, checkpoint.name)))
      throw new EpochfsError('CHECKPOINT_EXISTS', `'${name}' has a handoff already`, 'save another');
    store.commit(['handoff', checkpoint.epoch, label, { ...parts, digest }]);
    await store.journal.sync();
    return recordOf(store, checkpoint);
  },

  handoff(call, { ref }) {
    const checkpoint = preferringHandoffs(call, ref);
    if (checkpoint && isHandoff(checkpoint)) return recordOf(call.workspace.store, checkpoint);
    throw new EpochfsError(
      'HANDOFF_NOT_FOUND',
      checkpoint ? `checkpoint '${checkpoint.name}' has no handoff` : 'no handoff has been saved',
      '`epochfs save` makes one, and `epochfs list` shows them',
    );
  },

  async integrity(call, { name, deep }) {
    const problem = await problemWith(call.workspace.store, checkpointOf(call, name), deep).catch(
      (error: unknown) => {
        if (codeOf(error) !== 'STORE_DAMAGED') throw error;
        return `the store is damaged: ${messageOf(error)}`;
      },
    );
    return { ok: problem === null, problem };
  },

  /** Each side is judged by its own ignore rules, so a new rule cannot hide a change to a saved file. */
  async drift(call, params) {
    const { store } = call.workspace;
    const [from, to] = [await epochOf(call, params.from), await epochOf(call, params.to)];
    const selection = await selectToShow(store, from, to, EVERYTHING, true);
    const rules = new Map([selection.from, selection.to].map((view) => [view, new IgnoreRules([view])]));
    const under = (change: PathChange): string | undefined => {
      const covers = sidesOf(change).map((side) => coverOf(rules.get(side.view)!, side));
      return covers.includes(undefined) ? undefined : toText(covers.at(-1)!);
    };
    const sorted = [];
    for (const change of selection.changes) {
      sorted.push({
        ...describeChanges(store, { ...selection, changes: [change] })[0]!,
        under: under(change),
      });
      await breathe();
    }
    return sorted;
  },

  /** It goes when the client unmounts it, or leaves. */
  throwaway: (call, { path, from }) =>
    call.workspace.turns.run(async () => {
      const { forks, record, store, turns } = call.workspace;
      const base = { epoch: await epochOf(call, from) };
      const mount = await forks.open(call.mount, path, base, record.allowOther, [], true);
      const discard = (): void =>
        void turns
          .run(() => (forks.mounts.has(mount.live.branch.id) ? forks.close(mount, true, []) : undefined))
          .catch((err: unknown) => store.log.warn({ err, path }, 'cannot discard a throwaway fork'));
      if (call.signal.aborted) discard();
      else call.signal.addEventListener('abort', discard);
      return null;
    }),
};
