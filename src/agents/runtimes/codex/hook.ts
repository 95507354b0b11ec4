import { readFileSync } from 'node:fs';
import { tolerating } from '../../../system/errors.js';
import { UNREADABLE } from '../../../system/processes.js';
import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import type { EndRecord } from '../../hooks/events.js';
import { type HookInput, type HookOptions, nonEmpty } from '../../hooks/input.js';
import { TYPED_COMMAND } from '../../hooks/messages.js';
import { transcriptSize } from '../shared/transcripts.js';

/** The terminal interface and the editors run all their conversations in one background server. */
function isAppServer(pid: number): boolean {
  const commandLine = tolerating(UNREADABLE, () => readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '';
  const words = commandLine.split('\0');
  return words.includes('app-server') && !words.includes('exec');
}

/** It runs no hook when a turn fails, and its server may live on for days. Every turn ends with this record. */
function endRecordOf(input: HookInput): EndRecord | undefined {
  const [file, turn] = [nonEmpty(input.transcript_path), nonEmpty(input.turn_id)];
  if (!file || !turn) return undefined;
  return {
    file,
    offset: transcriptSize(file) ?? 0,
    texts: ['"type":"task_complete"', `"turn_id":"${turn}"`],
  };
}

export const dialect: Dialect = {
  runtime: 'codex',
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    Interrupt: 'turn-end',
    // A subagent may outlast the turn, and does not wake the agent.
    SubagentStop: 'turn-end',
  },
  // It refuses every slash command but its own.
  command: TYPED_COMMAND,

  details: (input, pid, type) => ({
    turnId: nonEmpty(input.turn_id),
    shared: isAppServer(pid),
    // A goal or another hook sends it back to work without a prompt.
    resumes: type === 'before-tool' && !input.agent_id && Boolean(input.transcript_path),
    endRecord: endRecordOf(input),
    conversation: { thread_id: nonEmpty(input.session_id) ?? null, turn_id: nonEmpty(input.turn_id) ?? null },
  }),
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
