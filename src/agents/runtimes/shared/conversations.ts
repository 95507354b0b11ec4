/** What the runtimes that can fork a conversation share. */
import { readFile, writeFile } from 'node:fs/promises';
import type { Conversation } from '../../hooks/events.js';
import { nonEmpty } from '../../hooks/input.js';

/** The side of a turn at which a conversation is forked. */
export type TurnEdge = 'start' | 'end';

/** One line of a transcript that is kept as a JSON object a line. */
export type Entry = Record<string, unknown>;

export function requiredField(conversation: Conversation, field: string): string {
  const value = nonEmpty(conversation[field]);
  if (value === undefined) throw new Error(`the harness gave no ${field} for that turn`);
  return value;
}

/** A last line without its end is still being written. */
export function parseEntries(text: string): Entry[] {
  const lines = text.split('\n').slice(0, -1);
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line) as Entry);
}

export function writeEntries(path: string, entries: Entry[]): Promise<void> {
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`);
  return writeFile(path, lines, { flag: 'wx', mode: 0o600 });
}

/** The entries that had been made when the hook ran. They may have been written later, so a size would not do. */
export async function entriesSoFar(conversation: Conversation): Promise<Entry[]> {
  const time = Date.parse(requiredField(conversation, 'time'));
  const entries = parseEntries(await readFile(requiredField(conversation, 'transcript'), 'utf8'));
  const later = entries.findIndex(({ timestamp }) => Date.parse(String(timestamp)) > time);
  return later < 0 ? entries : entries.slice(0, later);
}
