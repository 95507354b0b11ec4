/** The client's part of `status`, which must answer when the server does not. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkspaceStatus } from '../api/results/index.js';
import { CannotConnect } from '../home/connection.js';
import type { Folder } from '../home/folder.js';
import { unservedStatus } from '../home/status.js';
import { EpochfsError, toEpochfsError } from '../system/errors.js';
import { accessProblems } from './access.js';
import type { Client } from './client.js';

/** A running server answers `status` between any two requests. One that is starting has a journal to replay. */
const [ANSWER_MS, START_MS] = [5000, 30_000];

/** The status from the server, or an error if that does not come in time. */
export async function answered(client: Client): Promise<WorkspaceStatus> {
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
    const problems = [
      troubleOf(folder, answer),
      answer.problem,
      ...(answer.mounted ? accessProblems(path) : []),
    ].filter(Boolean);
    return { ...answer, problem: problems.join('. Also, ') || null };
  } catch (error) {
    const { code, message, hint } = toEpochfsError(error);
    if (code === 'WORKSPACE_NOT_FOUND' || error instanceof CannotConnect) throw error;
    return {
      ...unservedStatus({ folder, record: folder.readOrGuess() }, path),
      serverPid: folder.server()?.pid ?? null,
      keeperPid: folder.keeper() ?? null,
      problem: hint ? `${message}; ${hint}` : message,
    };
  }
}
