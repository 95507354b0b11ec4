/** Gemini CLI resumes any transcript in its folder, so a fork is a shorter copy under a new id. */
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Conversation } from '../../hooks/events.js';
import { type Entry, parseEntries, requiredField, writeEntries } from '../shared/conversations.js';

/** The id is in the first entry, and is set again at each resumption. */
function withSessionId(entry: Entry, sessionId: string): Entry {
  if (entry.$set) return { ...entry, $set: withSessionId(entry.$set as Entry, sessionId) };
  return entry.sessionId ? { ...entry, sessionId } : entry;
}

export async function forkConversation(conversation: Conversation): Promise<string[]> {
  const transcript = requiredField(conversation, 'transcript');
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
}
