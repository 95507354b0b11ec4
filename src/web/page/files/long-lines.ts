/** Shortens lines that are too long to show, and keeps what changed in them. */
import { diffChars } from 'diff';
import type { ChangeData } from 'react-diff-view';

const GAP = ' […] ';
/** How much of what is the same stays on each side of a change. */
const AROUND = 60;
const [MAX_EDITS, MAX_COMPARED] = [400, 200_000];

type Part = { value: string; added?: boolean; removed?: boolean };

function withoutMiddle(text: string, head: number, tail: number): string {
  if (text.length <= head + tail + GAP.length) return text;
  return (text.slice(0, head) + GAP + text.slice(text.length - tail)).toWellFormed();
}

function partsOf(old: string, fresh: string): Part[] {
  const shorter = Math.min(old.length, fresh.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === fresh[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === fresh.at(-1 - end)) end++;
  const [gone, come] = [old.slice(start, old.length - end), fresh.slice(start, fresh.length - end)];
  const found = gone.length > MAX_COMPARED ? undefined : diffChars(gone, come, { maxEditLength: MAX_EDITS });
  const middle = found ?? [
    { value: gone, removed: true },
    { value: come, added: true },
  ];
  return [{ value: old.slice(0, start) }, ...middle, { value: old.slice(old.length - end) }];
}

function shortenPair(old: ChangeData, fresh: ChangeData, limit: number): void {
  const parts = partsOf(old.content, fresh.content).map((part) => {
    const kept = part.added || part.removed ? limit / 2 : AROUND;
    return { ...part, value: withoutMiddle(part.value, kept, kept) };
  });
  const textWithout = (flag: 'added' | 'removed'): string =>
    parts.map((part) => (part[flag] ? '' : part.value)).join('');
  [old.content, fresh.content] = [textWithout('added'), textWithout('removed')];
}

/** Each removed line must be followed by the one that replaces it. Returns whether any line was too long. */
export function shorten(changes: ChangeData[], limit: number): boolean {
  const isLong = ({ content }: ChangeData): boolean => content.length > limit;
  const hasLong = changes.some(isLong);
  for (let i = 0; hasLong && i < changes.length; i++) {
    const [line, next] = [changes[i]!, changes[i + 1]];
    if (line.type === 'delete' && next?.type === 'insert') {
      if (isLong(line) || isLong(next)) shortenPair(line, next, limit);
      i++;
    } else line.content = withoutMiddle(line.content, limit / 2, limit / 2);
  }
  return hasLong;
}
