/** What a session may not ask for. This stops accidents: a program can shed its tag. */
import type { ServerOperation } from '../../api/operations/index.js';
import { protectedError } from '../../history/guards/changes.js';
import { recordRefusal } from '../../history/guards/guard.js';
import { Protection } from '../../history/guards/protection.js';
import type { Checkpoint, Epoch, Session } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { EpochfsError, notForSessions } from '../../system/errors.js';
import { isSessionTag } from '../../system/tags.js';
import type { Call } from './call.js';

/** These read other branches, and tell their caller nothing of the files there. */
const UNCONFINED: ServerOperation[] = ['ping', 'status', 'merge', 'fsck', 'gc', 'purge', 'reload'];

export function callerOf({ workspace, tag }: Call): Session | undefined {
  return workspace.store.sessions.tagged(tag);
}

export function requirePerson({ tag }: Call, what: string): void {
  if (isSessionTag(tag)) throw notForSessions(what);
}

/** The edges of its turns and the safety checkpoints are how a person takes its work back, so they are not its own. */
export function requireOwn(call: Call, checkpoints: Checkpoint[]): void {
  const own = callerOf(call)?.number;
  const other = checkpoints.find(
    ({ session, edge, kind, pinned }) => !own || session !== own || edge || kind === 'safety' || pinned,
  );
  if (other) requirePerson(call, `delete '${other.name}', which is pinned or was not taken by it`);
}

/** What the caller may not change. */
export function protectionFor(call: Call): Protection | undefined {
  return isSessionTag(call.tag) ? Protection.of(call.workspace.store, callerOf(call)) : undefined;
}

/** `paths` are protected, and the caller's command would change them. */
export function refuseProtected(call: Call, paths: ByteString[]): void {
  if (paths.length === 0) return;
  for (const path of paths.slice(0, 20)) recordRefusal(call.workspace.store, callerOf(call), 'change', path);
  throw protectedError('a session may not change', paths, 'ask the user to run this command');
}

/** The session with this id, which is made if it is new. One that a restricted session starts is restricted too. */
export function enterSession(call: Call, id: string, added: readonly string[] = []): Session {
  const { sessions } = call.workspace.store;
  const session = sessions.ensure(id);
  const all = [...(session.rules ?? []), ...(callerOf(call)?.rules ?? []), added];
  const lists = [
    ...new Map(all.filter(({ length }) => length > 0).map((list) => [list.join('\n'), list])).values(),
  ];
  if (lists.length > (session.rules?.length ?? 0)) sessions.setRulesOf(session, lists);
  return sessions.named(id)!;
}

/** The epoch above which a request may not read. A session at work in a fork that hides paths stays within that fork. */
export function floorFor(call: Call, name: ServerOperation): Epoch | undefined {
  if (UNCONFINED.includes(name)) return undefined;
  const [{ store, branch }, open] = [call.mount.live, callerOf(call)?.open];
  const floor = open && store.branches.find(open.branch)?.fork?.floor;
  if (!floor || store.epochs.sees(branch.head, floor)) return branch.fork?.floor;
  throw new EpochfsError(
    'PROTECTED',
    `this session works in a fork that hides paths, so it cannot use ${call.mount.path}`,
    'leave out -w',
  );
}
