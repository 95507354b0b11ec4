/** Finds and colours the lines that differ. This runs in a worker. */
import { structuredPatch, type StructuredPatchHunk } from 'diff';
import { common, createLowlight } from 'lowlight';
import { type ChangeData, getChangeKey, type HunkData, type HunkTokens, tokenize } from 'react-diff-view';
import { extensionOf, visible } from '../text.js';
import { markWords } from './edits.js';
import { shorten } from './long-lines.js';

export type Sides = [before: ArrayBuffer | undefined, after: ArrayBuffer | undefined];

export interface Question {
  sides: Sides;
  path: string;
  isUtf8: boolean;
  whole: boolean;
  /** The most lines to give. */
  limit: number;
}

export interface Compared {
  hunks: HunkData[];
  /** The same, with each removed line beside the one that replaces it. */
  paired: HunkData[];
  tokens: HunkTokens | null;
  /** The keys of lines that end a file without a newline. */
  unterminated: string[];
  left: number;
  timedOut: boolean;
  isShortened: boolean;
}

const TIMEOUT_MS = 1000;
const MAX_COLOURED_LENGTH = 300_000;
const [LINE_LENGTH, WHOLE_LINE_LENGTH] = [2000, 100_000];

const lowlight = createLowlight(common);
lowlight.registerAlias({ xml: ['vue', 'svelte', 'htm'], ini: ['env', 'cfg'] });
const refractor = {
  highlight: (text: string, language: string): unknown => lowlight.highlight(language, text).children,
};

/** Line endings show only where they are not all CRLF, since then they may be what changed. */
function decode({ sides, isUtf8 }: Question): [string, string] {
  const decoder = new TextDecoder(isUtf8 ? 'utf-8' : 'windows-1252', { ignoreBOM: true });
  const texts = sides.map((side) => decoder.decode(side));
  const isCrlf = !texts.some((text) => /(?<!\r)\n/.test(text));
  return texts.map((text) => visible(isCrlf ? text.replaceAll('\r\n', '\n') : text)) as [string, string];
}

function replacement(before: string, after: string): StructuredPatchHunk {
  const [gone] = structuredPatch('', '', before, '').hunks;
  const [come] = structuredPatch('', '', '', after).hunks;
  const lines = [gone, come].flatMap((hunk) => hunk?.lines ?? []);
  return { oldStart: 1, oldLines: gone?.oldLines ?? 0, newStart: 1, newLines: come?.newLines ?? 0, lines };
}

function toHunk({ lines, ...range }: StructuredPatchHunk, unterminated: string[]): HunkData {
  const { oldStart, oldLines, newStart, newLines } = range;
  const changes: ChangeData[] = [];
  let [old, fresh] = [oldStart, newStart];
  for (const line of lines) {
    const content = line.slice(1);
    if (line[0] === '\\') unterminated.push(getChangeKey(changes.at(-1)!));
    else if (line[0] === '+') changes.push({ type: 'insert', isInsert: true, content, lineNumber: fresh++ });
    else if (line[0] === '-') changes.push({ type: 'delete', isDelete: true, content, lineNumber: old++ });
    else
      changes.push({ type: 'normal', isNormal: true, content, oldLineNumber: old++, newLineNumber: fresh++ });
  }
  const content = `@@ -${oldLines && oldStart},${oldLines} +${newLines && newStart},${newLines} @@`;
  return { ...range, content, changes };
}

function paired(hunk: HunkData): HunkData {
  const changes: ChangeData[] = [];
  let removed: ChangeData[] = [];
  for (const change of hunk.changes) {
    if (change.type === 'delete') removed.push(change);
    else if (change.type === 'insert') changes.push(...removed.splice(0, 1), change);
    else {
      changes.push(...removed, change);
      removed = [];
    }
  }
  return { ...hunk, changes: [...changes, ...removed] };
}

function tokensOf(hunks: HunkData[], path: string, [before, after]: [string, string]): HunkTokens | null {
  if (Math.max(before.length, after.length) > MAX_COLOURED_LENGTH) return null;
  const language = extensionOf(path);
  const options = { oldSource: before, enhancers: [markWords(hunks)] };
  return tokenize(
    hunks,
    lowlight.registered(language) ? { ...options, highlight: true, refractor, language } : options,
  );
}

export function compare(question: Question): Compared {
  const texts = decode(question);
  const context = question.whole ? Number.MAX_SAFE_INTEGER : 3;
  const found = structuredPatch('', '', ...texts, '', '', { context, timeout: TIMEOUT_MS })?.hunks;
  const [hunks, unterminated] = [[] as HunkData[], [] as string[]];
  let room = question.limit;
  for (const hunk of found ?? [replacement(...texts)]) {
    if (room > 0) hunks.push(toHunk({ ...hunk, lines: hunk.lines.slice(0, room) }, unterminated));
    room -= hunk.lines.length;
  }
  const pairs = hunks.map(paired);
  const limit = question.whole ? WHOLE_LINE_LENGTH : LINE_LENGTH;
  const isShortened = pairs.filter(({ changes }) => shorten(changes, limit)).length > 0;
  // Colours come from the whole source, which shortened lines no longer match.
  const tokens = isShortened
    ? tokenize(pairs, { enhancers: [markWords(pairs)] })
    : tokensOf(pairs, question.path, texts);
  return {
    hunks,
    paired: pairs,
    tokens,
    unterminated,
    isShortened,
    left: Math.max(-room, 0),
    timedOut: !found && texts.every(Boolean),
  };
}
