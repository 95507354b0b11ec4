/** The requests of the control socket. Clients import the types only; the server validates with the schemas. */
import { z } from 'zod';
import type * as Handoffs from './results/handoff.js';
import type * as History from './results/history.js';
import type * as Maintenance from './results/maintenance.js';
import type * as Retention from './results/retention.js';
import type * as Space from './results/space.js';
import type { Timeline } from './results/timeline.js';
import type * as Results from './results/types.js';

const MAX_MESSAGE_BYTES = 64 << 10;
const MAX_METADATA_BYTES = 1 << 20;

function text(maxBytes: number): z.ZodString {
  return z
    .string()
    .refine((value) => Buffer.byteLength(value) <= maxBytes, `is longer than the limit of ${maxBytes} bytes`);
}

function isJson(value: string): boolean {
  try {
    JSON.parse(value);
    return true;
  } catch {
    return false;
  }
}

const ref = text(4096).min(1, 'is empty');
const flag = z.boolean().optional();
const target = z.union([ref, z.strictObject({ steps: z.int().min(1), skipSafety: flag })]);
/** Processes that may stand in the directory. */
const exempt = z.array(z.int()).max(4096).default([]);

const session = text(256).refine(
  (id) => id.trim() !== '' && !/[\p{Cc}\p{Cs}]/u.test(id),
  'is blank or contains a control character',
);
const path = text(65536).min(1, 'is empty');
const paths = z.array(path).max(10_000).optional();
const notes = {
  message: text(MAX_MESSAGE_BYTES).optional(),
  metadata: text(MAX_METADATA_BYTES).refine(isJson, 'is not JSON').optional(),
};
const label = text(200).optional();
const json = text(3 << 20).refine(isJson, 'is not JSON');
const goingBack = { session: session.optional(), preview: flag, force: flag, expect: text(256).optional() };
const steps = z.int().min(1).max(100, 'is more than the limit of 100').default(1);
const difference = z
  .strictObject({ from: ref.optional(), to: ref.optional(), session: session.optional(), paths, all: flag })
  .refine(
    (params) => (params.from ?? params.session) !== undefined,
    'needs a checkpoint or a session to start from',
  );

export const schemas = {
  mount: z.strictObject({
    driver: z.enum(['kernel', 'fuse-native']).optional(),
    allowOther: flag,
    force: flag,
    exempt,
  }),
  unmount: z.strictObject({ forget: flag, force: flag, exempt }),
  ping: z.strictObject({}),
  untilUnmounted: z.strictObject({}),
  fsck: z.strictObject({ deep: flag, repair: flag }),
  export: z.strictObject({ ref, destination: text(4096).regex(/^\/[^\0]*$/, 'is not an absolute path') }),
  restart: z.strictObject({ force: flag, exempt }),
  checkpoint: z.strictObject({
    name: text(4096).optional(),
    ...notes,
    pin: flag,
    session: session.optional(),
    only: paths,
    automatic: flag,
  }),
  rollback: z.strictObject({ target, touch: flag }),
  previewRollback: z.strictObject({ target }),
  list: z.strictObject({}),
  status: z.strictObject({}),
  diff: difference,
  diffStat: difference,
  patch: difference,
  gc: z.strictObject({ exhaustive: flag }),
  du: z.strictObject({ depth: z.int().min(0).max(100).default(1) }),
  purge: z.strictObject({ paths: z.array(path).min(1).max(1000), preview: flag }),
  log: z.strictObject({}),
  fileLog: z.strictObject({ path }),
  show: z.strictObject({ ref, all: flag }),
  read: z.strictObject({ ref, path }),
  watch: z.strictObject({}),
  timeline: z.strictObject({
    session: session.optional(),
    before: z.int().optional(),
    limit: z.int().min(1).max(1000, 'is more than the limit of 1000').default(500),
  }),
  timelineVersion: z.strictObject({}),
  revert: z.strictObject({ ref, paths, ...goingBack }),
  undo: z.strictObject({ steps, ...goingBack }),
  redo: z.strictObject({ steps, ...goingBack }),
  fork: z.strictObject({ path: path.startsWith('/'), from: ref.optional(), allowOther: flag, exempt }),
  merge: z.strictObject({ preview: flag, force: flag }),
  openSession: z.strictObject({ session }),
  beginTurn: z.strictObject({ session, pid: z.int().min(1), ...notes }),
  endTurn: z.strictObject({ session, ...notes }),
  markTurn: z.strictObject({ session, ...notes }),
  openTurns: z.strictObject({}),
  restoredFiles: z.strictObject({ session }),
  sessions: z.strictObject({}),
  chain: z.strictObject({ ref: ref.optional(), session: session.optional() }),
  delete: z.strictObject({ ref, force: flag }),
  pin: z.strictObject({ ref, pinned: z.boolean() }),
  prune: z.strictObject({
    keep: z.int().min(0).optional(),
    seconds: z.int().min(0).optional(),
    session: session.optional(),
    dryRun: flag,
  }),
  reload: z.strictObject({}),
  beginHandoff: z.strictObject({ label, parent: ref.optional(), session: session.optional() }),
  finishHandoff: z.strictObject({ name: ref, label, observed: json, reported: json }),
  handoff: z.strictObject({ ref, asCheckpoint: flag }),
  integrity: z.strictObject({ name: ref, deep: flag }),
  drift: z.strictObject({ from: ref, to: ref }),
  throwaway: z.strictObject({ path: path.startsWith('/'), from: ref }),
};

