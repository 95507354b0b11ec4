/** GitHub Copilot CLI resumes any session in its folder, so a fork is a shorter copy of its events under a new id. */
import { randomUUID } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Conversation } from '../../hooks/events.js';
import { type Entry, entriesSoFar, requiredField, writeEntries } from '../shared/conversations.js';

function withSessionId(entry: Entry, sessionId: string): Entry {
  return entry.type === 'session.start' ? { ...entry, data: { ...(entry.data as Entry), sessionId } } : entry;
}

export async function forkConversation(conversation: Conversation): Promise<string[]> {
  const entries = await entriesSoFar(conversation);
  if (!entries.some(({ type }) => type === 'assistant.message')) return ['copilot'];
  const [old, id] = [dirname(requiredField(conversation, 'transcript')), randomUUID()];
  const [folder, summary] = [join(dirname(old), id), await readFile(join(old, 'workspace.yaml'), 'utf8')];
  await mkdir(folder, { mode: 0o700 });
  await writeFile(join(folder, 'workspace.yaml'), summary.replace(basename(old), id));
  await writeEntries(
    join(folder, 'events.jsonl'),
    entries.map((entry) => withSessionId(entry, id)),
  );
  return ['copilot', `--resume=${id}`];
}
