import { answerInDialect, type Dialect } from '../../hooks/dialect.js';
import { type HookInput, type HookOptions, nonEmpty } from '../../hooks/input.js';
import { EXPANDED_COMMAND } from '../../hooks/messages.js';
import { tailOf, transcriptSize } from '../shared/transcripts.js';

const CANCELLED = '"type":"info","content":"Request cancelled."';
/** Enough for the few short records that follow a hook's refusal. */
const TAIL_BYTES = 4096;

/** When another hook refuses the agent's answer, its reason comes as a prompt. Only the transcript shows that. */
function isRetry(prompt: string, transcript: string, size: number): boolean {
  const record = `"type":"warning","content":${JSON.stringify(`Agent execution blocked: ${prompt}`)}`;
  const tail = tailOf(transcript, size, Buffer.byteLength(record) + TAIL_BYTES);
  return tail.lastIndexOf(record) > tail.lastIndexOf('"type":"gemini"');
}

/** A hint that came too late for its turn, and the end of a background command, both come as a steering update. */
function isContinuation({ prompt }: HookInput, transcript?: string, size?: number): boolean {
  if (typeof prompt !== 'string') return false;
  return prompt.startsWith('User steering update:\n') || Boolean(size && isRetry(prompt, transcript!, size));
}

export const dialect: Dialect = {
  runtime: 'gemini',
  events: {
    SessionStart: 'session-start',
    BeforeAgent: 'turn-start',
    BeforeTool: 'before-tool',
    AfterAgent: 'turn-end',
    // It runs no hook when the user interrupts a turn.
    SessionEnd: 'turn-end',
  },
  command: EXPANDED_COMMAND,

  /** Its transcript is a log of changes, written before the hook runs, so a size is a place in the conversation. */
  details(input, _, type) {
    const file = nonEmpty(input.transcript_path);
    const size = transcriptSize(file);
    return {
      conversation: { transcript: file ?? null, size: size ?? null },
      resumes: type === 'turn-start' && isContinuation(input, file, size),
      endRecord: file === undefined ? undefined : { file, offset: size ?? 0, texts: [CANCELLED] },
    };
  },
};

export function answerHook(text: string, options: HookOptions): Promise<object> {
  return answerInDialect(dialect, text, options);
}
