import { statSync } from 'node:fs';
import { tolerating } from '../../../system/errors.js';
import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import { type HookOptions, nonEmpty } from '../../hooks/input.js';

export const dialect: Dialect = {
  runtime: 'gemini',
  events: {
    SessionStart: 'session-start',
    BeforeAgent: 'turn-start',
    BeforeTool: 'before-tool',
    AfterAgent: 'turn-end',
    // It does not report a turn that the user interrupts.
    SessionEnd: 'turn-end',
  },
  // A hook sees what a command expands to, and not its name.
  command: /^epochfs:(undo|redo)(?:\s+(.*))?$/s,

  /** Its transcript is a log of changes, written before the hook runs, so a size is a place in the conversation. */
  details(input) {
    const transcript = nonEmpty(input.transcript_path) ?? null;
    const size = transcript === null ? null : tolerating(['ENOENT'], () => statSync(transcript).size);
    return { conversation: { transcript, size: size ?? null } };
  },
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
