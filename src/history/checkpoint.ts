import { checkName } from '../api/names.js';
import type {
  Branch,
  Checkpoint,
  CheckpointKind,
  Epoch,
  NewCheckpoint,
  Reader,
  SessionNumber,
  Store,
} from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { EpochfsError } from '../system/errors.js';
import type { Live } from '../vfs/live.js';
import { isPartial, isUnnamed, requireWhole } from './moments/resolve.js';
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
  if (store.checkpoints.namedOn(branch, name)) {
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

function generatedName({ branches, checkpoints }: Store, prefix: string, now: number): string {
  const isTaken = (name: string): boolean => branches.all().some(({ id }) => checkpoints.named(name, id));
  return unusedName(`${prefix}-${new Date(now).toISOString().replace(/[-:Z]/g, '')}`, isTaken);
}

/** Validates a request to name the branch's open epoch. */
export function newCheckpoint(
  store: Store,
  branch: Branch,
  request: CheckpointRequest,
  createdAt = Date.now(),
): NewCheckpoint {
  const name =
    request.name === undefined
      ? generatedName(store, request.prefix ?? 'ckpt', createdAt)
      : checkedName(store, branch, request.name);
  const { kind = 'named', pin: pinned = false, message = null, metadata = null } = request;
  const { session, turn, edge, only } = request;
  return {
    name,
    kind,
    pinned,
    createdAt,
    session: session || undefined,
    turn,
    edge,
    message,
    metadata,
    only,
  };
}

/** What the name of a moment that a command has gone back to starts with. */
const MOMENT = 'moment';

/** Makes a moment a checkpoint, with its time. */
export function nameMoment(store: Store, state: Checkpoint, request: CheckpointRequest): Checkpoint {
  const branch = store.branches.find(state.branch)!;
  const isFree = isUnnamed(state) || (state.kind === 'safety' && state.name.startsWith(`${MOMENT}-`));
  if (!isFree)
    throw new EpochfsError(
      'CHECKPOINT_EXISTS',
      `that state is the checkpoint '${state.name}' already`,
      'use that name',
    );
  requireWhole(store, state);
  const pin = state.pinned || request.pin;
  return store.checkpoints.name(
    branch,
    state.epoch,
    newCheckpoint(store, branch, { ...request, pin }, state.createdAt),
  );
}

/** A moment that history goes on from must stay, so it becomes a safety checkpoint. A partial one cannot. */
export function keepState(store: Store, state: Checkpoint): Checkpoint {
  if (!isUnnamed(state) || isPartial(store, state.epoch)) return state;
  const request = { prefix: MOMENT, kind: 'safety', message: 'A moment that was returned to' } as const;
  return store.checkpoints.at(state.epoch) ?? nameMoment(store, state, request);
}

/** Where the live tree is saved: in the checkpoint at `epoch`, which has yet to be taken if there is a `save`. */
export interface Safeguard {
  epoch: Epoch;
  save?: NewCheckpoint;
}

/** For a command that is about to replace the live tree. */
export function safeguard(store: Store, branch: Branch, prefix: string, message: string): Safeguard {
  if (!hasUnsavedWork(store, branch)) return { epoch: lineOf(store, branch.head).next().value!.epoch };
  return { epoch: branch.head, save: newCheckpoint(store, branch, { prefix, kind: 'safety', message }) };
}

/** Takes a checkpoint of what has been journalled. It is not yet synced. */
export function checkpointNow(store: Store, branch: Branch, request: CheckpointRequest): Checkpoint {
  return store.checkpoints.take(branch, newCheckpoint(store, branch, request));
}

/** Brings the dirty mapped pages into the journal. Meanwhile the disk begins on what is there already. */
export function prepareCheckpoint({ store, caches }: Live): Promise<void> {
  const flushed = caches.flushMappedPages();
  store.prepareSync();
  return flushed;
}

export async function takeCheckpoint(live: Live, request: CheckpointRequest): Promise<Checkpoint> {
  await prepareCheckpoint(live);
  const checkpoint = checkpointNow(live.store, live.branch, request);
  await live.store.sync();
  return checkpoint;
}

/** A sealed epoch that equals the live tree, pinned, for work that takes a while and must see one state. */
export async function freeze({ store, branch, caches }: Live, reader: Reader): Promise<Epoch> {
  await caches.flushMappedPages();
  return reader.pin(store.branches.freeze(branch));
}

export async function deleteCheckpoints(store: Store, checkpoints: Checkpoint[]): Promise<void> {
  store.checkpoints.delete(checkpoints);
  await store.sync();
}

/** What the name of a checkpoint that a schedule took starts with. */
export const SCHEDULED = 'scheduled';

export function isScheduled({ kind, name }: Checkpoint): boolean {
  return kind === 'automatic' && name.startsWith(`${SCHEDULED}-`);
}
