/** Files as lines, and lines as numbers. All is kept in typed arrays, since a file may have millions of lines. */
import type { Budget } from './budget.js';
import { type Encoding, narrow } from './encoding.js';

/** From line `start` up to, but without, line `end`. */
export type Span = [start: number, end: number];

export const [LF, CR] = [10, 13];
const MAX_LINES = 2_000_000;

/** FNV-1a. */
export function hashOf(data: Uint8Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ data[at]!, 0x01000193);
  return hash ^ (hash >>> 15);
}

/** Where each line starts, and then where the last one ends. */
function boundsOf(units: Buffer, splitsAtCr: boolean): Int32Array | undefined {
  const bounds = new Int32Array(Math.min(units.length, MAX_LINES) + 1);
  let count = 0;
  for (let end = 1; end <= units.length; end++) {
    const unit = units[end - 1];
    if (unit !== LF && end < units.length && !(splitsAtCr && unit === CR && units[end] !== LF)) continue;
    if (count === MAX_LINES) return undefined;
    bounds[++count] = end;
  }
  return bounds.subarray(0, count + 1);
}

/** A file's lines. Each includes its line end. */
export class Text {
  /** The same number for the same line, in all the texts that were split together. */
  readonly ids: Int32Array;

  private constructor(
    private readonly data: Buffer,
    private readonly width: number,
    private readonly units: Buffer,
    private readonly bounds: Int32Array,
    private readonly splitsAtCr: boolean,
  ) {
    this.ids = new Int32Array(bounds.length - 1);
  }

  /** A lone CR ends a line only if one of the files has no other line end. Undefined if there are too many lines. */
  static split(files: Buffer[], encoding: Encoding, budget: Budget): Text[] | undefined {
    const units = files.map((data) => narrow(data, encoding));
    const splitsAtCr = units.some((file) => !file.includes(LF) && file.includes(CR));
    const bounds = units.map((file) => boundsOf(file, splitsAtCr));
    if (bounds.includes(undefined)) return undefined;
    const texts = files.map((data, i) => new Text(data, encoding.width, units[i]!, bounds[i]!, splitsAtCr));
    Text.#number(texts, budget);
    return texts;
  }

  /** A line's id is the position of its first occurrence, counted through all the texts. */
  static #number(texts: Text[], budget: Budget): void {
    const mask = 2 ** Math.ceil(Math.log2(1.3 * lineCount(texts) + 1)) - 1;
    const [slots, hashes] = [new Int32Array(mask + 1).fill(-1), new Int32Array(lineCount(texts))];
    let position = 0;
    for (const text of texts) {
      for (let line = 0; line < text.length; line++, position++) {
        const hash = (hashes[position] = hashOf(text.data, text.#offset(line), text.#offset(line + 1)));
        let slot = hash & mask;
        for (let id = slots[slot]!; id >= 0; id = slots[(slot = (slot + 1) & mask)]!) {
          if (hashes[id] === hash && text.#equalsLineAt(line, texts, id)) break;
          budget.spend(1);
        }
        if (slots[slot]! < 0) slots[slot] = position;
        text.ids[line] = slots[slot]!;
      }
    }
  }

  get length(): number {
    return this.ids.length;
  }

  bytes([start, end]: Span): Buffer {
    return this.data.subarray(this.#offset(start), this.#offset(end));
  }

  /** Empty for a last line that has none, and for a line that does not exist. */
  endOf(line: number): string {
    if (line < 0 || line >= this.length) return '';
    const end = this.bounds[line + 1]!;
    if (this.units[end - 1] === LF) return this.units[end - 2] === CR ? '\r\n' : '\n';
    return this.splitsAtCr && this.units[end - 1] === CR ? '\r' : '';
  }

  hasLetterOrDigit([start, end]: Span): boolean {
    return /[a-z0-9]/i.test(this.units.toString('latin1', this.bounds[start], this.bounds[end]));
  }

  #offset(line: number): number {
    return this.bounds[line]! * this.width;
  }

  #equalsLineAt(line: number, texts: Text[], position: number): boolean {
    let index = 0;
    while (position >= texts[index]!.length) position -= texts[index++]!.length;
    const other = texts[index]!;
    const [start, end, otherStart] = [this.#offset(line), this.#offset(line + 1), other.#offset(position)];
    if (other.#offset(position + 1) - otherStart !== end - start) return false;
    for (let i = 0; i < end - start; i++)
      if (this.data[start + i] !== other.data[otherStart + i]) return false;
    return true;
  }
}

export function lineCount(texts: Text[]): number {
  return texts.reduce((sum, { length }) => sum + length, 0);
}
