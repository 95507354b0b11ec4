/** pi resumes a session at the last entry of its file, so a fork is a shorter copy under a new id. */
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Conversation } from '../../hooks/events.js';
import { parseEntries, requiredField, writeEntries } from '../shared/conversations.js';

export async function forkConversation(conversation: Conversation): Promise<string[]> {
  if (conversation.entry === null) return ['pi'];
  const transcript = requiredField(conversation, 'transcript');
  const [header, ...entries] = parseEntries(await readFile(transcript, 'utf8'));
  const kept = entries.slice(0, entries.findIndex(({ id }) => id === conversation.entry) + 1);
  if (kept.length === 0) throw new Error('its transcript does not have that turn');
  if (!kept.some(({ type }) => type === 'message')) return ['pi'];
  const [id, timestamp] = [randomUUID(), new Date().toISOString()];
  const path = join(dirname(transcript), `${timestamp.replace(/[:.]/g, '-')}_${id}.jsonl`);
  await writeEntries(path, [{ ...header, id, timestamp, parentSession: transcript }, ...kept]);
  return ['pi', '--session', id];
}
