/**
 * Myers's O(ND) difference algorithm, in linear space. It breaks ties as git does, and settles for a longer
 * edit script when git does, since either decides which of several equal lines counts as the changed one.
 */
import type { Budget } from '../budget.js';

/** Up to this many edits from each end, the search is exact. */
const EXACT_COST = 256;
/** This many equal lines in a row are taken for a part of the right path. */
const LONG_RUN = 20;

/** The lines `left` to `right` of the first sequence, against `top` to `bottom` of the second. */
interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
  /** Whether it is known to be cheap, so that no shortcut is taken in it. */
  isExact: boolean;
}

/** A place on diagonal `k`: `x` lines of the first sequence and `x - k` of the second away from a corner. */
interface Point {
  x: number;
  k: number;
}

/** The power of two above the square root. */
export function roughRoot(n: number): number {
  return 2 ** Math.ceil((32 - Math.clz32(n)) / 2);
}

/** How far the paths of one cost reach from a corner of a box. The backward one sees the box turned round. */
class Frontier {
  readonly #reach: Int32Array;
  readonly #middle: number;
  #box!: Box;
  #width = 0;
  #height = 0;
  #originA = 0;
  #originB = 0;
  /** Every second diagonal from `low` to `high` has a path. */
  #low = 0;
  #high = 0;
  sawLongRun = false;

  constructor(
    private readonly a: Int32Array,
    private readonly b: Int32Array,
    private readonly direction: 1 | -1,
    maxCost: number,
  ) {
    this.#middle = Math.min(maxCost, a.length + b.length) + 1;
    this.#reach = new Int32Array(2 * this.#middle + 1);
  }