export interface ResultOf {
  mount: Results.MountResult;
  unmount: Results.UnmountResult;
  ping: null;
  untilUnmounted: null;
  fsck: Maintenance.FsckResult;
  export: Maintenance.ExportResult;
  restart: Maintenance.RestartResult;
  checkpoint: Retention.TakenCheckpoint;
  rollback: Results.RollbackResult;
  previewRollback: Results.RollbackPreview;
  list: Results.ListedCheckpoint[];
  status: Results.WorkspaceStatus;
  diff: Results.Change[];
  diffStat: History.DiffStat;
  /** These three send what they have as events. */
  patch: null;
  read: null;
  watch: null;
  gc: Space.GcResult;
  du: Space.DiskUsage;
  purge: Space.PurgeResult;
  log: History.LogEntry[];
  fileLog: History.FileVersion[];
  timeline: Timeline;
  timelineVersion: string;
  show: History.CheckpointDescription;
  revert: History.ApplyResult;
  undo: History.ApplyResult;
  redo: History.ApplyResult;
  fork: History.ForkInfo;
  merge: History.MergeResult;
  openSession: null;
  beginTurn: Results.CheckpointInfo;
  endTurn: Results.CheckpointInfo;
  markTurn: Results.CheckpointInfo | null;
  openTurns: History.OpenTurn[];
  restoredFiles: Results.Change[];
  sessions: History.SessionInfo[];
  chain: Results.CheckpointInfo[];
  delete: Results.CheckpointInfo;
  pin: Results.CheckpointInfo;
  prune: Retention.PruneResult;
  reload: null;
  beginHandoff: Handoffs.BegunHandoff;
  finishHandoff: Handoffs.HandoffRecord;
  handoff: Handoffs.HandoffRecord;
  integrity: Handoffs.Integrity;
  drift: Handoffs.SortedChange[];
  /** The fork's branch. */
  throwaway: number;
}

export type Method = keyof typeof schemas;
/** As a client sends them. */
export type Arguments<M extends Method> = z.input<(typeof schemas)[M]>;
/** As a handler gets them. */
export type Params<M extends Method> = z.output<(typeof schemas)[M]>;

export const envelope = z.object({
  id: z.int().min(0),
  method: z.string().max(100),
  branch: z.int().optional(),
  params: z.unknown(),
});
