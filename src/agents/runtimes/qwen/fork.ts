/** Qwen Code resumes any transcript in its folder, so a fork is a shorter copy under a new id. */
import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import type { Conversation } from '../../hooks/events.js';
import { entriesSoFar, requiredField, writeEntries } from '../shared/conversations.js';

export async function forkConversation(conversation: Conversation): Promise<string[]> {
  const entries = await entriesSoFar(conversation);
  if (!entries.some(({ type }) => type === 'assistant')) return ['qwen'];
  const sessionId = randomUUID();
  await writeEntries(
    join(dirname(requiredField(conversation, 'transcript')), `${sessionId}.jsonl`),
    entries.map((entry) => ({ ...entry, sessionId })),
  );
  return ['qwen', '--resume', sessionId];
}
