import { answerInDialect, type Dialect, shouldShowNotice } from '../../hooks/dialect.js';
import type { AgentEvent, AgentReply } from '../../hooks/events.js';
import { type HookInput, type HookOptions, nonEmpty } from '../../hooks/input.js';
import { relayedNotice, TYPED_COMMAND } from '../../hooks/messages.js';
import { keptSession } from '../../own-turn.js';
import { tailOf, transcriptSize } from '../shared/transcripts.js';
import { copilotFile } from './paths.js';

/** It runs no hook when a turn is interrupted, and none that tells a last failure from one that it tries again. */
const ENDINGS = ['{"type":"abort"', '{"type":"session.error"'];

/** Enough for the few short records that follow a hook's refusal. */
const TAIL_BYTES = 8192;

/** When another hook refuses the agent's answer, its reason comes as a prompt. Only the transcript shows that. */
function isRetry({ prompt }: HookInput, transcript: string, size: number): boolean {
  if (typeof prompt !== 'string' || size === 0) return false;
  const reason = `"reason":${JSON.stringify(prompt)}`;
  const last = tailOf(transcript, size, 2 * Buffer.byteLength(reason) + TAIL_BYTES)
    .split('\n')
    .findLast((line) => line.includes('"hookType":"agentStop"') || line.startsWith('{"type":"user.message"'));
  return last?.includes(reason) ?? false;
}

/** One answer is either a line for the user or a note for the model. */
function answer(_: HookInput, event: AgentEvent, reply: AgentReply): object {
  const notice = shouldShowNotice(event, reply) ? reply.notice : undefined;
  if (event.type === 'undo' || event.type === 'redo') return { handled: true, responseContent: reply.notice };
  if (!reply.context) return notice ? { type: 'progress', message: notice } : {};
  return { additionalContext: notice ? `${reply.context}\n${relayedNotice(notice)}` : reply.context };
}

/** With these names for its events, it sends them in Claude Code's layout. */
export const dialect: Dialect = {
  runtime: 'copilot',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    // A subagent raises it too, and may outlast the turn.
    Stop: 'turn-end',
    SessionEnd: 'turn-end',
  },
  // `/undo` is its own, and it takes no new slash commands.
  command: TYPED_COMMAND,

  details(input, _, type) {
    // A subagent has a session of its own.
    const session = nonEmpty(input.parent_agent_id) ?? nonEmpty(input.session_id);
    const file =
      nonEmpty(input.transcript_path) ?? copilotFile('session-state', session ?? '', 'events.jsonl');
    const size = transcriptSize(file) ?? 0;
    return {
      session: keptSession() ?? session,
      // Background work sends it back to work without a prompt.
      resumes: type === 'before-tool' ? !input.agent_id : isRetry(input, file, size),
      endRecord: { file, offset: size, texts: ['"type"'], oneOf: ENDINGS },
      conversation: { transcript: file, time: nonEmpty(input.timestamp) ?? null },
    };
  },
  answer,
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
