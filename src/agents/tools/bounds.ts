/** A model's context is small and a history is not, so every list and text in a result is cut to a size. */
import { z } from 'zod';

/** For the main list or text of a result, as JSON. */
export const MAIN_BYTES = 20_000;
/** For each of its other lists. */
export const SIDE_BYTES = 2000;

export const paging = {
  limit: z.int().min(1).max(200).default(50).describe('The most rows to return'),
  offset: z.int().min(0).default(0).describe('How many rows to skip: the `next_offset` of the last call'),
};
export const paged = { total: z.int(), next_offset: z.int().nullable().describe('Null on the last page') };

export function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** A text that was cut ends with an ellipsis. */
export function clip(text: string, bytes: number): string {
  if (text.length <= bytes && sizeOf(text) <= bytes) return text;
  let kept = '';
  let room = bytes - sizeOf('…');
  for (const character of text) {
    room -= sizeOf(character) - sizeOf('');
    if (room < 0) break;
    kept += character;
  }
  return `${kept}…`;
}

/** The first rows, as far as they fit, and at least one. */
export function fitting<T>(rows: T[], bytes: number): T[] {
  let room = bytes;
  const end = rows.findIndex((row) => (room -= sizeOf(row) + 1) < 0);
  return end < 0 ? rows : rows.slice(0, Math.max(end, 1));
}

export function pageOf(total: number, offset: number, shown: number): z.input<z.ZodObject<typeof paged>> {
  return { total, next_offset: offset + shown < total ? offset + shown : null };
}
