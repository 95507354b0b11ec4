import type { Input, Options, Result, ServerOperation, StreamOperation } from '../api/operations/index.js';
import type * as Results from '../api/results/index.js';
import { canonical } from '../home/paths.js';
import type { Place } from '../home/registry.js';
import { EpochfsError } from '../system/errors.js';
import { readUpTo } from '../system/streams.js';
import { checkKeys, checkOptions } from './checks.js';
import { Client, withCallerExempt } from './client.js';
import { exportStream, exportTo } from './export.js';
import { fsck } from './fsck.js';
import type * as Handoffs from './handoff/index.js';
import * as mounting from './mounting.js';
import type * as Given from './options.js';
import { ensuredPlace, existingPlace, registryOf } from './places.js';
import { promised } from './promised.js';
import { absolute, clone } from './remotes.js';
import { restart } from './restart.js';
import type * as Settings from './settings.js';
import { status } from './status.js';
import { watch } from './watch.js';

const MOUNT_HOOKS = ['onProgress', 'allowSubdirectory'];
const TEST_HOOKS = ['onTest', 'signal'];
const MAX_BUFFER_BYTES = 256 << 20;

async function inOneBuffer(
  what: string,
  streamer: string,
  stream: AsyncIterable<Uint8Array>,
): Promise<Buffer> {
  const whole = await readUpTo(MAX_BUFFER_BYTES, stream);
  if (whole) return whole;
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `${what} is larger than the limit of 256 MiB for one answer`,
    `leave out --json, or use ${streamer} in a program`,
  );
}

/** These two modules are loaded at their first use, so that a checkpoint does not pay for them. */
function withHandoffs<T>(use: (handoffs: typeof Handoffs) => Promise<T>): Promise<T> {
  return promised(async () => use(await import('./handoff/index.js')));
}

function withSettings<T>(use: (settings: typeof Settings) => T | Promise<T>): Promise<T> {
  return promised(async () => use(await import('./settings.js')));
}

function targetFields(target: Given.RollbackTarget): Input<'previewRollback'> {
  const { steps, skipSafety } = typeof target === 'string' ? {} : checkKeys(target, ['steps', 'skipSafety']);
  return { ref: typeof target === 'string' ? target : undefined, steps, skipSafety };
}

/**
 * A directory whose history epochfs keeps, or a fork of one. It connects at its first call, starts a server if none
 * is running, and connects again after `close()` or a restart. Calls may overlap, and an idle connection does not
 * keep your program alive.
 */
export class Workspace {
  /** The workspace's id, which its forks share. */
  readonly id: string;
  /** The directory of this workspace or fork. */
  readonly path: string;
  /** @internal */
  readonly client: Client;

  private constructor(place: Place) {
    [this.id, this.path, this.client] = [place.record.id, place.path, new Client(place)];
  }

  /** The workspace with this id, or the one that holds this directory. It need not be mounted. */
  static open(directoryOrId = '.', options: Given.OpenOptions = {}): Promise<Workspace> {
    return promised(() => new Workspace(existingPlace(registryOf(options), directoryOrId)));
  }

  /** The workspace at exactly this directory, registered if it is new. `mount()` then mounts it. */
  static create(directory: string, options: Given.OpenOptions = {}): Promise<Workspace> {
    return promised(() => new Workspace(ensuredPlace(registryOf(options), directory)));
  }

