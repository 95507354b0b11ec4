/** The places at which a three-way merge has something to decide. */
import type { Aligner, Edit } from './align/align.js';
import type { Span, Text } from './text.js';

/** The lines that each side has in one place, and whose the merge takes. */
export interface Region {
  take: 'ours' | 'theirs' | 'conflict';
  ours: Span;
  theirs: Span;
}

/** Conflicts with no more lines than this between them read better as one. */
const MAX_LINES_JOINED = 3;

/** Goes through one side's edits of the base. */
class Cursor {
  #index = 0;

  constructor(private readonly edits: Edit[]) {}

  get nextStart(): number {
    return this.edits[this.#index]?.from[0] ?? Infinity;
  }

  take(): Edit {
    return this.edits[this.#index++]!;
  }

  /** Where this side has a line of the base that lies between the edits that were taken and the next. */
  place(line: number): number {
    const last = this.edits[this.#index - 1];
    return last ? line + last.to[1] - last.from[1] : line;
  }
}

function idsOf({ ids }: Text, span: Span): Int32Array {
  return ids.subarray(...span);
}

function isSame(a: ArrayLike<number>, b: Int32Array | Span): boolean {
  return a.length === b.length && b.every((value, i) => value === a[i]);
}

/** Takes the next edit and all that overlap or touch it, as the region that they cover and the edits themselves. */
function takeRegion(ours: Cursor, theirs: Cursor): [Region, Edit[]] {
  let end = Math.min(ours.nextStart, theirs.nextStart);
  const [ourStart, theirStart] = [ours.place(end), theirs.place(end)];
  const [edits, sides] = [[] as Edit[], new Set<Cursor>()];
  while (Math.min(ours.nextStart, theirs.nextStart) <= end) {
    const side = ours.nextStart <= end ? ours : theirs;
    sides.add(side);
    edits.push(side.take());
    end = Math.max(end, edits.at(-1)!.from[1]);
  }
  const take = sides.size > 1 ? 'conflict' : sides.has(ours) ? 'ours' : 'theirs';
  return [{ take, ours: [ourStart, ours.place(end)], theirs: [theirStart, theirs.place(end)] }, edits];
}

/** Leaves in conflict only the lines in which the two sides differ. */
function narrowed(region: Region, ours: Text, theirs: Text, aligner: Aligner): Region[] {
  const shift = ([start, end]: Span, [by]: Span): Span => [start + by, end + by];
  return aligner.edits(idsOf(ours, region.ours), idsOf(theirs, region.theirs)).map(({ from, to }) => ({
    take: 'conflict',
    ours: shift(from, region.ours),
    theirs: shift(to, region.theirs),
  }));
}

/** Adds a region, or joins two conflicts that have little between them. */
function append(regions: Region[], region: Region, ours: Text): void {
  const last = regions.at(-1);
  if (last?.take === 'conflict' && region.take === 'conflict') {
    const between: Span = [last.ours[1], region.ours[0]];
    if (between[1] - between[0] <= MAX_LINES_JOINED || !ours.hasLetterOrDigit(between)) {
      [last.ours[1], last.theirs[1]] = [region.ours[1], region.theirs[1]];
      return;
    }
  }
  regions.push(region);
}

/** In order. Outside them, the two sides are the same. */
export function regionsOf(base: Text, ours: Text, theirs: Text, aligner: Aligner): Region[] {
  const cursorOf = (side: Text): Cursor => new Cursor(aligner.edits(base.ids, side.ids));
  const [ourEdits, theirEdits] = [cursorOf(ours), cursorOf(theirs)];
  const regions: Region[] = [];
  while (Math.min(ourEdits.nextStart, theirEdits.nextStart) < Infinity) {
    const [region, edits] = takeRegion(ourEdits, theirEdits);
    if (region.take !== 'conflict') regions.push(region);
    else if (!isSame(idsOf(ours, region.ours), idsOf(theirs, region.theirs)))
      for (const part of narrowed(region, ours, theirs, aligner)) append(regions, part, ours);
    // Git joins conflicts across one edit that both sides made, but not across different edits with one result.
    else if (edits.length > 2 || !isSame(edits[0]!.from, edits[1]!.from))
      regions.push({ ...region, take: 'ours' });
  }
  return regions;
}
