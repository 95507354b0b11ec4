/** Conversations that are kept as one JSON object a line. */
import { writeFile } from 'node:fs/promises';

export type Entry = Record<string, unknown>;

/** A last line without its end is still being written. */
export function parseEntries(text: string): Entry[] {
  const lines = text.split('\n').slice(0, -1);
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line) as Entry);
}

export function writeEntries(path: string, entries: Entry[]): Promise<void> {
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`);
  return writeFile(path, lines, { flag: 'wx', mode: 0o600 });
}
