/** What the server does for push, pull, clone and `remote`. */
import fs from 'node:fs';
import { z } from 'zod';
import type { Params } from '../../api/operations/index.js';
import type { CloneResult, RemoteInfo, RemotePruned } from '../../api/results/index.js';
import { parsed } from '../../api/schemas.js';
import { keepState } from '../../history/checkpoint.js';
import { sharedIn } from '../../history/merge-base.js';
import { resolveRef } from '../../history/refs.js';
import { checkedCron } from '../../home/cron.js';
import type { Catalog, RemoteCheckpoint, RemoteThread } from '../../remote/index.js';
import type { Checkpoint } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { parseDuration } from '../../system/durations.js';
import { isSessionTag, NO_TAG } from '../../system/tags.js';
import { Cancelled, within } from '../../system/tasks.js';
import { AFTER_TURNS } from '../background/remotes.js';
import { withSuccessor } from '../handover.js';
import { addressOf } from '../remotes/address.js';
import { describeRemote, qualified } from '../remotes/pull.js';
import type { Access } from '../remotes/remote.js';
import { ASKING_MS, type Transfer } from '../remotes/remotes.js';
import type { ServedWorkspace } from '../workspace.js';
import { type Call, type Handlers, pathsIn, queued, wholeStateOf } from './call.js';
import { requirePerson } from './permissions.js';

type Given = Pick<Params<'pull'>, 'remote' | 'password' | 'environment'>;

const variables = z.record(z.string(), z.string()).optional();

/** A session's variables do not count: they could send the history elsewhere, or name a program for the server to run. */
function accessOf({ tag }: Call, { password, environment }: Given): Access {
  return {
    password,
    environment: isSessionTag(tag) ? undefined : parsed(variables, environment, 'see `epochfs --help`'),
  };
}

/** Runs in the remotes' queue. Only a person can name a new one. */
function transferring<T>(call: Call, given: Given, task: (transfer: Transfer) => Promise<T>): Promise<T> {
  const {
    workspace: { remotes },
    reader,
    emit,
  } = call;
  if (reader.floor !== undefined)
    throw new EpochfsError(
      'PROTECTED',
      'this fork hides paths, so it cannot use remotes',
      'run the command in the directory that the fork came from',
    );
  return remotes.queue.run(() => {
    const remote = remotes.find(given.remote, true);
    if (!remotes.all.includes(remote)) requirePerson(call, 'add a remote');
    return task({
      remote,
      reader,
      access: accessOf(call, given),
      onProgress: (progress) => void emit(progress),
    });
  }, call.requester);
}

/** For what only reads or prunes a remote, and so need not hold the queue. */
async function onRemote<T>(
  call: Call,
  given: Given,
  task: (thread: RemoteThread, name: string) => Promise<T>,
): Promise<T> {
  const connected = await transferring(
    call,
    given,
    async ({ remote, access }) => (await call.workspace.remotes.connect(remote, access), remote),
  );
  return connected.use((thread) => task(thread, connected.record.name));
}

function oldestFirst({ listed }: Catalog): RemoteCheckpoint[] {
  return [...listed.values()].sort((a, b) => a.createdAt - b.createdAt);
}

function toShow(call: Call, catalog: Catalog, from: string | undefined, warnings: string[]): Checkpoint {
  const { store, branch } = call.mount.live;
  const [local, all] = [sharedIn(store), oldestFirst(catalog)];
  const byMachine = all.find(({ name, machine }) => qualified(name, machine) === from);
  if (from !== undefined && from !== 'latest' && !byMachine) return resolveRef(store, branch, from);
  const found = local.get(byMachine?.id ?? catalog.head ?? all.at(-1)?.id ?? '');
  if (found) return found;
  if (warnings[0])
    throw new EpochfsError('REMOTE_DAMAGED', warnings[0], 'name another checkpoint with --from');
  throw new EpochfsError('CHECKPOINT_NOT_FOUND', 'the remote has no checkpoint yet', 'push one first');
}

