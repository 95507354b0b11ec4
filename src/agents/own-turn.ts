/** How code that an agent has called finds that agent's workspace and turn. */
import type { OpenTurn } from '../api/results/index.js';
import { isDue } from '../home/folder.js';
import { Workspace } from '../sdk/workspace.js';
import { EpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { ancestorsOf } from '../system/processes.js';
import { tagFor, tagOf } from '../system/tags.js';

export async function withWorkspace<T>(directory: string, use: (open: Workspace) => Promise<T>): Promise<T> {
  const workspace = await Workspace.open(directory);
  return use(workspace).finally(() => workspace.close());
}

/** Asking the server would start one. */
export function isMounted({ path }: Workspace): boolean {
  return epochfsMountAt(path) !== undefined;
}

/** With `mayMount`, a workspace that a shutdown or a crash left unmounted is mounted again. The agent `pid` may stand in it. */
export async function mountAgain(workspace: Workspace, mayMount: boolean, pid: number): Promise<void> {
  const { folder, branch } = workspace.client.place;
  if (!mayMount || (branch === undefined && !isDue(folder.read())))
    throw new EpochfsError('NOT_MOUNTED', 'not mounted');
  await workspace.mount({ exempt: [pid, ...ancestorsOf(pid), ...ancestorsOf(process.pid)] });
}

/** The turns that this process runs within. A sandbox may hide its ancestors, but not its session's tag. */
export function enclosingTurns(turns: OpenTurn[]): OpenTurn[] {
  const [family, tag] = [[process.pid, ...ancestorsOf(process.pid)], tagOf(process.pid)];
  return turns.filter(({ pid, session }) => family.includes(pid) || tagFor(session) === tag);
}

/** The session that `epochfs run` began, if it has asked that the agent stay in it. */
export function keptSession(): string | undefined {
  return (process.env.EPOCHFS_KEEP_SESSION && process.env.EPOCHFS_SESSION) || undefined;
}

export function sessionFor(conversation: string): string {
  return keptSession() ?? conversation;
}
