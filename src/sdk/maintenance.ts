/** The client's part of `fsck`, `restart` and `status`: all three must work when the server does not. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Folder } from '../home/registry.js';
import { restingStatus } from '../home/status.js';
import type { FsckResult, RestartResult } from '../api/results/maintenance.js';
import type { WorkspaceStatus } from '../api/results/types.js';
import { Space } from '../store/space.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError, tolerating } from '../system/errors.js';
import type { Client } from './client.js';
import type { OccupantOptions } from './options.js';

export interface FsckOptions {
  /** Also verify the checksums of all file data. */
  deep?: boolean;
  /** Mend what can be mended. Nothing readable is discarded. */
  repair?: boolean;
}

const POLL_MS = 10;
/** A running server answers `status` between any two requests. One that is starting has a journal to replay. */
const [ANSWER_MS, START_MS] = [5000, 30_000];

async function whileTrue(condition: () => boolean): Promise<void> {
  while (condition()) await sleep(POLL_MS);
}

async function answered(client: Client): Promise<WorkspaceStatus> {
  const server = client.folder.server();
  const timer = new AbortController();
  const late = async (): Promise<never> => {
    await sleep(ANSWER_MS, undefined, { signal: timer.signal });
    const same = server && client.folder.server()?.pid === server.pid;
    if (!same) await sleep(START_MS, undefined, { signal: timer.signal });
    const who = same ? `the server (pid ${server.pid})` : 'the server';
    throw new EpochfsError(
      'SERVER_UNAVAILABLE',
      `${who} does not answer`,
      '`epochfs restart --force` replaces it',
    );
  };
  return Promise.race([client.call('status', {}), late()]).finally(() => timer.abort());
}

function troubleOf(folder: Folder, { mounted, keeperPid }: WorkspaceStatus): string | undefined {
  if (mounted && keeperPid === null)
    return 'its keeper has died, so the mount would not outlive the server; run `epochfs restart`';
  if (mounted && new Space(folder.storePath).available === 0)
    return "the store's disk is full, so writes fail; free some space there";
  return folder.hasDamagedRecord()
    ? 'its workspace.json is damaged, and a copy is in use; run `epochfs fsck --repair`'
    : undefined;
}

export async function status(client: Client, path: string): Promise<WorkspaceStatus> {
  const { folder } = client;
  try {
    const answer = await answered(client);
    const problems = [troubleOf(folder, answer), answer.problem].filter(Boolean);
    return { ...answer, problem: problems.join('. Also, ') || null };
  } catch (error) {
    const { code, message, hint } = toEpochfsError(error);
    if (code === 'WORKSPACE_NOT_FOUND') throw error;
    return {
      ...restingStatus({ folder, record: folder.readOrGuess() }, path),
      serverPid: folder.server()?.pid ?? null,
      keeperPid: folder.keeper() ?? null,
      problem: hint ? `${message}; ${hint}` : message,
    };
  }
}

/** Resolves when the server has gone, and says whether the mounts stay as they are. */
async function retireServer(client: Client, { force, exempt = [] }: OccupantOptions): Promise<boolean> {
  const { folder } = client;
  const server = folder.server();
  if (!server) return true;
  const signal = (name: NodeJS.Signals): unknown =>
    tolerating(['ESRCH'], () => process.kill(server.pid, name));
  if (server.stopped) signal('SIGCONT');
  await whileTrue(() => folder.server()?.stopped === true);
  const stuck = await answered(client).then(
    () => false,
    (error: unknown) => {
      if (codeOf(error) === 'SERVER_UNAVAILABLE' && !force) throw error;
      return codeOf(error) === 'SERVER_UNAVAILABLE';
    },
  );
  const { seamless, serverPid } = stuck
    ? (signal('SIGKILL'), { seamless: true, serverPid: server.pid })
    : await client.call('restart', { force, exempt: [process.pid, ...exempt] });
  await whileTrue(() => folder.server()?.pid === serverPid);
  await client.close();
  return seamless;
}

export async function restart(client: Client, options: OccupantOptions): Promise<RestartResult> {
  const before = client.folder.problem();
  const handedOver = await retireServer(client, options);
  const { mounted, serverPid } = await client.call('status', {});
  const seamless = handedOver && client.folder.problem() === before;
  if (mounted) client.folder.setProblem(undefined);
  return { seamless, serverPid };
}

/** A server that has outlived its keeper is replaced by one that has a keeper. */
export async function ensureKeeper(client: Client, options: OccupantOptions): Promise<void> {
  if (client.folder.server() && client.folder.keeper() === undefined) await restart(client, options);
}

function doesNotOpen(error: unknown): FsckResult {
  if (codeOf(error) !== 'STORE_DAMAGED') throw error;
  return {
    ok: false,
    problems: [{ kind: 'index', message: messageOf(error), paths: ['.'], checkpoints: [], live: true }],
    omitted: 0,
    warnings: [],
    checked: { checkpoints: 0, inodeVersions: 0, bytes: 0 },
    repaired: [],
  };
}

async function restoreIndex(client: Client): Promise<void> {
  const { folder } = client;
  folder.askForRepair(true);
  await retireServer(client, {}).catch((error: unknown) => {
    folder.askForRepair(false);
    throw error;
  });
  await whileTrue(() => folder.wantsRepair() && folder.keeper() !== undefined && !folder.server());
}

export async function fsck(client: Client, { deep, repair }: FsckOptions): Promise<FsckResult> {
  const { folder } = client;
  const check = (options: FsckOptions): Promise<FsckResult> =>
    client.call('fsck', options).catch(doesNotOpen);
  const badRecord = folder.hasDamagedRecord();
  if (!repair) {
    const result = await check({ deep });
    const warnings = badRecord ? ['workspace.json is damaged; --repair restores it from its copy'] : [];
    return { ...result, warnings: [...warnings, ...result.warnings] };
  }
  if (badRecord) folder.write(folder.read());
  if ((await check({})).problems.some(({ kind }) => kind === 'index')) await restoreIndex(client);
  const result = await check({ deep, repair });
  return { ...result, repaired: [...(badRecord ? ['restored workspace.json'] : []), ...result.repaired] };
}
