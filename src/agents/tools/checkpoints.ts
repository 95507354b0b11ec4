/** The tools that make and remove checkpoints, forks and the rules for them. */
import { resolve } from 'node:path';
import { z } from 'zod';
import { operations } from '../../api/operations/index.js';
import type { Config, Schedule, Settings } from '../../api/results/index.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { expandTilde } from '../../system/tilde.js';
import { clip, fitting, MAIN_BYTES, SIDE_BYTES } from './bounds.js';
import { checkpointRow, checkpointShape } from './shapes.js';
import { argumentsOf, ownSession, workspaceTool } from './tool.js';

export const checkpoint = workspaceTool({
  name: 'checkpoint',
  title: 'Take a checkpoint',
  description:
    'Names the present state of every file, in an instant, so that it can be restored. Use it when the user asks, and before a risky step.',
  effect: operations.checkpoint.effect,
  input: {
    ...argumentsOf('checkpoint', 'metadata', 'session', 'only'),
    pin: z.boolean().optional().describe('Keep it for good. No tool can unpin or delete it.'),
  },
  output: { ...checkpointShape.shape, warning: z.string().optional() },
  async run(options, scope) {
    const taken = await scope.workspace.checkpoint({ ...options, session: await ownSession(scope) });
    return { ...checkpointRow(taken), warning: taken.warning && clip(taken.warning, SIDE_BYTES) };
  },
});

export const remove = workspaceTool({
  name: 'delete',
  title: 'Delete a checkpoint',
  description: 'Deletes one checkpoint for good. The files stay as they are. A pinned checkpoint is refused.',
  effect: operations.delete.effect,
  input: { name: z.string().min(1).describe("The checkpoint's whole name") },
  output: checkpointShape.shape,
  async run({ name }, { workspace }) {
    const deleted = await workspace.client
      .call('delete', { ref: name, wholeName: true })
      .catch((error: unknown) => {
        if (codeOf(error) !== 'CHECKPOINT_PINNED') throw error;
        throw new EpochfsError('CHECKPOINT_PINNED', messageOf(error), 'only the user may delete it');
      });
    return checkpointRow(deleted);
  },
});

export const fork = workspaceTool({
  name: 'fork',
  title: 'Fork the workspace',
  description:
    'Mounts a second, writable copy of the workspace on a new directory, in an instant, for trying something apart. `epochfs merge DIR` brings its changes back, and `epochfs unmount DIR` closes it.',
  effect: operations.fork.effect,
  input: {
    ...argumentsOf('fork', 'path'),
    directory: z
      .string()
      .min(1)
      .describe('New or empty, and outside the workspace, such as `../try-1` from its root'),
  },
  output: { path: z.string() },
  async run({ directory, ...options }, { workspace }) {
    const made = await workspace.fork(resolve(workspace.path, expandTilde(directory)), options);
    await made.close();
    return { path: made.path };
  },
});

const quantity = z.union([z.int().min(0), z.string()]);

export const cleanupInput = z.object({
  auto_cleanup: z.boolean().optional().describe('Whether old automatic checkpoints are deleted'),
  auto_cleanup_keep: quantity.optional().describe('How many checkpoints to keep, or an age such as `7d`'),
  max_size: quantity.optional().describe("The store's size limit, such as `20G`; 0 is none"),
  reset: z.boolean().optional().describe('Return the cleanup settings that are not given to their defaults'),
});

export const cleanupOutput = z.object({
  auto_cleanup: z.boolean(),
  auto_cleanup_keep: quantity,
  max_size: quantity,
  rule: z.string().describe('What the settings come to, in words'),
  warnings: z.array(z.string()),
});

/** Undefined if the arguments change nothing. */
export function cleanupChanges(args: z.output<typeof cleanupInput>): Partial<Settings> | undefined {
  const unset = args.reset ? null : undefined;
  const changes = {
    autoCleanup: args.auto_cleanup ?? unset,
    autoCleanupKeep: args.auto_cleanup_keep ?? unset,
    autoCleanupIntervalSecs: unset,
    coversNamed: unset,
    maxSize: args.max_size ?? unset,
  };
  return Object.values(changes).some((value) => value !== undefined) ? changes : undefined;
}

export function cleanupRow({ effective, rule, warnings }: Config): z.input<typeof cleanupOutput> {
  const { autoCleanup, autoCleanupKeep, maxSize } = effective;
  return { auto_cleanup: autoCleanup, auto_cleanup_keep: autoCleanupKeep, max_size: maxSize, rule, warnings };
}

export const config = workspaceTool({
  name: 'config',
  title: 'Show or set how long checkpoints are kept',
  description:
    "Shows this workspace's cleanup settings, after changing those that are given. Cleanup deletes old checkpoints for good, so change them only when the user asks. Pinned ones always stay.",
  effect: 'destroys',
  input: cleanupInput.shape,
  output: cleanupOutput.shape,
  async run(args, { workspace }) {
    const changes = cleanupChanges(args);
    return cleanupRow(await (changes ? workspace.configure(changes) : workspace.config()));
  },
});

export const scheduleShape = z.object({ id: z.string(), cron: z.string(), next_run: z.string() });

export function scheduleRows(schedules: Schedule[]): z.input<typeof scheduleShape>[] {
  const rows = schedules.map(({ id, cron, nextRun }) => ({
    id,
    cron: clip(cron, SIDE_BYTES),
    next_run: nextRun,
  }));
  return fitting(rows, MAIN_BYTES);
}

export const schedule = workspaceTool({
  name: 'schedule',
  title: 'Show or set scheduled checkpoints',
  description:
    'Lists the times at which a checkpoint is taken if anything has changed, after adding or removing one if that is asked.',
  effect: 'destroys',
  input: {
    add: z.string().min(1).optional().describe('Five cron fields in local time, such as `0 12 * * *`'),
    remove: z.string().min(1).optional().describe("A schedule's id or expression. Its checkpoints stay."),
  },
  output: { schedules: z.array(scheduleShape) },
  async run({ add, remove }, { workspace }) {
    if (add && remove)
      throw new EpochfsError('INVALID_ARGUMENT', 'it takes add or remove, not both', 'call twice');
    if (add) await workspace.addSchedule(add);
    if (remove) await workspace.removeSchedule(remove);
    return { schedules: scheduleRows(await workspace.schedules()) };
  },
});
