import { answerInDialect, type Dialect, usualAnswer } from '../../hooks/dialect.js';
import type { AgentEvent, AgentReply } from '../../hooks/events.js';
import { type HookInput, type HookOptions, nonEmpty } from '../../hooks/input.js';
import { EXPANDED_COMMAND, relayedNotice } from '../../hooks/messages.js';

/** It lists only agents there, and keeps those that have ended. */
function hasAgentsAtWork({ background_tasks: tasks }: HookInput): boolean {
  return Array.isArray(tasks) && tasks.some((task: HookInput | null) => task?.status === 'running');
}

/** Background work wakes the agent without an event. The first sign is a tool, or the blank prompt that follows one. */
function isContinuation({ prompt, agent_id: subagent }: HookInput, type: AgentEvent['type']): boolean {
  return type === 'before-tool' ? !subagent : type === 'turn-start' && prompt === '';
}

/**
 * It shows a hook's message only when the agent stops. A failure shows again there, and another warning must go through
 * the model. A directory that is not protected is named in a conversation's first turn.
 */
function answer(input: HookInput, event: AgentEvent, reply: AgentReply): object {
  const { notice, context, failure } = reply;
  if (event.type === 'turn-end')
    return {
      systemMessage: failure !== 'WORKSPACE_NOT_FOUND' || event.turnId?.endsWith('#0') ? notice : undefined,
    };
  if (event.type !== 'turn-start' || !notice || failure) return usualAnswer(input, event, reply);
  return usualAnswer(input, event, { context: [context, relayedNotice(notice)].join('\n').trim() });
}

export const dialect: Dialect = {
  runtime: 'qwen',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    StopFailure: 'turn-end',
    // That it waits for input is all that it says of an interruption.
    Notification: 'turn-end',
    SessionEnd: 'turn-end',
  },
  command: EXPANDED_COMMAND,

  details: (input, _, type) => ({
    turnId: nonEmpty(input.prompt_id),
    resumes: isContinuation(input, type),
    // Tools' results, steering and another hook's refusal all come as prompts, with the id of their turn.
    ambiguous: input.hook_event_name === 'Notification' || (type === 'turn-start' && !input.submitted_prompt),
    waiting: input.hook_event_name === 'Stop' && hasAgentsAtWork(input),
    conversation: {
      transcript: nonEmpty(input.transcript_path) ?? null,
      time: nonEmpty(input.timestamp) ?? null,
    },
  }),
  answer,
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
