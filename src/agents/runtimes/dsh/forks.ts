/** Forks of dsh's conversations, made by the call behind its own Branch button. */
import { randomUUID } from 'node:crypto';
import type { CheckpointInfo } from '../../../api/results/index.js';
import { EpochfsError } from '../../../system/errors.js';
import { turnMetadata } from '../../hooks/edges.js';
import type { Conversation } from '../../hooks/events.js';
import type { Context, Services, Session } from './api.js';

export function directoryOf({ header }: Session): string {
  return header.cwd ?? process.cwd();
}

/** dsh forks only between turns, so a position is the end of the last whole one, or null before the first. */
export function currentPosition(session: Session): Conversation {
  const events = session.events ?? session.snapshotEvents?.() ?? [];
  return { id: session.id, seq: events.findLast(({ type }) => type === 'turn/end')?.seq ?? null };
}

/** Undefined unless the plugin took the checkpoint between two turns. */
export function positionAt(checkpoint: CheckpointInfo): Conversation | undefined {
  const metadata = turnMetadata(checkpoint);
  return metadata?.runtime === 'dsh' ? metadata.conversation : undefined;
}

export class ConversationForks {
  /** For each conversation, the fork that its browser has yet to open. */
  readonly #unopened = new Map<string, Promise<string | undefined>>();

  constructor(private readonly context: Context) {}

  /** Throws if this profile cannot fork. */
  calls(): Services['apiProxy']['sessions'] {
    const calls = this.context.get('apiProxy')?.sessions;
    if (calls) return calls;
    throw new EpochfsError('INVALID_ARGUMENT', 'this dsh offers no way to fork a conversation', 'use /undo');
  }

  /** Forks at `position`, for the user who is in the conversation `shown`. Returns the new one's id. */
  make(shown: Session, position: Conversation): Promise<string> {
    const made = this.#fork(shown, position);
    this.#unopened.set(
      shown.id,
      made.catch(() => undefined),
    );
    return made;
  }

  /** It answers once for each fork. */
  async toOpen(shown: string): Promise<string | undefined> {
    const made = this.#unopened.get(shown);
    this.#unopened.delete(shown);
    return made;
  }

  async #fork(shown: Session, { id, seq }: Conversation): Promise<string> {
    const rpcId = randomUUID();
    const { result } = await (seq === null
      ? this.calls().create({ rpcId, payload: this.#like(shown) })
      : this.calls().fork({ rpcId, payload: { sessionId: id, atSeq: seq } }));
    if (result.ok) return result.value.sessionId;
    throw new Error(result.error.message);
  }

  /** What makes an empty conversation in the same place. */
  #like({ id, header: { cwd, agentPreset } }: Session): object {
    const group = this.context
      .get('workspaceRegistry')
      ?.list()
      .find(({ sessionIds }) => sessionIds.includes(id));
    return group ? { workspaceId: group.id, agentPreset } : { cwd, agentPreset };
  }
}
