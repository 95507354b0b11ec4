/** Turns what the store and the history layer know into the messages of the control socket. */
import { constants } from 'node:fs';
import type {
  Change,
  CheckpointInfo,
  Claims,
  FileType,
  HandoffSummary,
  ListedCheckpoint,
  Observations,
} from '../../api/results/index.js';
import { answerTooLarge, isNestedTooDeeply, MAX_ANSWER_BYTES, MAX_NESTING } from '../../api/limits.js';
import { JsonText } from '../../api/wire.js';
import { type PathChange, pathOf, xattrsMissingFrom } from '../../history/diff/diff.js';
import { lineOf, parentOf } from '../../history/refs.js';
import { isCutShort, isRunStart } from '../../history/turn-edges.js';
import {
  type Branch,
  type Checkpoint,
  type Inode,
  type SessionNumber,
  type Store,
  type StoredHandoff,
  typeOf,
} from '../../store/index.js';
import { type ByteString, isText, shownPath, toBuffer, toText } from '../../system/bytes.js';

const FILE_TYPES: Record<number, FileType> = {
  [constants.S_IFREG]: 'file',
  [constants.S_IFDIR]: 'directory',
  [constants.S_IFLNK]: 'symlink',
  [constants.S_IFIFO]: 'fifo',
  [constants.S_IFSOCK]: 'socket',
};

export function fileTypeOf(inode: Inode): FileType {
  return FILE_TYPES[typeOf(inode)] ?? 'device';
}

function exactBytes(path: ByteString): string | undefined {
  return isText(path) ? undefined : toBuffer(path).toString('base64');
}

export function describeWriters({ sessions }: Store, writers: SessionNumber[]): Change['sessions'] {
  return sessions.count > 0 ? writers.map((session) => sessions.numbered(session)?.id ?? null) : undefined;
}

export function describeChanges<Described extends PathChange>(
  store: Store,
  { changes, writers }: { changes: Described[]; writers: { of(change: Described): SessionNumber[] } },
): Change[] {
  return changes.map((change) => ({
    ...describeChange(change),
    sessions: store.sessions.count > 0 ? describeWriters(store, writers.of(change)) : undefined,
  }));
}

function attributeChanges(before: Inode, after: Inode): Partial<Change> {
  const [oldOwner, newOwner] = [before, after].map(({ uid, gid }) => `${uid}:${gid}`);
  const xattrs = new Set([...xattrsMissingFrom(after, before), ...xattrsMissingFrom(before, after)]);
  return {
    ...(before.mode !== after.mode && { oldMode: before.mode.toString(8), newMode: after.mode.toString(8) }),
    ...(oldOwner !== newOwner && { oldOwner, newOwner }),
    ...(xattrs.size > 0 && { xattrs: [...xattrs].sort().map(toText) }),
  };
}

export function describeChange(change: PathChange): Change {
  const { before, after } = change;
  const path = pathOf(change);
  const kind = !before ? 'added' : !after ? 'removed' : before.path === after.path ? 'modified' : 'renamed';
  const described: Change = {
    kind,
    path: shownPath(path),
    pathBytes: exactBytes(path),
    type: fileTypeOf((after ?? before)!.inode),
  };
  if (kind === 'renamed')
    Object.assign(described, { from: toText(before!.path), fromBytes: exactBytes(before!.path) });
  const former = kind === 'modified' ? before!.view.pathOfLink(before!.link) : path;
  if (former !== path) described.formerPath = toText(former);
  return before && after ? Object.assign(described, attributeChanges(before.inode, after.inode)) : described;
}

/** One that has been altered beyond reading must not hide the other checkpoints. `verify` reports it. */
function summaryOf({ label = null }: Checkpoint, stored: StoredHandoff): HandoffSummary | undefined {
  try {
    const { parent, startsLine } = JSON.parse(stored.observed) as Observations;
    const { agent, status, goal } = JSON.parse(stored.reported) as Claims;
    return { label, parent, startsLine, reported: { agent, status, goal } };
  } catch {
    return undefined;
  }
}

/** What was stored before there was a limit, and is nested deeper, is given as a string that holds its JSON. */
function metadataOf(text: string): JsonText {
  const isTooDeep = text.length > 2 * MAX_NESTING && isNestedTooDeeply(JSON.parse(text));
  return new JsonText(isTooDeep ? JSON.stringify(text) : text);
}

/** For an answer with any number of checkpoints. It is refused before their notes have filled the memory. */
export function boundedDescriber(store: Store): (checkpoint: Checkpoint) => CheckpointInfo {
  let bytes = 0;
  return (checkpoint) => {
    const info = describeCheckpoint(store, checkpoint);
    bytes += (info.message?.length ?? 0) + ((info.metadata as JsonText | null)?.text.length ?? 0);
    if (bytes > MAX_ANSWER_BYTES) throw answerTooLarge();
    return info;
  };
}

/** A turn's refusals go with its end, and those of a run that is no turn with its start. */
function refusalsAt(store: Store, checkpoint: Checkpoint): CheckpointInfo['refused'] {
  const [session, isEnd] = [store.sessions.numbered(checkpoint.session), checkpoint.edge === 'end'];
  const all = isEnd || isRunStart(checkpoint) ? session?.refusals : undefined;
  const own = all?.filter(({ turn }) => (isEnd ? turn === checkpoint.turn : !turn || turn > session!.turns));
  return own?.length ? own.map(({ action, path }) => ({ action, path: toText(path) })) : undefined;
}

export function describeCheckpoint(store: Store, checkpoint: Checkpoint): CheckpointInfo {
  const { name, kind, pinned, createdAt, session, turn = null, edge = null } = checkpoint;
  const { message, metadata, only, handoff } = store.checkpoints.detailsOf(checkpoint);
  return {
    name,
    kind,
    pinned,
    createdAt: new Date(createdAt).toISOString(),
    message,
    metadata: metadata === null ? null : metadataOf(metadata),
    session: store.sessions.numbered(session)?.id ?? null,
    turn,
    edge,
    cutShort: isCutShort(checkpoint) || undefined,
    machine: checkpoint.shared?.machine,
    refused: refusalsAt(store, checkpoint),
    only: only?.map(toText) ?? null,
    parent: parentOf(store, checkpoint)?.name ?? null,
    handoff: handoff && summaryOf(checkpoint, handoff),
  };
}

export function listCheckpoints(store: Store, branch: Branch): ListedCheckpoint[] {
  const describe = boundedDescriber(store);
  const current = lineOf(store, branch.head).next().value;
  const listed = new Map<string, ListedCheckpoint>();
  for (const checkpoint of store.checkpoints.on(branch)) {
    listed.set(checkpoint.name, {
      ...describe(checkpoint),
      children: [],
      current: checkpoint === current,
    });
  }
  for (const { name, parent } of listed.values())
    if (parent !== null) listed.get(parent)?.children.push(name);
  return [...listed.values()];
}
