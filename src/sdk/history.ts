import { buffer } from 'node:stream/consumers';
import type * as History from '../api/results/history.js';
import type { TakenCheckpoint } from '../api/results/retention.js';
import type * as Types from '../api/results/types.js';
import { codeOf, EpochfsError, messageOf } from '../system/errors.js';
import { checkOptions } from './checks.js';
import type { Client } from './client.js';
import type * as Options from './options.js';

const GOING_BACK = ['session', 'preview', 'force', 'expect'] as const;

/** The server keeps metadata as JSON text, so that any JSON comes through the socket unchanged. */
export function withMetadata<T extends Types.CheckpointInfo>(info: T): T {
  return { ...info, metadata: JSON.parse((info.metadata as string | null) ?? 'null') as unknown };
}

function toJson(metadata: unknown): string | undefined {
  try {
    return JSON.stringify(metadata);
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `metadata: ${messageOf(error)}`,
      'give a value that JSON can hold',
    );
  }
}

/** The methods of a `Workspace` that make, read and restore its history. */
export abstract class WorkspaceHistory {
  protected constructor(protected readonly client: Client) {}

  async checkpoint(options: Options.CheckpointOptions = {}): Promise<TakenCheckpoint> {
    const params = { ...options, metadata: toJson(options?.metadata) };
    return withMetadata(await this.client.call('checkpoint', params));
  }

  /** Takes the whole tree back. Unsaved work is first saved as a checkpoint. */
  async rollback(
    target: Options.RollbackTarget,
    options: Options.RollbackOptions = {},
  ): Promise<Types.RollbackResult> {
    return this.client.call('rollback', { target, ...checkOptions(options, ['touch']) });
  }

  previewRollback(target: Options.RollbackTarget): Promise<Types.RollbackPreview> {
    return this.client.call('previewRollback', { target });
  }

  /** Restores files as a checkpoint has them, and leaves every `.git` that exists as it is. */
  async revert(ref: string, options: Options.RevertOptions = {}): Promise<History.ApplyResult> {
    return this.client.call('revert', { ref, ...checkOptions(options, ['paths', ...GOING_BACK]) });
  }

  /** Reverts to the last checkpoint that differs from now. */
  async undo(options: Options.UndoOptions = {}): Promise<History.ApplyResult> {
    return this.client.call('undo', checkOptions(options, ['steps', ...GOING_BACK]));
  }

  /** Reverses the latest undo, revert or rollback. */
  async redo(options: Options.UndoOptions = {}): Promise<History.ApplyResult> {
    return this.client.call('redo', checkOptions(options, ['steps', ...GOING_BACK]));
  }

  /** A pinned checkpoint needs `force`. */
  async delete(ref: string, options: { force?: boolean } = {}): Promise<Types.CheckpointInfo> {
    return withMetadata(await this.client.call('delete', { ref, ...checkOptions(options, ['force']) }));
  }

  /** Oldest first. */
  async list({ session }: { session?: string } = {}): Promise<Types.ListedCheckpoint[]> {
    const all = await this.client.call('list', {});
    return all
      .filter((checkpoint) => checkpoint.session === (session ?? checkpoint.session))
      .map(withMetadata);
  }

  /** Every checkpoint of the workspace and its forks, oldest first, as a tree. */
  async log(): Promise<History.LogEntry[]> {
    return (await this.client.call('log', {})).map(withMetadata);
  }

  /** Each checkpoint at which a path differs from the one before, oldest first. */
  async fileLog(path: string): Promise<History.FileVersion[]> {
    const versions = await this.client.call('fileLog', { path });
    return versions.map((version) => ({
      ...version,
      checkpoint: version.checkpoint && withMetadata(version.checkpoint),
    }));
  }

  async show(ref: string, { all }: { all?: boolean } = {}): Promise<History.CheckpointDescription> {
    return withMetadata(await this.client.call('show', { ref, all }));
  }

  /** What changed from one REF to another. `to` defaults to the live tree, which either may name as `live`. */
  diff(
    from: string | undefined,
    to?: string,
    { session, paths }: Options.DiffOptions = {},
  ): Promise<Types.Change[]> {
    return this.client.call('diff', { from, to, session, paths });
  }

