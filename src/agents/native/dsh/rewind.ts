/** `/rewind` in dsh: this conversation's files go back, and it goes on in a fork that lacks the later turns. */
import type { CheckpointInfo, Workspace } from '../../../sdk/index.js';
import { codeOf, EpochfsError, messageOf } from '../../../system/errors.js';
import type { AgentReply } from '../../events.js';
import { sessionFor, withWorkspace } from '../../own-turn.js';
import { agentAtWork, noticeOf, wentBack } from '../../wording.js';
import { directoryOf, type Forks, placeAt } from './forks.js';
import type { Session } from './interface.js';

async function targetOf(
  workspace: Workspace,
  session: string,
  ref: string | undefined,
): Promise<CheckpointInfo> {
  const own = (await workspace.list()).filter((one) => placeAt(one)?.id === session);
  const named = ref && (await workspace.show(ref)).name;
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
export function rewind(forks: Forks, session: Session, words: string): Promise<AgentReply> {
  const ref = words.replace(/(^|\s)--force(?=\s|$)/, '').trim();
  return withWorkspace(directoryOf(session), async (workspace): Promise<AgentReply> => {
    const own = sessionFor(session.id);
    forks.calls();
    if ((await workspace.openTurns()).some((turn) => turn.session === own)) throw agentAtWork();
    const target = await targetOf(workspace, session.id, ref || undefined);
    const result = await workspace.revert(target.name, { session: own, force: ref !== words.trim() });
    const files = wentBack('undo', result);
    return forks.make(session, placeAt(target)!).then(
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
