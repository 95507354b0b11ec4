/** `/rewind` in dsh: this conversation's files go back, and it goes on in a fork that lacks the later turns. */
import type { CheckpointInfo } from '../../../api/results/index.js';
import type { Workspace } from '../../../sdk/workspace.js';
import { codeOf, EpochfsError, messageOf } from '../../../system/errors.js';
import type { AgentReply } from '../../hooks/events.js';
import { noticeOf, restoredNotice, turnOpenError } from '../../hooks/messages.js';
import { sessionFor, withWorkspace } from '../../own-turn.js';
import type { Session } from './api.js';
import { type ConversationForks, directoryOf, positionAt } from './forks.js';

async function targetOf(
  workspace: Workspace,
  session: string,
  ref: string | undefined,
): Promise<CheckpointInfo> {
  const own = (await workspace.list()).filter((one) => positionAt(one)?.id === session);
  const named = ref && (await workspace.show(ref, { session: sessionFor(session) })).name;
  const target = own.findLast(({ name, edge }) => (named ? name === named : edge === 'start'));
  if (target) return target;
  if (!named) throw new EpochfsError('NOTHING_TO_DO', 'this conversation has had no turn of its own yet');
  const hint = 'use the Checkpoints tab, which can go to any';
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `${named} is not from between two turns of this conversation`,
    hint,
  );
}

/** `words` is what the user typed after the command. It never rejects. */
export function rewind(forks: ConversationForks, session: Session, words: string): Promise<AgentReply> {
  const ref = words.replace(/(^|\s)--force(?=\s|$)/, '').trim();
  return withWorkspace(directoryOf(session), async (workspace): Promise<AgentReply> => {
    const own = sessionFor(session.id);
    forks.calls();
    if ((await workspace.openTurns()).some((turn) => turn.session === own)) throw turnOpenError();
    const target = await targetOf(workspace, session.id, ref || undefined);
    const result = await workspace.revert(target.name, { session: own, force: ref !== words.trim() });
    const files = restoredNotice('undo', result);
    return forks.make(session, positionAt(target)!).then(
      (id) => ({
        checkpoint: target.name,
        notice: `${files}\nThe conversation goes on in ${id}. This one is kept.`,
      }),
      (error: unknown) => ({
        failure: 'INTERNAL',
        notice: `${files}\nBut dsh did not fork the conversation: ${messageOf(error)}. /redo brings the files forward again.`,
      }),
    );
  }).catch((error: unknown) => ({ failure: codeOf(error) ?? 'INTERNAL', notice: noticeOf(error) }));
}