/** One that fails leaves no workspace. One that is stopped keeps what it has, to go on from. */
async function becomeClone(
  call: Call,
  { url, from, lazy = false, allowOther, exempt, ...given }: Params<'becomeClone'>,
): Promise<CloneResult> {
  const { workspace } = call;
  const { record, remotes } = workspace;
  if (record.phase !== 'importing' || fs.readdirSync(record.path).length > 0)
    throw new EpochfsError(
      'INVALID_PATH',
      `cannot clone into ${record.path}: it is a workspace already, or not empty`,
      'name a new directory',
    );
  try {
    remotes.record.lazy = lazy;
    const [result, catalog] = await transferring(
      { ...call, tag: NO_TAG },
      { ...given, remote: url },
      (transfer) => remotes.pull(transfer, false, [process.geteuid!(), process.getegid!()]),
    );
    const { epoch, name } = toShow(call, catalog, from, result.warnings);
    call.requester.commit();
    const { warnings } = await withSuccessor(() => workspace.mount({ allowOther, exempt }, undefined, epoch));
    // An earlier try may have brought some of them.
    const local = sharedIn(workspace.store);
    const checkpoints = oldestFirst(catalog).flatMap((one) =>
      local.has(one.id) ? describeRemote(one, local) : [],
    );
    return {
      ...result,
      checkpoints,
      path: record.path,
      checkpoint: name,
      warnings: [...result.warnings, ...warnings],
    };
  } catch (error) {
    if (error instanceof Cancelled || record.phase !== 'importing' || workspace.forgotten) throw error;
    await remotes.releaseAll();
    await workspace.forget();
    throw error;
  }
}

function autoOf(text: string): string | null {
  const word = text.trim().toLowerCase();
  return /^turns?$/.test(word) ? AFTER_TURNS : ['off', 'never'].includes(word) ? null : checkedCron(text);
}

/** Giving a known one again changes its name or when it is pushed to. */
function addRemote(call: Call, { name, url, auto, ...given }: Params<'addRemote'>): Promise<RemoteInfo> {
  const { remotes } = call.workspace;
  requirePerson(call, 'add a remote');
  if (!/^\w[\w.-]{0,63}$/.test(name) || addressOf(url) === undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a remote needs a name of letters, digits and dashes, and then an address',
      'for example: epochfs remote add backup s3://BUCKET/PREFIX',
    );
  const when = auto === undefined ? undefined : autoOf(auto);
  return transferring(call, { ...given, remote: url }, async ({ remote, access }) => {
    if (remotes.all.some((other) => other !== remote && other.record.name === name))
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        `another remote is called ${name}`,
        'choose another name, or remove that one',
      );
    await remotes.connect(remote, access, true);
    Object.assign(remote.record, { name }, when !== undefined && { auto: when });
    remotes.save();
    return remotes.describe(remote);
  });
}

function removeRemote(call: Call, params: Params<'removeRemote'>): Promise<RemoteInfo> {
  const { remotes, store } = call.workspace;
  requirePerson(call, 'remove a remote');
  return remotes.queue.run(async () => {
    const remote = remotes.find(params.remote);
    if (remote.record.isClaimed && store.absent.bytes > 0 && !params.force)
      throw new EpochfsError(
        'BUSY',
        `some data may be only on ${remote.record.name}`,
        'run `epochfs pull --data` first, or add --force',
      );
    if (remote.record.isClaimed) await within(ASKING_MS, remotes.release(remote)).catch(() => {});
    remotes.remove(remote);
    return remotes.describe(remote);
  }, call.requester);
}

function named(all: RemoteCheckpoint[], text: string): RemoteCheckpoint {
  const found = all.filter(({ name, machine }) => text === name || text === qualified(name, machine));
  if (found.length === 1) return found[0]!;
  if (found.length === 0)
    throw new EpochfsError(
      'CHECKPOINT_NOT_FOUND',
      `the remote has no checkpoint '${text}'`,
      '`epochfs remote show` lists them',
    );
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `the remote has ${found.length} checkpoints called '${text}'`,
    `give ${found.map(({ name, machine }) => qualified(name, machine)).join(' or ')}`,
  );
}

/** The rule spares named and pinned ones, handoffs, and each machine's newest. */
function toForget(
  catalog: Catalog,
  { keep, olderThan, delete: names = [] }: Params<'pruneRemote'>,
): RemoteCheckpoint[] {
  const [all, newer] = [oldestFirst(catalog), new Map<string, number>()];
  const before = olderThan === undefined ? Infinity : Date.now() - parseDuration(olderThan)! * 1000;
  const expired = all.toReversed().filter(({ id, kind, pinned, handoff, machine, createdAt }) => {
    if ((keep ?? olderThan) === undefined || kind === 'named' || pinned || handoff) return false;
    const rank = newer.set(machine, (newer.get(machine) ?? 0) + 1).get(machine)!;
    return rank > (keep ?? 1) && createdAt < before && id !== catalog.head;
  });
  const gone = new Set([...expired, ...names.map((name) => named(all, name))]);
  return all.filter((one) => gone.has(one));
}

