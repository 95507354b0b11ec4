/** The client's part of `fsck`, `restart` and `status`: all three must work when the server does not. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { FsckResult, RestartResult, WorkspaceStatus } from '../api/results/index.js';
import type { Folder } from '../home/registry.js';
import { unservedStatus } from '../home/status.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError, tolerating } from '../system/errors.js';
import { type Client, withCallerExempt } from './client.js';
import type { FsckOptions, RestartOptions } from './options.js';
import { replaceIfEarlier } from './upgrade.js';

const POLL_MS = 10;
/** A running server answers `status` between any two requests. One that is starting has a journal to replay. */
const [ANSWER_MS, START_MS] = [5000, 30_000];

async function whileTrue(condition: () => boolean): Promise<void> {
  while (condition()) await sleep(POLL_MS);
}

async function answered(client: Client): Promise<WorkspaceStatus> {
  const server = client.place.folder.server();
  const timer = new AbortController();
  const late = async (): Promise<never> => {
    await sleep(ANSWER_MS, undefined, { signal: timer.signal });
    const same = server && client.place.folder.server()?.pid === server.pid;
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
  return folder.hasDamagedRecord()
    ? 'its workspace.json is damaged, and a copy is in use; run `epochfs fsck --repair`'
    : undefined;
}

export async function status(client: Client): Promise<WorkspaceStatus> {
  const { folder, path } = client.place;
  try {
    const answer = await answered(client);
    const problems = [troubleOf(folder, answer), answer.problem].filter(Boolean);
    return { ...answer, problem: problems.join('. Also, ') || null };
  } catch (error) {
    const { code, message, hint } = toEpochfsError(error);
    if (code === 'WORKSPACE_NOT_FOUND') throw error;
    return {
      ...unservedStatus({ folder, record: folder.readOrGuess() }, path),
      serverPid: folder.server()?.pid ?? null,
      keeperPid: folder.keeper() ?? null,
      problem: hint ? `${message}; ${hint}` : message,
    };
  }
}

/** Resolves when the server has gone, and says whether the mounts stay as they are. */
async function retireServer(client: Client, { force, exempt }: RestartOptions): Promise<boolean> {
  const { folder } = client.place;
  const server = folder.server();
  if (!server) return true;
  const signal = (name: NodeJS.Signals): unknown =>
    tolerating(['ESRCH'], () => process.kill(server.pid, name));
  if (server.stopped) signal('SIGCONT');
  await whileTrue(() => folder.server()?.stopped === true);
  const stuck = await answered(client).then(
    () => false,
    async (error: unknown) => {
      if (codeOf(error) === 'BUSY' && force) await replaceIfEarlier(folder, force);
      if (codeOf(error) === 'SERVER_UNAVAILABLE' && !force) throw error;
      return codeOf(error) === 'SERVER_UNAVAILABLE';
    },
  );
  const { seamless, serverPid } = stuck
    ? (signal('SIGKILL'), { seamless: true, serverPid: server.pid })
    : await client.call('restart', withCallerExempt({ force, exempt }));
  await whileTrue(() => folder.server()?.pid === serverPid);
  await client.close();
  return seamless;
}

export async function restart(client: Client, options: RestartOptions): Promise<RestartResult> {
  const before = client.place.folder.problem();
  const handedOver = await retireServer(client, options);
  const { mounted, serverPid } = await client.call('status', {});
  const seamless = handedOver && client.place.folder.problem() === before;
  if (mounted) client.place.folder.setProblem(undefined);
  return { seamless, serverPid };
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
  const { folder } = client.place;
  folder.askForRepair(true);
  await retireServer(client, {}).catch((error: unknown) => {
    folder.askForRepair(false);
    throw error;
  });
  await whileTrue(() => folder.wantsRepair() && folder.keeper() !== undefined && !folder.server());
}

export async function fsck(client: Client, { deep, repair }: FsckOptions): Promise<FsckResult> {
  const { folder } = client.place;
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