  /** Mounts a directory in place, unless it is mounted already, and opens it. */
  static async mount(
    directory: string,
    options: Given.MountOptions & Given.OpenOptions = {},
  ): Promise<Workspace> {
    const { home, ...rest } = checkOptions('mount', options, { hooks: [...MOUNT_HOOKS, 'home'] });
    const workspace = await Workspace.create(directory, { home });
    await workspace.mount(rest).catch(async (error: unknown) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  /** Mounts a remote's project at a new directory, which `Workspace.open` then opens. Its data is fetched as it is read. */
  static clone(
    url: string,
    directory: string,
    options: Given.CloneOptions = {},
  ): Promise<Results.CloneResult> {
    return promised(() => {
      const { home, onProgress, ...rest } = checkOptions('clone', options, {
        operands: ['url', 'directory'],
        hooks: ['onProgress', 'home'],
      });
      return clone(registryOf({ home }), { ...rest, url, directory }, onProgress);
    });
  }

  /** Every workspace, without the forks. */
  static all(options: Given.OpenOptions = {}): Promise<Workspace[]> {
    return promised(() =>
      registryOf(options)
        .all()
        .map((found) => new Workspace({ ...found, path: found.record.path })),
    );
  }

  /** The settings that every workspace has unless it has its own. */
  static config(options: Given.OpenOptions = {}): Promise<Results.Config> {
    return withSettings(({ globalConfig }) => globalConfig(registryOf(options)));
  }

  /** Changes the global settings; null unsets one. Running servers read their files again, even if nothing changes. */
  static configure(
    changes: Partial<Results.Settings> = {},
    options: Given.OpenOptions = {},
  ): Promise<Results.Config> {
    return withSettings(({ globalConfig }) => globalConfig(registryOf(options), changes));
  }

  /** Closes the connection. Await other calls first. The mount or the fork stays. */
  close(): Promise<void> {
    return this.client.close();
  }

  /**
   * Mounts it in place, and keeps its history from now on. Your own process may always stand in the directory, and
   * on the main thread the SDK enters it again for you. A file that is open for writing is never exempt.
   */
  async mount(options: Given.MountOptions = {}): Promise<Results.MountResult> {
    return mounting.mount(this.client, checkOptions('mount', options, { hooks: MOUNT_HOOKS }));
  }

  /** Makes it a plain, current directory again. A fork is closed. */
  async unmount(options: Given.UnmountOptions = {}): Promise<Results.UnmountResult> {
    return mounting.unmount(this.client, checkOptions('unmount', options));
  }

  /** Resolves when the workspace is no longer mounted. */
  untilUnmounted(): Promise<void> {
    return mounting.untilUnmounted(this.client);
  }

  /** Says whether it is protected. If the store cannot be opened, this still resolves, and `problem` says why. */
  status(): Promise<Results.WorkspaceStatus> {
    return status(this.client);
  }

  /** Mounts a second, writable branch at a new directory, and opens it. No file is copied. */
  async fork(directory: string, options: Given.ForkOptions = {}): Promise<Workspace> {
    const path = await promised(() => canonical(directory));
    const { onWarning, ...input } = this.#input('fork', options, { path }, ['onWarning']);
    for (const warning of (await this.client.call('fork', withCallerExempt(input))).warnings)
      onWarning?.(warning);
    await mounting.detachServer(this.client);
    return Workspace.open(path, { home: this.client.place.folder.home });
  }

  /** Applies this fork's file changes to the directory that it was made from, or with `ref` a checkpoint's to this one. */
  merge(options: Given.MergeOptions = {}): Promise<Results.MergeResult> {
    return this.#call('merge', options);
  }

  /** Names the present state, and resolves when that is on the disk. It does not mount the workspace. */
  checkpoint(options: Given.CheckpointOptions = {}): Promise<Results.TakenCheckpoint> {
    return this.#call('checkpoint', options);
  }

  /** Lists the checkpoints, oldest first. */
  list(options: Options<'list'> = {}): Promise<Results.ListedCheckpoint[]> {
    return this.#call('list', options);
  }

  /** Deletes a checkpoint, whose children then follow its parent. A pinned one needs `force`. */
  delete(ref: string, options: Options<'delete', 'ref'> = {}): Promise<Results.CheckpointInfo> {
    return this.#call('delete', options, { ref });
  }

  /** Pins a checkpoint, so that no policy removes it and `delete` needs `force`. */
  pin(ref: string): Promise<Results.CheckpointInfo> {
    return this.client.call('pin', { ref, pinned: true });
  }

  /** Takes a pin away. */
  unpin(ref: string): Promise<Results.CheckpointInfo> {
    return this.client.call('pin', { ref, pinned: false });
  }

  /**
   * Deletes old checkpoints. With neither `keep` nor `olderThan`, the configured rule applies. With both, only what
   * both allow goes.
   */
  prune(options: Given.PruneOptions = {}): Promise<Results.PruneResult> {
    return this.#call('prune', options);
  }

  /** Takes the whole tree back. Unsaved work is first saved as a checkpoint. */
  async rollback(
    target: Given.RollbackTarget,
    options: Given.RollbackOptions = {},
  ): Promise<Results.RollbackResult> {
    return this.#call('rollback', options, targetFields(target));
  }

  async previewRollback(target: Given.RollbackTarget): Promise<Results.RollbackPreview> {
    return this.client.call('previewRollback', targetFields(target));
  }

  /** Restores files as a checkpoint has them, and leaves every `.git` that exists as it is. */
  revert(ref: string, options: Given.RevertOptions = {}): Promise<Results.ApplyResult> {
    return this.#call('revert', options, { ref });
  }

  undo(options: Given.UndoOptions = {}): Promise<Results.UndoResult> {
    return this.#call('undo', options);
  }

  redo(options: Given.RedoOptions = {}): Promise<Results.ApplyResult> {
    return this.#call('redo', options);
  }

  /**
   * Lists what changed from one REF to another, sorted by path. Either may be `live`, which is the default for `to`.
   * With a session, `from` may be undefined, and is where the session began.
   */
  diff(from: string | undefined, to?: string, options: Given.DiffOptions = {}): Promise<Results.Change[]> {
    return this.#call('diff', options, { from, to });
  }

  /** Like `diff`, with line counts. Unless `all` is set, `.git` and git-ignored directories are only counted. */
  diffStat(
    from: string | undefined,
    to?: string,
    options: Options<'diffStat', 'from' | 'to'> = {},
  ): Promise<Results.DiffStat> {
    return this.#call('diffStat', options, { from, to });
  }

  /** Like `diff`, as the bytes of a patch that `git apply` accepts. Each piece is whole lines. */
  async *patchStream(
    from: string | undefined,
    to?: string,
    options: Options<'patch', 'from' | 'to'> = {},
  ): AsyncIterable<Uint8Array> {
    yield* this.client.stream('patch', this.#input('patch', options, { from, to }));
  }

  /** Like `patchStream`, in one buffer of up to 256 MiB. */
  patch(
    from: string | undefined,
    to?: string,
    options: Options<'patch', 'from' | 'to'> = {},
  ): Promise<Buffer> {
    return inOneBuffer('the patch', 'patchStream', this.patchStream(from, to, options));
  }

  log(): Promise<Results.LogEntry[]> {
    return this.client.call('log', {});
  }

  fileLog(path: string, options: Options<'fileLog', 'path'> = {}): Promise<Results.FileVersion[]> {
    return this.#call('fileLog', options, { path });
  }

  deleted(options: Options<'deleted'> = {}): Promise<Results.DeletedPath[]> {
    return this.#call('deleted', options);
  }

  recover(path: string): Promise<Results.Recovered> {
    return this.client.call('recover', { path });
  }

  blame(path: string, options: Options<'blame', 'path'> = {}): Promise<Results.Blame> {
    return this.#call('blame', options, { path });
  }

  states(
    from: string,
    to?: string,
    options: Options<'states', 'from' | 'to'> = {},
  ): Promise<Results.StateInfo[]> {
    return this.#call('states', options, { from, to });
  }

  /** Runs the command in throwaway forks, to find the first checkpoint at which it fails. Exit code 125 skips one. */
  async bisect(
    good: string,
    command: string[],
    options: Given.BisectOptions = {},
  ): Promise<Results.BisectResult> {
    const input = this.#input('bisect', options, { good }, ['cwd', 'onRun', 'signal']);
    return (await import('./bisect.js')).bisect(this.client, command, input);
  }

  show(ref?: string, options: Options<'show', 'ref'> = {}): Promise<Results.CheckpointDescription> {
    return this.#call('show', options, { ref });
  }

  /** One version of a file, in blocks. A symbolic link gives its target. */
  readStream(
    ref: string,
    path: string,
    options: Options<'read', 'ref' | 'path'> = {},
  ): AsyncIterable<Uint8Array> {
    return this.client.stream('read', { ...options, ref, path });
  }

  /** Like `readStream`, in one buffer of up to 256 MiB. */
  readFile(ref: string, path: string, options: Options<'read', 'ref' | 'path'> = {}): Promise<Buffer> {
    return inOneBuffer(path, 'readStream', this.readStream(ref, path, options));
  }

  /**
   * Events, until `signal` is aborted or the directory is unmounted. `ready` comes first, and again
   * after the server has been replaced, when events may have been missed.
   */
  async *watch(options: { signal?: AbortSignal } = {}): AsyncGenerator<Results.WatchEvent> {
    yield* watch(this.client, checkKeys(options, ['signal']).signal);
  }

  /**
   * Runs a command in the workspace, between two checkpoints, as one turn of a session. It neither mounts nor
   * passes on signals, and a command that fails does not reject.
   */
  async run(command: string[], options: Given.RunOptions = {}): Promise<Results.RunResult> {
    checkOptions('run', options, { hooks: ['onSpawn', 'fork', 'onWarning'] });
    return (await import('./run.js')).run(this.client, command, options);
  }

  /**
   * From now on, what this process and all its descendants write belongs to the session. With `alone`, the
   * descendants that it already has stay as they are.
   */
  async bind(session: string, pid = process.pid, options: { alone?: boolean } = {}): Promise<void> {
    const { alone = false } = checkKeys(options, ['alone']);
    const { bindProcess } = await import('./binding.js');
    await this.client.call('openSession', { session });
    bindProcess(pid, session, alone);
  }

  /** Takes a checkpoint and opens the session's next turn, until `endTurn` or the death of `pid`, by default this process. */
  async beginTurn(
    session: string,
    options: Partial<Options<'beginTurn', 'session'>> = {},
  ): Promise<Results.CheckpointInfo> {
    const { pid = process.pid, ...input } = this.#input('beginTurn', options, { session });
    return this.client.call('beginTurn', { ...input, pid });
  }

  /** If the turn's process has died, the server has ended it as cut short. It then gets a second, later end. */
  endTurn(session: string, options: Given.EndTurnOptions = {}): Promise<Results.CheckpointInfo> {
    return this.#call('endTurn', options, { session });
  }

  markTurn(session: string, options: Given.TurnOptions = {}): Promise<Results.CheckpointInfo | null> {
    return this.#call('markTurn', options, { session });
  }

  openTurns(): Promise<Results.OpenTurn[]> {
    return this.client.call('openTurns', {});
  }

  restoredFiles(session: string): Promise<Results.Change[]> {
    return this.client.call('restoredFiles', { session });
  }

  /** Keeps every session, or one, from changing what these patterns match. With `remove`, takes those rules away. */
  protect(patterns: string | string[], options: Given.ProtectOptions = {}): Promise<Results.ChangedRules> {
    return this.#call('protect', options, { patterns: [patterns].flat() });
  }

  rules(): Promise<Results.Rules> {
    return this.client.call('rules', {});
  }

  /** Keeps no history of what these patterns match. With `remove`, takes those rules away. */
  exclude(
    patterns: string | string[],
    options: Options<'exclude', 'patterns'> = {},
  ): Promise<Results.ChangedExclusions> {
    return this.#call('exclude', options, { patterns: [patterns].flat() });
  }

  exclusions(): Promise<Results.Exclusions> {
    return this.client.call('exclusions', {});
  }

  /** Lists the sessions, oldest first. */
  sessions(): Promise<Results.SessionInfo[]> {
    return this.client.call('sessions', {});
  }

  /** A session's checkpoints from `ref` back to its start. The default is the latest that has a session. */
  chain(ref?: string, options: Options<'chain', 'ref'> = {}): Promise<Results.CheckpointInfo[]> {
    return this.#call('chain', options, { ref });
  }

  /** Takes a checkpoint with a handoff. The tests run in a throwaway fork of it, and one that fails does not reject. */
  save(options: Given.SaveOptions = {}): Promise<Results.SavedHandoff> {
    return withHandoffs(({ save }) =>
      save(this.client, checkOptions('save', options, { hooks: TEST_HOOKS })),
    );
  }

  /** A handoff as it is stored. This checks nothing; `verify` does. */
  handoff(ref?: string): Promise<Results.Handoff> {
    return withHandoffs(({ readHandoff }) => readHandoff(this.client, ref));
  }

  /** Whether a handoff is intact and still describes the workspace. It runs no test, and a bad verdict does not reject. */
  verify(ref?: string, options: Options<'verify', 'ref'> = {}): Promise<Results.Verification> {
    return withHandoffs(({ verify }) => verify(this.client, this.#input('verify', options, { ref })));
  }

  resume(ref?: string, options: Options<'resume', 'ref'> = {}): Promise<Results.ResumeResult> {
    return withHandoffs(({ resume }) => resume(this.client, this.#input('resume', options, { ref })));
  }

  /** Runs the recorded commands again, in a throwaway fork of the present state or of the saved one. */
  replay(ref?: string, options: Given.ReplayOptions = {}): Promise<Results.ReplayResult> {
    return withHandoffs(({ replay }) =>
      replay(this.client, this.#input('replay', options, { ref }, TEST_HOOKS)),
    );
  }

  /** Opens a checkpoint as a fork, or rolls back to it without asking. A handoff must be intact. */
  restore(ref: string, options: Given.RestoreOptions = {}): Promise<Results.RestoreResult> {
    return withHandoffs(({ restore }) => restore(this.client, this.#input('restore', options, { ref })));
  }

  /** How the claims, git's HEAD and the tests' results differ between two handoffs. */
  diffHandoffs(from: string, to: string): Promise<Results.HandoffDiff> {
    return withHandoffs(({ diffHandoffs }) => diffHandoffs(this.client, from, to));
  }

  /** Sends checkpoints to a remote, which is begun and remembered if it is new. The default is the last one used. */
  async push(remote?: string, options: Given.PushOptions = {}): Promise<Results.PushResult> {
    const { onProgress, ...input } = this.#input('push', options, { remote: absolute(remote) }, [
      'onProgress',
    ]);
    return this.client.call('push', input, onProgress);
  }

  /** Fetches a remote's new checkpoints, with their data unless this is a lazy clone. No live file changes. */
  async pull(remote?: string, options: Given.PullOptions = {}): Promise<Results.PullResult> {
    const { onProgress, ...input } = this.#input('pull', options, { remote: absolute(remote) }, [
      'onProgress',
    ]);
    return this.client.call('pull', input, onProgress);
  }

  remotes(): Promise<Results.RemoteInfo[]> {
    return this.client.call('remotes', {});
  }

  /** For an address that is known, it changes the name or when it is pushed to. */
  addRemote(
    name: string,
    url: string,
    options: Options<'addRemote', 'name' | 'url'> = {},
  ): Promise<Results.RemoteInfo> {
    return this.#call('addRemote', options, { name, url: absolute(url, true) });
  }

  removeRemote(remote: string, options: Options<'removeRemote', 'remote'> = {}): Promise<Results.RemoteInfo> {
    return this.#call('removeRemote', options, { remote: absolute(remote) });
  }

  listRemote(
    remote?: string,
    options: Options<'listRemote', 'remote'> = {},
  ): Promise<Results.RemoteCheckpointInfo[]> {
    return this.#call('listRemote', options, { remote: absolute(remote) });
  }

  /** Damage does not reject: the result lists it. */
  checkRemote(remote?: string, options: Options<'checkRemote', 'remote'> = {}): Promise<Results.RemoteCheck> {
    return this.#call('checkRemote', options, { remote: absolute(remote) });
  }

  /** It does not ask. With no option it forgets no checkpoint, and only frees space. */
  pruneRemote(
    remote?: string,
    options: Options<'pruneRemote', 'remote'> = {},
  ): Promise<Results.RemotePruned> {
    return this.#call('pruneRemote', options, { remote: absolute(remote) });
  }

  /** The settings of this workspace and its forks. */
  config(): Promise<Results.Config> {
    return withSettings(({ workspaceConfig }) => workspaceConfig(this.client.place.folder));
  }

  /** Like `Workspace.configure`, for this workspace and its forks. */
  configure(changes: Partial<Results.Settings> = {}): Promise<Results.Config> {
    return withSettings(({ workspaceConfig }) => workspaceConfig(this.client.place.folder, changes));
  }

  /** The times at which a checkpoint is taken, if anything has changed. */
  schedules(): Promise<Results.Schedule[]> {
    return withSettings(({ schedules }) => schedules(this.client.place.folder));
  }

  /** Adds a schedule from a five-field cron expression, in local time. Adding it again changes nothing. */
  addSchedule(cron: string): Promise<Results.Schedule> {
    return withSettings(({ addSchedule }) => addSchedule(this.client.place.folder, cron));
  }

  /** Removes a schedule. Its checkpoints stay. */
  removeSchedule(idOrCron: string): Promise<Results.Schedule> {
    return withSettings(({ removeSchedule }) => removeSchedule(this.client.place.folder, idOrCron));
  }

  /** Packs and collects to the end. With `exhaustive`, the moments go, and no dead byte stays in any file of the store. */
  gc(options: Options<'gc'> = {}): Promise<Results.GcResult> {
    return this.#call('gc', options);
  }

  du(options: Options<'du'> = {}): Promise<Results.DiskUsage> {
    return this.#call('du', options);
  }

  /** Removes paths from every checkpoint and every live tree. It does not ask, and cannot be undone. */
  purge(paths: string | string[], options: Options<'purge', 'paths'> = {}): Promise<Results.PurgeResult> {
    return this.#call('purge', options, { paths: [paths].flat() });
  }

  /** Checks the store. Damage does not reject: the result lists it, even if the store does not open. */
  async fsck(options: Given.FsckOptions = {}): Promise<Results.FsckResult> {
    return fsck(this.client, checkOptions('fsck', options));
  }

  /**
   * Copies a REF, or `live`, to a new or empty directory, or to an archive if the name ends in `.tar`, `.tar.gz` or
   * `.tgz`. Damaged files are left out, and the result lists them.
   */
  export(
    ref: string,
    destination: string,
    options: Options<'export', 'ref' | 'destination'> = {},
  ): Promise<Results.ExportResult> {
    return promised(() => exportTo(this.client, this.#input('export', options, { ref, destination })));
  }

  /** Like `export`, as the blocks of a tar archive. If a damaged file was left out, it rejects after the last block, unless you give `onEnd`. */
  async *exportStream(ref: string, options: Given.ExportStreamOptions = {}): AsyncIterable<Uint8Array> {
    yield* exportStream(this.client, ref, checkKeys(options, ['onEnd']).onEnd);
  }

  /** Replaces the server. Where the kernel can hand a mount over, programs see only a pause. */
  async restart(options: Given.RestartOptions = {}): Promise<Results.RestartResult> {
    checkOptions('restart', options);
    return mounting.reentering(this.path, () => restart(this.client, options));
  }

  /** An operation's input, from a method's options and the fields that it takes by position. */
  #input<Rest extends object, Operands extends object>(
    name: Parameters<typeof checkOptions>[0],
    options: Rest,
    operands: Operands,
    hooks?: string[],
  ): Rest & Operands {
    return { ...checkOptions(name, options, { operands: Object.keys(operands), hooks }), ...operands };
  }

  async #call<Name extends Exclude<ServerOperation, StreamOperation>>(
    name: Name,
    options: Partial<Input<Name>>,
    operands: Partial<Input<Name>> = {},
  ): Promise<Result<Name>> {
    return this.client.call(name, this.#input(name, options, operands) as Input<Name>);
  }
}
