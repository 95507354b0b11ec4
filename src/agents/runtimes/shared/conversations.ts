/** What the runtimes that can fork a conversation share. */
import { writeFile } from 'node:fs/promises';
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
