import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { tolerating } from '../../system/errors.js';
import { type Harness, required, textOf } from './harness.js';
import { type Entry, parseEntries, writeEntries } from './transcripts.js';

/** The id is in the first entry, and is set again at each resumption. */
function withSessionId(entry: Entry, sessionId: string): Entry {
  if (entry.$set) return { ...entry, $set: withSessionId(entry.$set as Entry, sessionId) };
  return entry.sessionId ? { ...entry, sessionId } : entry;
}

export const gemini: Harness = {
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
    const transcript = textOf(input.transcript_path) ?? null;
    const size = transcript === null ? null : tolerating(['ENOENT'], () => statSync(transcript).size);
    return { conversation: { transcript, size: size ?? null } };
  },

  async fork(conversation) {
    const transcript = required(conversation, 'transcript');
    const kept = (await readFile(transcript)).subarray(0, Number(conversation.size));
    if (kept.length !== conversation.size || kept.at(-1) !== 0x0a)
      throw new Error('its transcript has been rewritten since');
    const entries = parseEntries(kept.toString());
    if (!entries.some(({ type }) => type === 'gemini')) return ['gemini'];
    const id = randomUUID();
    const minute = new Date().toISOString().slice(0, 16).replace(':', '-');
    await writeEntries(
      join(dirname(transcript), `session-${minute}-${id.slice(0, 8)}.jsonl`),
      entries.map((entry) => withSessionId(entry, id)),
    );
    return ['gemini', '--resume', id];
  },
};
