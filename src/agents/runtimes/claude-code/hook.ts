import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import type { AgentEvent } from '../../hooks/events.js';
import { type HookInput, type HookOptions, nonEmpty } from '../../hooks/input.js';

/** The kinds of background task that are agents and come to an end. A shell or a monitor may run for good. */
const AGENT_TASKS = ['subagent', 'workflow'];

function hasAgentsAtWork({ background_tasks: tasks }: HookInput): boolean {
  return (
    Array.isArray(tasks) && tasks.some((task: HookInput | null) => AGENT_TASKS.includes(String(task?.type)))
  );
}

/** It tells the model of a background task in the form of a prompt, with an id of its own. */
function notificationIn({ prompt }: HookInput): Partial<AgentEvent> {
  if (typeof prompt !== 'string' || !prompt.trimStart().startsWith('<task-notification>')) return {};
  return { resumes: true, prompt: /<summary>(.*?)<\/summary>/s.exec(prompt)?.[1] ?? '' };
}

export const dialect: Dialect = {
  runtime: 'claude-code',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    StopFailure: 'turn-end',
    Interrupt: 'turn-end',
    // After `/clear` or `/resume` its process lives on, and a turn may have been waiting.
    SessionEnd: 'turn-end',
  },
  // `/undo` is its own, and restores only what its editing tools wrote.
  command: /^\/(undo|redo)-files(?:\s+(.*))?$/s,

  details: (input) => ({
    program: 'claude',
    // `cwd` follows the agent's shell, which may leave the workspace in the middle of a turn.
    directory: nonEmpty(process.env.CLAUDE_PROJECT_DIR) ?? nonEmpty(input.cwd),
    turnId: nonEmpty(input.prompt_id),
    waiting: input.hook_event_name === 'Stop' && hasAgentsAtWork(input),
    ...notificationIn(input),
    conversation: {
      transcript: nonEmpty(input.transcript_path) ?? null,
      prompt_id: nonEmpty(input.prompt_id) ?? null,
    },
  }),
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
