/** The requests of the control socket. Clients import the types only; the server validates with the schemas. */
import { z } from 'zod';
import type * as Maintenance from './maintenance.js';
import type * as Results from './types.js';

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
  checkpoint: z.strictObject({
    name: text(4096).optional(),
    message: text(MAX_MESSAGE_BYTES).optional(),
    metadata: text(MAX_METADATA_BYTES).refine(isJson, 'is not JSON').optional(),
    pin: flag,
  }),
  rollback: z.strictObject({ target, touch: flag }),
  previewRollback: z.strictObject({ target }),
  list: z.strictObject({}),
  status: z.strictObject({}),
  diff: z.strictObject({ from: ref, to: ref.optional() }),
  delete: z.strictObject({ ref, force: flag }),
};

export interface ResultOf {
  mount: Results.MountResult;
  unmount: Results.UnmountResult;
  ping: null;
  untilUnmounted: null;
  fsck: Maintenance.FsckResult;
  checkpoint: Results.CheckpointInfo;
  rollback: Results.RollbackResult;
  previewRollback: Results.RollbackPreview;
  list: Results.ListedCheckpoint[];
  status: Results.WorkspaceStatus;
  diff: Results.Change[];
  delete: Results.CheckpointInfo;
}

export type Method = keyof typeof schemas;
/** As a client sends them. */
export type Arguments<M extends Method> = z.input<(typeof schemas)[M]>;
/** As a handler gets them. */
export type Params<M extends Method> = z.output<(typeof schemas)[M]>;

export const envelope = z.object({ id: z.int().min(0), method: z.string().max(100), params: z.unknown() });
