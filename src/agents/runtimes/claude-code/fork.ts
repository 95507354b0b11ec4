/** Claude Code resumes any transcript in its folder, so a fork is a shorter copy under a new id. */
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Conversation } from '../../hooks/events.js';
import {
  type Entry,
  parseEntries,
  requiredField,
  type TurnEdge,
  writeEntries,
} from '../shared/conversations.js';

/**
 * The messages up to an edge of a prompt's turn. They form a tree, in the order of writing, and the last one is where
 * the conversation resumes. The transcript is written late, so its size at the time of a hook would not do.
 */
function messagesUntil(entries: Entry[], prompt: string, edge: TurnEdge): Entry[] {
  const tree = entries.filter(({ uuid, isSidechain }) => uuid && !isSidechain);
  const first = tree.findIndex(({ promptId }) => promptId === prompt);
  if (first < 0) throw new Error('its transcript does not have that turn');
  const next = tree.findIndex(({ promptId }, i) => i > first && promptId && promptId !== prompt);
  const parent = tree.findIndex(({ uuid }) => uuid === tree[first]!.parentUuid);
  const kept = tree.slice(0, edge === 'start' ? parent + 1 : next < 0 ? undefined : next);
  return kept.slice(0, kept.findLastIndex(({ type }) => type === 'user' || type === 'assistant') + 1);
}

export async function forkConversation(conversation: Conversation, edge: TurnEdge): Promise<string[]> {
  const transcript = requiredField(conversation, 'transcript');
  const entries = parseEntries(await readFile(transcript, 'utf8'));
  const messages = messagesUntil(entries, requiredField(conversation, 'prompt_id'), edge);
  if (messages.length === 0) return ['claude'];
  const sessionId = randomUUID();
  await writeEntries(
    join(dirname(transcript), `${sessionId}.jsonl`),
    messages.map((message) => ({ ...message, sessionId })),
  );
  return ['claude', '--resume', sessionId];
}
