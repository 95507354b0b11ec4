/** Printing. Users' text goes through `plain`, so that it cannot drive the terminal. */
import { fstatSync, writeSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { isatty } from 'node:tty';
import picocolors from 'picocolors';
import { codeOf } from '../system/errors.js';
import { shellQuote } from '../system/shell.js';

type Colors = Omit<ReturnType<typeof picocolors.createColors>, 'isColorSupported'>;

const [STDOUT, STDERR] = [1, 2];
const [NO_DEVICE, NULL_DEVICE] = [0, 0x103];
const NO_COLORS = new Proxy({}, { get: () => String }) as Colors;

/** `tty` and `picocolors` both load Node's streams, which is slow, so they are left for where a person may be reading. */
function colorsFor(fd: number): Colors {
  if (process.env.NO_COLOR || process.env.TERM === 'dumb') return NO_COLORS;
  const isTerminal = ![NO_DEVICE, NULL_DEVICE].includes(fstatSync(fd).rdev) && isatty(fd);
  return isTerminal ? picocolors.createColors(true) : NO_COLORS;
}

export const color = colorsFor(STDOUT);
const errorColor = colorsFor(STDERR);

const BRIEF_LENGTH = 72;
const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Control characters, and those that reorder text, as escapes. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return ESCAPES[character] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`);
  });
}

/** A message, cut to fit a table's last column. */
export function brief(message: string | null): string {
  const characters = [...(message ?? '').slice(0, 2 * BRIEF_LENGTH + 1)];
  return plain(
    characters.length > BRIEF_LENGTH
      ? `${characters.slice(0, BRIEF_LENGTH - 1).join('')}…`
      : characters.join(''),
  );
}

/** An argument of a command that the user may paste. */
export function word(text: string): string {
  return plain(shellQuote(text));
}

let stream: NodeJS.WriteStream | undefined;

/** Use it in place of `process.stdout`. A reader that has seen enough, such as `head`, is no failure. */
export function standardOutput(): NodeJS.WriteStream {
  return (stream ??= process.stdout.on('error', (error) =>
    process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : 1),
  ));
}

/** Where results go: to standard output, or to a pager. */
export let output: () => Writable = standardOutput;

export function redirectOutput(to: typeof output): void {
  output = to;
}

/** How much could be written without a stream. That is left to wait for a full pipe, and to deal with a failure. */
function writeAtOnce(data: Buffer): number {
  try {
    return stream || output !== standardOutput ? 0 : writeSync(STDOUT, data);
  } catch {
    return 0;
  }
}

export function print(lines: string[]): void {
  if (lines.length === 0) return;
  const data = Buffer.from(`${lines.join('\n')}\n`);
  const written = writeAtOnce(data);
  if (written < data.length) output().write(data.subarray(written));
}

export function printJson(value: unknown, indent = 2): void {
  // JSON.stringify leaves these control characters as they are.
  print([
    JSON.stringify(value, null, indent).replace(
      /[\x7f-\x9f]/g,
      (character) => `\\u00${character.charCodeAt(0).toString(16)}`,
    ),
  ]);
}

export function done(text: string): string {
  return `${color.green('✓')} ${text}`;
}

const warned = new Set<string>();

/** It says each thing once. */
export function warn(text: string): void {
  if (warned.size === warned.add(text).size) return;
  process.stderr.write(`${errorColor.yellow('warning:')} ${plain(text)}\n`);
}

export function note(text: string): void {
  process.stderr.write(`${errorColor.dim('note:')} ${plain(text)}\n`);
}

export function printError(message: string, hint?: string): void {
  process.stderr.write(`${errorColor.red('error:')} ${plain(message)}\n`);
  if (hint) process.stderr.write(`${errorColor.dim('hint:')} ${plain(hint)}\n`);
}

export function count(n: number, noun: string, plural = `${noun}s`): string {
  return `${String(n).replace(/\B(?=(\d{3})+$)/g, ',')} ${n === 1 ? noun : plural}`;
}

export { sizeInWords as bytes } from '../system/quantities.js';

/** In the local time zone. */
export function localTime(iso: string): string {
  const date = new Date(iso);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace('T', ' ');
}

/** Lines with the columns aligned. Cells may be coloured; users' text in them has been through `plain`. */
export async function table(heading: string[], rows: string[][]): Promise<string[]> {
  const all = [heading.map((cell) => color.bold(cell)), ...rows];
  // The library takes longer to load than most commands take.
  const width = all.flat().every((cell) => /^[ -~]*$/.test(cell))
    ? (cell: string): number => cell.length
    : (await import('string-width')).default;
  const widths = heading.map((_, column) => all.reduce((max, row) => Math.max(max, width(row[column]!)), 0));
  return all.map((row) =>
    row
      .map((cell, column) => cell + ' '.repeat(widths[column]! - width(cell)))
      .join('  ')
      .trimEnd(),
  );
}
