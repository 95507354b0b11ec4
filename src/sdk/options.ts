/** The options of the SDK's methods, and their check. Most come from the operations' declarations. */
import type { ChildProcess } from 'node:child_process';
import type { Field } from '../api/fields.js';
import { fieldsOf } from '../api/operation.js';
import { type OperationName, operations, type Options } from '../api/operations/index.js';
import type { Progress } from '../api/results/index.js';
import { EpochfsError } from '../system/errors.js';

export interface OpenOptions {
  /** The state directory. The default is `$EPOCHFS_HOME`, then `$XDG_DATA_HOME/epochfs`. */
  home?: string;
}

export interface TestHooks {
  /** Called with each command before it runs. */
  onTest?: (command: string) => void;
  /** Ends the running command, and rejects with `INTERRUPTED`. */
  signal?: AbortSignal;
}

/** A REF, or a number of checkpoints back on the present line: 1 is the latest. */
export type RollbackTarget = string | { steps: number; skipSafety?: boolean };

export type MountOptions = Options<'mount'> & { onProgress?: (progress: Progress) => void };
export type UnmountOptions = Options<'unmount'>;
export type RestartOptions = Options<'restart'>;
export type ForkOptions = Options<'fork', 'path'>;
export type MergeOptions = Options<'merge'>;
export type CheckpointOptions = Options<'checkpoint'>;
export type PruneOptions = Options<'prune'>;
export type RollbackOptions = Options<'rollback', 'ref' | 'steps' | 'skipSafety'>;
export type RevertOptions = Options<'revert', 'ref'>;
export type UndoOptions = Options<'undo'>;
export type RedoOptions = Options<'redo'>;
export type DiffOptions = Options<'diff', 'from' | 'to'>;
export type TurnOptions = Options<'endTurn', 'session'>;
export type FsckOptions = Options<'fsck'>;
export type SaveOptions = Options<'save'> & TestHooks;
export type ReplayOptions = Options<'replay', 'ref'> & TestHooks;
export type RestoreOptions = Options<'restore', 'ref'>;
export type RunOptions = Options<'run'> & {
  /** Called with the command's process, for passing on signals. */
  onSpawn?: (child: ChildProcess) => void;
};

function refuse(message: string, known: string[]): never {
  const hint = known.length > 0 ? `the options are ${known.join(', ')}` : 'it takes no options';
  throw new EpochfsError('INVALID_ARGUMENT', message, hint);
}

/** A misspelt option is refused, not dropped: without its `preview` or its `paths`, a call would do more than was meant. */
export function checkKeys<T extends object>(options: T, known: string[]): T {
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    refuse('the options must be an object', known);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  return unknown === undefined ? options : refuse(`unknown option '${unknown}'`, known);
}

/**
 * Checks options against an operation's declaration. `operands` are the fields that the method takes by position,
 * and `hooks` the options that stay in this process. The server checks the values; a flag is checked here too,
 * because the client may act on it first.
 */
export function checkOptions<T extends object>(
  name: OperationName,
  options: T,
  { operands = [], hooks = [] }: { operands?: string[]; hooks?: string[] } = {},
): T {
  const fields = fieldsOf(operations[name], 'sdk').filter(([key]) => !operands.includes(key));
  const known = [...fields.map(([key]) => key), ...hooks];
  const given = checkKeys(options, known) as Record<string, unknown>;
  const isBadFlag = ([key, { kind }]: [string, Field]): boolean =>
    kind === 'flag' && given[key] !== undefined && typeof given[key] !== 'boolean';
  const [bad] = fields.find(isBadFlag) ?? [];
  return bad === undefined ? options : refuse(`${bad} must be true or false`, known);
}

/** The caller may always stand in a directory that it mounts or unmounts. */
export function withCallerExempt<T extends { exempt?: number[] }>(options: T): T {
  return { ...options, exempt: [process.pid].concat(options.exempt ?? []) };
}
