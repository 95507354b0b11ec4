import { checkName } from '../api/names.js';
import type { Naming } from '../store/records.js';
import type { Store } from '../store/store.js';
import {
  type Branch,
  type Checkpoint,
  type CheckpointKind,
  type Epoch,
  type SessionNumber,
  SLOT_LIMIT,
} from '../store/types.js';
import type { ByteString } from '../system/bytes.js';
import { EpochfsError } from '../system/errors.js';
import type { Live } from '../vfs/live.js';
import { hasUnsavedWork, lineOf } from './refs.js';

export interface CheckpointRequest {
  name?: string;
  /** What a generated name starts with. */
  prefix?: string;
  message?: string;
  /** JSON text. */
  metadata?: string;
  pin?: boolean;
  kind?: CheckpointKind;
  session?: SessionNumber;
  turn?: number;
  edge?: Checkpoint['edge'];
  only?: ByteString[];
}

function checkedName(store: Store, branch: Branch, name: string): string {
  checkName(name);
  if (store.state.checkpoints.namedOn(branch, name)) {
    throw new EpochfsError(
      'CHECKPOINT_EXISTS',
      `checkpoint '${name}' already exists`,
      'choose another name, or delete that checkpoint',
    );
  }
  return name;
}

/** `base`, or `base-2` and so on if that is taken. */
export function unusedName(base: string, isTaken: (name: string) => boolean): string {
  let name = base;
  for (let n = 2; isTaken(name); n++) name = `${base}-${n}`;
  return name;
}

function generatedName({ state }: Store, prefix: string, now: number): string {
  const isTaken = (name: string): boolean =>
    [...state.branches.keys()].some((id) => state.checkpoints.named(name, id));
  return unusedName(`${prefix}-${new Date(now).toISOString().replace(/[-:Z]/g, '')}`, isTaken);
}

function freeSlot({ state: { checkpoints, counters } }: Store): number {
  if (checkpoints.count >= SLOT_LIMIT - 1) {
    throw new EpochfsError(
      'NO_SPACE',
      `the workspace has ${checkpoints.count} checkpoints, which is the limit`,
      'delete some',
    );
  }
  let slot = counters.nextSlot;
  while (slot === 0 || slot === SLOT_LIMIT || checkpoints.inSlot(slot)) slot = (slot + 1) % (SLOT_LIMIT + 1);
  return slot;
}

/** Validates a request to name the branch's open epoch. */
export function naming(store: Store, branch: Branch, request: CheckpointRequest): Naming {
  const createdAt = Date.now();
  const name =
    request.name === undefined
      ? generatedName(store, request.prefix ?? 'ckpt', createdAt)
      : checkedName(store, branch, request.name);
  const {
    kind = 'named',
    pin: pinned = false,
    message = null,
    metadata = null,
    session,
    turn,
    edge,
    only,
  } = request;
  return [
    {
      name,
      epoch: branch.head,
      branch: branch.id,
      slot: freeSlot(store),
      kind,
      pinned,
      createdAt,
      session: session || undefined,
      turn,
      edge,
    },
    { message, metadata, only },
  ];
}

/** For a command that is about to replace the live tree: the checkpoint that holds it, and its naming if that is new. */
export function safeguard(
  store: Store,
  branch: Branch,
  prefix: string,
  message: string,
): [Checkpoint, Naming | null] {
  if (!hasUnsavedWork(store, branch)) return [lineOf(store, branch.head).next().value!, null];
  const named = naming(store, branch, { prefix, kind: 'safety', message });
  return [named[0], named];
}

/** Takes a checkpoint of what has been journalled. It is not yet synced. */
export function seal(store: Store, branch: Branch, request: CheckpointRequest): Checkpoint {
  const named = naming(store, branch, request);
  store.commit(['seal', branch.id, store.state.counters.nextEpoch, named]);
  return named[0];
}

export async function takeCheckpoint(live: Live, request: CheckpointRequest): Promise<Checkpoint> {
  await live.caches.flushMappedPages();
  const checkpoint = seal(live.store, live.branch, request);
  await live.store.journal.sync();
  return checkpoint;
}

/** A sealed epoch that equals the live tree, for work that takes a while and must see one state. */
export async function freeze({
  store,
  branch,
  caches,
}: Pick<Live, 'store' | 'branch' | 'caches'>): Promise<Epoch> {
  await caches.flushMappedPages();
  const { epochs, counters } = store.state;
  if (epochs.hasChanges(branch.head)) store.commit(['seal', branch.id, counters.nextEpoch, null]);
  return epochs.parentOf(branch.head);
}

export async function deleteCheckpoints(store: Store, checkpoints: Checkpoint[]): Promise<void> {
  store.commit(['delete', checkpoints.map(({ epoch }) => epoch)]);
  await store.journal.sync();
}
