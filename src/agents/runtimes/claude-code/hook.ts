import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import { type HookOptions, nonEmpty } from '../../hooks/input.js';

export const dialect: Dialect = {
  runtime: 'claude-code',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    StopFailure: 'turn-end',
    Interrupt: 'turn-end',
  },
  // `/undo` is its own, and restores only what its editing tools wrote.
  command: /^\/(undo|redo)-files(?:\s+(.*))?$/s,

  details: (input) => ({
    program: 'claude',
    // `cwd` follows the agent's shell, which may leave the workspace in the middle of a turn.
    directory: nonEmpty(process.env.CLAUDE_PROJECT_DIR) ?? nonEmpty(input.cwd),
    turnId: nonEmpty(input.prompt_id),
    conversation: {
      transcript: nonEmpty(input.transcript_path) ?? null,
      prompt_id: nonEmpty(input.prompt_id) ?? null,
    },
  }),
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
