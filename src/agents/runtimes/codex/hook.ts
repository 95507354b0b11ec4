import { readFileSync } from 'node:fs';
import { tolerating } from '../../../system/errors.js';
import { UNREADABLE } from '../../../system/processes.js';
import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import { type HookOptions, nonEmpty } from '../../hooks/input.js';

/** The terminal interface and the editors run all their conversations in one background server. */
function isAppServer(pid: number): boolean {
  const commandLine = tolerating(UNREADABLE, () => readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '';
  const words = commandLine.split('\0');
  return words.includes('app-server') && !words.includes('exec');
}

export const dialect: Dialect = {
  runtime: 'codex',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    Interrupt: 'turn-end',
  },
  // It refuses every slash command but its own. `epochfs undo fails, why?` is a question for the model.
  command: /^epochfs (undo|redo)((?:\s+(?:\d+|-*force))*)$/,

  details: (input, pid) => ({
    turnId: nonEmpty(input.turn_id),
    shared: isAppServer(pid),
    conversation: { thread_id: nonEmpty(input.session_id) ?? null, turn_id: nonEmpty(input.turn_id) ?? null },
  }),
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