  /** The same with line counts. Unless `all` is set, `.git` and git-ignored directories are only counted. */
  diffStat(
    from: string | undefined,
    to?: string,
    { session, paths, all }: Options.DiffOptions & { all?: boolean } = {},
  ): Promise<History.DiffStat> {
    return this.client.call('diffStat', { from, to, session, paths, all });
  }

  /** The same as a patch that `git apply` accepts. It is bytes, not text. */
  patch(
    from: string | undefined,
    to?: string,
    { session, paths }: Options.DiffOptions = {},
  ): Promise<Buffer> {
    return buffer(this.client.stream<Uint8Array, 'patch'>('patch', { from, to, session, paths }));
  }

  /** One version of a file, in blocks. A symbolic link gives its target. */
  readStream(ref: string, path: string): AsyncIterable<Uint8Array> {
    return this.client.stream<Uint8Array, 'read'>('read', { ref, path });
  }

  readFile(ref: string, path: string): Promise<Buffer> {
    return buffer(this.readStream(ref, path));
  }

  /**
   * Events, until `signal` is aborted or the directory is unmounted. `ready` comes first, and again
   * after the server has been replaced, when events may have been missed.
   */
  async *watch({ signal }: { signal?: AbortSignal } = {}): AsyncGenerator<History.WatchEvent> {
    for (let started = false; ;) {
      try {
        for await (const event of this.client.stream<History.WatchEvent, 'watch'>('watch', {}, signal)) {
          started = true;
          yield event;
        }
        return;
      } catch (error) {
        if (started && codeOf(error) === 'NOT_MOUNTED') return;
        if (!started || codeOf(error) !== 'SERVER_UNAVAILABLE') throw error;
      }
    }
  }

  /** From now on, what this process and all its descendants write belongs to the session. */
  async bind(session: string, pid = process.pid, { alone = false }: { alone?: boolean } = {}): Promise<void> {
    const { bindProcess } = await import('./binding.js');
    await this.client.call('openSession', { session });
    bindProcess(pid, session, alone);
  }

  /** Takes a checkpoint and opens the session's next turn, which lasts until `endTurn` or the death of `pid`. */
  async beginTurn(
    session: string,
    { message, metadata, pid = process.pid }: Options.TurnOptions & { pid?: number } = {},
  ): Promise<Types.CheckpointInfo> {
    return withMetadata(
      await this.client.call('beginTurn', { session, pid, message, metadata: toJson(metadata) }),
    );
  }

  /** Closes the session's open turn with a checkpoint. */
  async endTurn(
    session: string,
    { message, metadata }: Options.TurnOptions = {},
  ): Promise<Types.CheckpointInfo> {
    return withMetadata(await this.client.call('endTurn', { session, message, metadata: toJson(metadata) }));
  }

  /** Takes a checkpoint that belongs to the session's latest turn, unless nothing has changed since the last one. */
  async markTurn(
    session: string,
    { message, metadata }: Options.TurnOptions = {},
  ): Promise<Types.CheckpointInfo | null> {
    const info = await this.client.call('markTurn', { session, message, metadata: toJson(metadata) });
    return info && withMetadata(info);
  }

  /** The turns that are under way in this directory. */
  async openTurns(): Promise<History.OpenTurn[]> {
    const turns = await this.client.call('openTurns', {});
    return turns.map((turn) => ({ ...turn, start: turn.start && withMetadata(turn.start) }));
  }

  /** If files have gone back since the session's latest turn, all that differs from what that turn left, outside `.git`. */
  restoredFiles(session: string): Promise<Types.Change[]> {
    return this.client.call('restoredFiles', { session });
  }

  /** Oldest first. */
  sessions(): Promise<History.SessionInfo[]> {
    return this.client.call('sessions', {});
  }

  /** A session's checkpoints from `ref` back to its start. The default is the latest that has a session. */
  async chain(ref?: string, { session }: { session?: string } = {}): Promise<Types.CheckpointInfo[]> {
    return (await this.client.call('chain', { ref, session })).map(withMetadata);
  }
}
