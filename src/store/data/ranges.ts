export type Range = readonly [start: number, end: number];

/** The same bytes as ranges that are sorted and neither overlap nor touch. */
export function union(ranges: readonly Range[]): Range[] {
  const merged: [number, number][] = [];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** The parts of a union that lie in `[start, end)`. */
export function clip(ranges: readonly Range[], start: number, end: number): Range[] {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ranges[middle]![1] <= start) low = middle + 1;
    else high = middle;
  }
  const inside: Range[] = [];
  for (let range; (range = ranges[low++]) && range[0] < end;)
    inside.push([Math.max(range[0], start), Math.min(range[1], end)]);
  return inside;
}

/** What a union leaves out of `[0, end)`. */
export function gapsIn(ranges: readonly Range[], end: number): Range[] {
  const gaps = [...ranges, [end, end] as const].map(([start], i): Range => [ranges[i - 1]?.[1] ?? 0, start]);
  return gaps.filter(([from, to]) => from < to);
}

/** The parts of one union that another leaves out. */
export function subtract(ranges: readonly Range[], others: readonly Range[]): Range[] {
  return ranges.flatMap(([start, end]) => clip(gapsIn(clip(others, start, end), end), start, end));
}

export function sizeOf(ranges: readonly Range[]): number {
  return ranges.reduce((sum, [start, end]) => sum + end - start, 0);
}
