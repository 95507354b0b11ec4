/** Marks the words that changed within a line. */
import { diffWordsWithSpace } from 'diff';
import { type HunkData, pickRanges, type RangeTokenNode, type TokenizeEnhancer } from 'react-diff-view';

const MAX_EDITS = 60;

interface Line {
  content: string;
  lineNumber: number;
}

function inkOf(text: string): number {
  return text.replace(/\s/g, '').length;
}

/** Lines that share less than half of the shorter one are no edit of each other, and marks would be noise. */
function editsOf(old: Line, fresh: Line): RangeTokenNode[][] {
  const parts = diffWordsWithSpace(old.content, fresh.content, { maxEditLength: MAX_EDITS }) ?? [];
  const shared = parts.reduce(
    (sum, { added, removed, value }) => sum + (added || removed ? 0 : inkOf(value)),
    0,
  );
  if (shared * 2 < Math.min(inkOf(old.content), inkOf(fresh.content))) return [[], []];
  return [old, fresh].map(({ lineNumber }, side) => {
    const ranges: RangeTokenNode[] = [];
    let start = 0;
    for (const { added, removed, value } of parts.filter((part) => !(side ? part.removed : part.added))) {
      if (added || removed) ranges.push({ type: 'edit', lineNumber, start, length: value.length });
      start += value.length;
    }
    return ranges;
  });
}

/** In `hunks`, each removed line must be followed by the one that replaces it. */
export function markWords(hunks: HunkData[]): TokenizeEnhancer {
  const edits = hunks.flatMap(({ changes }) =>
    changes.flatMap((old, i) => {
      const fresh = changes[i + 1];
      return old.type === 'delete' && fresh?.type === 'insert' ? [editsOf(old, fresh)] : [];
    }),
  );
  return pickRanges(
    edits.flatMap(([removed]) => removed!),
    edits.flatMap(([, added]) => added!),
  );
}