function pruneRemote(call: Call, params: Params<'pruneRemote'>): Promise<RemotePruned> {
  requirePerson(call, 'prune a remote');
  const [paths, { dryRun = false, release }] = [pathsIn(call, params.paths) ?? [], params];
  if (paths.includes(''))
    throw new EpochfsError('INVALID_PATH', 'that is the workspace itself', 'name a path in it');
  const graceMs = 1000 * parseDuration(params.grace ?? (paths.length > 0 ? '0s' : '1d'))!;
  return onRemote(call, params, async (thread, remote) => {
    const [catalog, local] = [await thread.call('catalog'), sharedIn(call.workspace.store)];
    const [forgotten, holders] = [
      toForget(catalog, params),
      paths.length > 0 ? await thread.call('holders', paths) : [],
    ];
    const stripped = oldestFirst(catalog).filter(
      (one) => holders.includes(one.id) && !forgotten.includes(one),
    );
    const pruning = {
      forget: forgotten.map(({ id }) => id),
      paths,
      graceMs,
      releaseMs: release ? 1000 * parseDuration(release)! : Infinity,
    };
    if (!dryRun) call.requester.commit();
    return {
      remote,
      preview: dryRun,
      forgotten: forgotten.map((one) => describeRemote(one, local)),
      stripped: stripped.map((one) => describeRemote(one, local)),
      ...(dryRun ? { freedBytes: 0, waitingBytes: 0, claims: [] } : await thread.call('prune', pruning)),
    };
  });
}

/** After a purge. One that cannot be asked counts. The copies of their metadata go, since those hold names and small files. */
export async function remotesHolding({ remotes }: ServedWorkspace, paths: ByteString[]): Promise<string[]> {
  const names: string[] = [];
  for (const remote of tolerating(['INVALID_CONFIG'], () => remotes.all) ?? []) {
    const holders = await within(
      ASKING_MS,
      remote.use((thread) => thread.call('holders', paths)),
    ).catch(() => undefined);
    if (holders?.length !== 0) names.push(remote.record.name);
    remotes.clearCache(remote);
  }
  return names;
}

export const remotes = {
  push: (call, params) =>
    transferring(call, params, async (transfer) => {
      const [{ remotes }, { store, branch }] = [call.workspace, call.mount.live];
      const chosen = params.refs?.length
        ? [...new Set(params.refs.map((ref) => keepState(store, wholeStateOf(call, ref))))]
        : undefined;
      if (store.checkpoints.on(branch).length === 0)
        throw new EpochfsError(
          'NOTHING_TO_DO',
          'there is no checkpoint to push',
          'take one with `epochfs checkpoint`',
        );
      const result = await remotes.push(transfer, branch, chosen, params.afresh);
      remotes.makeDefault(transfer.remote);
      return result;
    }),

  async pull(call, params) {
    const { remotes, driverName } = call.workspace;
    const [result] = await transferring(call, params, async (transfer) => {
      if (params.data) remotes.endLaziness();
      const pulled = await remotes.pull(transfer, !remotes.record.lazy || driverName === 'fuse-native');
      remotes.makeDefault(transfer.remote);
      return pulled;
    });
    await call.workspace.finishClone().catch(() => {});
    return result;
  },

  becomeClone: queued(becomeClone),
  remotes: ({ workspace: { remotes } }) => remotes.all.map((remote) => remotes.describe(remote)),
  addRemote,
  removeRemote,

  listRemote: (call, params) =>
    onRemote(call, params, async (thread) => {
      const [catalog, local] = [await thread.call('catalog'), sharedIn(call.workspace.store)];
      return oldestFirst(catalog).map((one) => describeRemote(one, local));
    }),

  checkRemote: (call, params) =>
    onRemote(call, params, async (thread, remote) => ({
      remote,
      ...(await thread.call('check', params.deep ?? false)),
    })),
  pruneRemote,
} satisfies Partial<Handlers>;