  start(box: Box): void {
    this.#box = box;
    [this.#width, this.#height] = [box.right - box.left, box.bottom - box.top];
    [this.#originA, this.#originB] =
      this.direction > 0 ? [box.left, box.top] : [box.right - 1, box.bottom - 1];
    this.#low = this.#high = this.#reach[this.#middle] = 0;
  }

  /** Allows each path one more edit, and returns the steps that this took. */
  advance(): number {
    const [reach, middle] = [this.#reach, this.#middle];
    if (this.#low === -this.#height) this.#low++;
    else reach[middle + --this.#low - 1] = -1;
    if (this.#high === this.#width) this.#high--;
    else reach[middle + ++this.#high + 1] = -1;
    let steps = 0;
    this.sawLongRun = false;
    for (let k = this.#low; k <= this.#high; k += 2) {
      const start = Math.max(reach[middle + k - 1]! + 1, reach[middle + k + 1]!);
      const run = this.#runFrom(start, start - k);
      reach[middle + k] = start + run;
      if (run > LONG_RUN) this.sawLongRun = true;
      steps += run + 1;
    }
    return steps;
  }

  /** Where a path has met one that comes from the other corner. */
  meeting(other: Frontier): Point | undefined {
    const skew = this.#width - this.#height;
    const [low, high] = [Math.max(this.#low, skew - other.#high), Math.min(this.#high, skew - other.#low)];
    if ((skew - this.#low - other.#low) % 2 !== 0) return undefined;
    for (let k = this.direction > 0 ? high : low; low <= k && k <= high; k -= 2 * this.direction) {
      const x = this.#reach[this.#middle + k]!;
      if (x + other.#reach[other.#middle + skew - k]! >= this.#width) return { x, k };
    }
    return undefined;
  }

  /** The end of a long run that lies far ahead for its cost. */
  shortcut(cost: number): Point | undefined {
    return this.#best((x, k) => {
      const [y, lead] = [x - k, 2 * x - k - Math.abs(k)];
      const isInside = Math.min(x, y) >= LONG_RUN && x < this.#width && y < this.#height;
      return isInside && lead > 4 * cost && this.#runFrom(x - LONG_RUN, y - LONG_RUN) >= LONG_RUN ? lead : -1;
    });
  }

  furthest(): Point {
    return this.#best((x, k) => progressOf({ x, k }))!;
  }

  /** The two boxes that remain if the path goes through `point`. The one that was searched is cheap. */
  cutAt({ x, k }: Point, isExact: boolean): Box[] {
    const { left, top, right, bottom } = this.#box;
    const isForward = this.direction > 0;
    const [a, b] = isForward ? [left + x, top + x - k] : [right - x, bottom - x + k];
    return [
      { left, top, right: a, bottom: b, isExact: isExact || isForward },
      { left: a, top: b, right, bottom, isExact: isExact || !isForward },
    ];
  }

  #runFrom(x: number, y: number): number {
    const { a, b, direction } = this;
    const limit = Math.min(this.#width - x, this.#height - y);
    let [i, j, run] = [this.#originA + direction * x, this.#originB + direction * y, 0];
    for (; run < limit && a[i] === b[j]; i += direction, j += direction) run++;
    return run;
  }

  /** Of equal scores, the one nearest to the box's top right corner wins. A negative score does not count. */
  #best(scoreOf: (x: number, k: number) => number): Point | undefined {
    let [best, bestScore]: [Point | undefined, number] = [undefined, -1];
    const first = this.direction > 0 ? this.#high : this.#low;
    for (let k = first; this.#low <= k && k <= this.#high; k -= 2 * this.direction) {
      const x = Math.min(this.#reach[this.#middle + k]!, this.#width, this.#height + k);
      const score = scoreOf(x, k);
      if (score > bestScore) [best, bestScore] = [{ x, k }, score];
    }
    return best;
  }
}

function progressOf({ x, k }: Point): number {
  return 2 * x - k;
}

function divide(box: Box, forward: Frontier, backward: Frontier, maxCost: number, budget: Budget): Box[] {
  const frontiers = [forward, backward];
  for (const frontier of frontiers) frontier.start(box);
  for (let cost = 1; cost <= maxCost; cost++) {
    for (const frontier of frontiers) {
      budget.spend(frontier.advance());
      const point = frontier.meeting(frontier === forward ? backward : forward);
      if (point) return frontier.cutAt(point, true);
    }
    if (box.isExact || cost <= EXACT_COST || !(forward.sawLongRun || backward.sawLongRun)) continue;
    for (const frontier of frontiers) {
      const point = frontier.shortcut(cost);
      if (point) return frontier.cutAt(point, false);
    }
  }
  const [ahead, behind] = [forward.furthest(), backward.furthest()];
  return progressOf(ahead) > progressOf(behind) ? forward.cutAt(ahead, false) : backward.cutAt(behind, false);
}

/** The box without the lines that are equal at its start and at its end. */
function trim(a: Int32Array, b: Int32Array, { left, top, right, bottom, isExact }: Box): Box {
  for (; left < right && top < bottom && a[left] === b[top]; top++) left++;
  for (; left < right && top < bottom && a[right - 1] === b[bottom - 1]; bottom--) right--;
  return { left, top, right, bottom, isExact };
}

/** How many lines are equal at the start of both sequences, and how many more at their end. */
export function commonEnds(a: Int32Array, b: Int32Array): [head: number, tail: number] {
  const { left, right } = trim(a, b, wholeOf(a, b));
  return [left, a.length - right];
}

function wholeOf(a: Int32Array, b: Int32Array): Box {
  return { left: 0, top: 0, right: a.length, bottom: b.length, isExact: false };
}

/** For each sequence, a 1 for each line that the other does not keep. */
export function changedLines(a: Int32Array, b: Int32Array, budget: Budget): [Uint8Array, Uint8Array] {
  const [removed, added] = [new Uint8Array(a.length), new Uint8Array(b.length)];
  const maxCost = Math.max(EXACT_COST, roughRoot(a.length + b.length + 3));
  const [forward, backward] = [new Frontier(a, b, 1, maxCost), new Frontier(a, b, -1, maxCost)];
  for (const boxes = [wholeOf(a, b)]; boxes.length > 0;) {
    const box = trim(a, b, boxes.pop()!);
    if (box.left < box.right && box.top < box.bottom) {
      boxes.push(...divide(box, forward, backward, maxCost, budget));
    } else {
      removed.fill(1, box.left, box.right);
      added.fill(1, box.top, box.bottom);
    }
  }
  return [removed, added];
}
