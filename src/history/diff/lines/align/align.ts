/**
 * Which lines of one file stand for which of another. Where lines repeat, many answers are equally short, and
 * merges that start from different ones differ. So this gives the answer of git's default algorithm.
 */
import type { Budget } from '../budget.js';
import type { Span } from '../text.js';
import { changedLines, commonEnds, roughRoot } from './myers.js';
import { slide } from './slide.js';

/** The lines `from` of the first file became the lines `to` of the second. One of the two may be empty. */
export interface Edit {
  from: Span;
  to: Span;
}

/** How often the other file has a line. */
const [ABSENT, RARE, FREQUENT] = [0, 1, 2];
const MAX_RARE_COUNT = 1023;
const NEIGHBOURHOOD = 100;
/** What setting up one comparison costs, since a merge makes one for each conflict. */
const SETUP_STEPS = 500;

/** Counts the absent and the frequent lines from `line` on, as far as the next rare one. */
function neighbours(kinds: Uint8Array, line: number, direction: number): [absent: number, frequent: number] {
  let [absent, frequent] = [0, 1];
  for (let distance = 1; distance <= NEIGHBOURHOOD; distance++) {
    const kind = kinds[line + direction * distance] ?? RARE;
    if (kind === RARE) break;
    if (kind === ABSENT) absent++;
    else frequent++;
  }
  return [absent, frequent];
}

/** Whether a frequent line, such as a blank one, stands in the middle of new text, where a match would be chance. */
function isStray(kinds: Uint8Array, line: number): boolean {
  const [above, below] = [neighbours(kinds, line, -1), neighbours(kinds, line, 1)];
  return above[0] > 0 && below[0] > 0 && above[0] + below[0] > 3 * (above[1] + below[1]);
}

function editsOf(removed: Uint8Array, added: Uint8Array): Edit[] {
  const edits: Edit[] = [];
  for (let i = 0, j = 0; i < removed.length || j < added.length; i++, j++) {
    if (!removed[i] && !added[j]) continue;
    const [fromStart, toStart] = [i, j];
    while (removed[i]) i++;
    while (added[j]) j++;
    edits.push({ from: [fromStart, i], to: [toStart, j] });
  }
  return edits;
}

/** Compares sequences of line ids that are below `idLimit`. */
export class Aligner {
  /** All zero between uses. It is shared, so that a comparison costs only its own lines. */
  readonly #counts: Int32Array;

  constructor(
    idLimit: number,
    private readonly budget: Budget,
  ) {
    this.#counts = new Int32Array(idLimit);
  }

  /** In order, and with an unchanged line between any two. */
  edits(a: Int32Array, b: Int32Array): Edit[] {
    this.budget.spend(SETUP_STEPS);
    const [head, tail] = commonEnds(a, b);
    const [linesA, linesB] = [this.#matchable(a, b, head, tail), this.#matchable(b, a, head, tail)];
    const found = changedLines(
      linesA.map((line) => a[line]!),
      linesB.map((line) => b[line]!),
      this.budget,
    );
    const [removed, added] = [new Uint8Array(a.length), new Uint8Array(b.length)];
    removed.fill(1, head, a.length - tail);
    added.fill(1, head, b.length - tail);
    linesA.forEach((line, i) => (removed[line] = found[0][i]!));
    linesB.forEach((line, i) => (added[line] = found[1][i]!));
    slide(a, removed, added, this.budget);
    slide(b, added, removed, this.budget);
    return editsOf(removed, added);
  }

  /** The lines between the common ends for which a match is sought. The others there count as changed. */
  #matchable(ids: Int32Array, other: Int32Array, head: number, tail: number): Int32Array {
    const kinds = this.#kindsOf(ids.subarray(head, ids.length - tail), other, roughRoot(ids.length) - 1);
    const mayStray = kinds.includes(ABSENT);
    const lines = new Int32Array(kinds.length);
    let count = 0;
    kinds.forEach((kind, i) => {
      if (kind === RARE || (kind === FREQUENT && !(mayStray && isStray(kinds, i)))) lines[count++] = head + i;
    });
    return lines.subarray(0, count);
  }

  #kindsOf(ids: Int32Array, other: Int32Array, rareCount: number): Uint8Array {
    const [counts, limit] = [this.#counts, Math.min(rareCount, MAX_RARE_COUNT)];
    const kinds = new Uint8Array(ids.length);
    other.forEach((id) => counts[id]!++);
    ids.forEach((id, i) => (kinds[i] = counts[id] === 0 ? ABSENT : counts[id]! <= limit ? RARE : FREQUENT));
    other.forEach((id) => (counts[id] = 0));
    return kinds;
  }
}
