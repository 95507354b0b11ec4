/** The digest of a handoff: making it, checking it, and renewing it after a purge. */
import type { Problem } from '../../api/results/index.js';
import type { Checkpoint, Epoch, Owner, Store, StoredHandoff } from '../../store/index.js';
import { codeOf, messageOf, tolerating } from '../../system/errors.js';
import type { Requester } from '../../system/tasks.js';
import { Digests } from './digests.js';
import { hashJson } from './tree.js';

type Texts = Pick<StoredHandoff, 'observed' | 'reported'>;

const ALTERED = 'has been altered since it was saved';

const digests = new WeakMap<Store, Digests>();

function contentDigestOf(
  store: Store,
  { epoch }: Checkpoint,
  afresh?: boolean,
  requester?: Requester,
  savedBy?: Owner,
): Promise<string> {
  if (!digests.has(store)) digests.set(store, new Digests(store));
  return digests.get(store)!.of(epoch, afresh, requester, savedBy);
}

function handoffDigestOf(
  { createdAt, label }: Pick<Checkpoint, 'createdAt' | 'label'>,
  { observed, reported, contentDigest }: Omit<StoredHandoff, 'digest'>,
): Promise<string> {
  return hashJson([createdAt, label, observed, reported, contentDigest]);
}

export function isHandoff({ label }: Checkpoint): boolean {
  return label !== undefined;
}

export async function withDigests(
  store: Store,
  checkpoint: Checkpoint,
  texts: Texts,
  requester?: Requester,
): Promise<StoredHandoff> {
  const { observed, reported } = texts;
  const parts = {
    observed,
    reported,
    contentDigest: await contentDigestOf(store, checkpoint, false, requester),
  };
  return { ...parts, digest: await handoffDigestOf(checkpoint, parts) };
}

/** Null if the handoff, which must be pinned, and its files are as they were saved. With `deep`, no earlier reading is relied on. */
export async function problemWith(
  store: Store,
  checkpoint: Checkpoint,
  deep?: boolean,
  requester?: Requester,
): Promise<string | null> {
  try {
    const stored = store.checkpoints.detailsOf(checkpoint).handoff;
    if (!stored) return 'the handoff is missing from the store';
    if ((await handoffDigestOf(checkpoint, stored)) !== stored.digest) return `the handoff ${ALTERED}`;
    const isSame =
      (await contentDigestOf(store, checkpoint, deep, requester, stored.savedBy)) === stored.contentDigest;
    return isSame ? null : "the checkpoint's files have been altered since it was saved";
  } catch (error) {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    return `the store is damaged: ${messageOf(error)}`;
  }
}

/** For fsck, which checks the files and finds unreadable records by itself. */
export async function alteredHandoffs({ checkpoints }: Store): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const checkpoint of checkpoints.all().filter(isHandoff)) {
    const stored = tolerating(['STORE_DAMAGED'], () => checkpoints.detailsOf(checkpoint).handoff);
    if (!stored || (await handoffDigestOf(checkpoint, stored)) === stored.digest) continue;
    const message = `the handoff of '${checkpoint.name}' ${ALTERED}; only deleting that checkpoint clears this`;
    problems.push({ kind: 'index', message, paths: [], checkpoints: [checkpoint.name], live: false });
  }
  return problems;
}

function handoffsAt({ checkpoints }: Store, epochs: Epoch[]): Checkpoint[] {
  return epochs.flatMap((epoch) => checkpoints.at(epoch) ?? []).filter(isHandoff);
}

export function intactHandoffs(
  store: Store,
  epochs: Epoch[],
  requester: Requester,
): Promise<Set<Checkpoint>> {
  return store.withReader(async (reader) => {
    const [handoffs, intact] = [handoffsAt(store, epochs), new Set<Checkpoint>()];
    for (const { epoch } of handoffs) reader.pin(epoch);
    for (const checkpoint of handoffs)
      if ((await problemWith(store, checkpoint, false, requester)) === null) intact.add(checkpoint);
    return intact;
  });
}

/** After a purge of these epochs. Only what was `intact` before gets a new digest, or damage would pass as sound. */
export async function renewDigests(
  store: Store,
  epochs: Epoch[],
  intact: Set<Checkpoint>,
  rewrite: (observed: string) => string,
): Promise<void> {
  for (const checkpoint of handoffsAt(store, epochs)) {
    const stored = tolerating(['STORE_DAMAGED'], () => store.checkpoints.detailsOf(checkpoint).handoff);
    if (!stored) continue;
    const rewritten = { ...stored, observed: rewrite(stored.observed) };
    const handoff = intact.has(checkpoint) ? await withDigests(store, checkpoint, rewritten) : rewritten;
    store.checkpoints.setHandoff(checkpoint, checkpoint.label ?? null, handoff);
  }
  await store.sync();
}
