/** A three-way merge of one file's lines, byte for byte, with the results of `git merge-file`. */
import type { Choice, Overlap } from '../../../api/results/index.js';
import { Aligner } from './align/align.js';
import { Budget } from './budget.js';
import { BYTES, decode, encode, type Encoding, encodingOf, hasBom, withoutBom } from './encoding.js';
import { type Region, regionsOf } from './regions.js';
import { lineCount, type Span, Text } from './text.js';

export interface MergeOptions {
  /** `markers` writes both sides of each conflict between git's markers, and `theirs` takes their side of it. */
  onConflict: 'refuse' | 'markers' | 'theirs';
  /** What the markers call the sides. */
  labels?: { ours: string; theirs: string };
  /** In place of markers, what stays of each conflict. Ours does where there is no choice. */
  choices?: (Choice | null)[];
}

export interface Merged {
  /** Undefined if conflicts were to be refused, or if the file cannot be merged by lines. */
  data: Uint8Array | undefined;
  /** Counts those that `onConflict` settled too. A file that cannot be merged by lines is one conflict. */
  conflicts: number;
  /** Given with `choices`. */
  overlaps?: Overlap[];
}

type Three<T> = [base: T, ours: T, theirs: T];

interface Plan {
  texts: Three<Text>;
  regions: Region[];
  conflicts: number;
}

/** A larger file is not merged by lines. */
export const MAX_MERGE_BYTES = 32 << 20;
/** A few seconds of work. */
const MAX_STEPS = 250_000_000;
const SHOWN_LENGTH = 20_000;
const LABELS = { ours: 'ours', theirs: 'theirs' };

function planOf(files: Buffer[], encoding: Encoding, budget: Budget): Plan | undefined {
  const texts = Text.split(files, encoding, budget) as Three<Text> | undefined;
  if (!texts) return undefined;
  const regions = regionsOf(...texts, new Aligner(lineCount(texts), budget));
  return { texts, regions, conflicts: regions.filter(({ take }) => take === 'conflict').length };
}

/** That of the line before the conflict on each side, and of the base's first. Where those differ, it is LF. */
function markerEndOf([base, ours, theirs]: Three<Text>, region: Region): string {
  const before = (text: Text, [start]: Span): string => text.endOf(Math.max(start - 1, 0));
  const ends = [base.endOf(0), before(ours, region.ours), before(theirs, region.theirs)].filter(Boolean);
  return new Set(ends).size === 1 ? ends[0]! : '\n';
}

function marked(texts: Three<Text>, region: Region, encoding: Encoding, labels = LABELS): Buffer[] {
  const lineEnd = markerEndOf(texts, region);
  const marker = (sign: string, label = ''): Buffer =>
    encode(sign.repeat(7) + (label && ` ${label.replace(/\p{Cc}/gu, ' ')}`) + lineEnd, encoding);
  const side = (text: Text, span: Span): Buffer[] =>
    span[0] === span[1] || text.endOf(span[1] - 1)
      ? [text.bytes(span)]
      : [text.bytes(span), encode(lineEnd, encoding)];
  return [
    marker('<', labels.ours),
    ...side(texts[1], region.ours),
    marker('='),
    ...side(texts[2], region.theirs),
    marker('>', labels.theirs),
  ];
}

function chosen(texts: Three<Text>, region: Region, encoding: Encoding, choice?: Choice | null): Buffer[] {
  const [ours, theirs] = [texts[1].bytes(region.ours), texts[2].bytes(region.theirs)];
  if (choice !== 'both') return [choice === 'incoming' ? theirs : ours];
  const isUnended = ours.length > 0 && theirs.length > 0 && !texts[1].endOf(region.ours[1] - 1);
  return [ours, encode(isUnended ? markerEndOf(texts, region) : '', encoding), theirs];
}

function overlapsOf({ texts: [, ours, theirs], regions }: Plan, encoding: Encoding): Overlap[] {
  const shown = (data: Buffer, text = decode(data, encoding)): string =>
    text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}[…]` : text;
  return regions
    .filter(({ take }) => take === 'conflict')
    .map((region) => ({
      line: region.ours[0] + 1,
      current: shown(ours.bytes(region.ours)),
      incoming: shown(theirs.bytes(region.theirs)),
    }));
}

/** Our file, with each region replaced that is not ours. */
function render({ texts, regions }: Plan, encoding: Encoding, options: MergeOptions): Buffer {
  const [, ours, theirs] = texts;
  const pieces: Buffer[] = [];
  let [line, settled] = [0, 0];
  for (const region of regions.filter(({ take }) => take !== 'ours')) {
    pieces.push(ours.bytes([line, region.ours[0]]));
    if (region.take === 'theirs' || options.onConflict === 'theirs') pieces.push(theirs.bytes(region.theirs));
    else if (options.choices) pieces.push(...chosen(texts, region, encoding, options.choices[settled++]));
    else pieces.push(...marked(texts, region, encoding, options.labels));
    line = region.ours[1];
  }
  return Buffer.concat([...pieces, ours.bytes([line, ours.length])]);
}

/** The BOM merges like a line of its own. A side that is empty says nothing about it. */
function withBom(body: Buffer, files: Three<Buffer>, encoding: Encoding): Buffer {
  const [base, ...sides] = files;
  const opinions = sides.filter(({ length }) => length > 0).map((side) => hasBom(side, encoding));
  const isKept = hasBom(base, encoding) ? !opinions.includes(false) : opinions.includes(true);
  return isKept && (body.length > 0 || opinions.length === 2) ? Buffer.concat([encoding.bom, body]) : body;
}

function mergeTexts(
  files: Three<Buffer>,
  encoding: Encoding,
  options: MergeOptions,
  budget: Budget,
): Merged | undefined {
  // Git takes a UTF-8 BOM for a part of the first line. Where that merges cleanly, its result stands.
  if (encoding === BYTES && files.some((data) => hasBom(data, BYTES))) {
    const plan = planOf(files, BYTES, budget);
    if (plan?.conflicts === 0) return { data: render(plan, BYTES, options), conflicts: 0 };
  }
  const bodies = files.map((data) => withoutBom(data, encoding));
  const plan = planOf(bodies, encoding, budget);
  if (!plan) return undefined;
  const { conflicts } = plan;
  if (conflicts > 0 && options.onConflict === 'refuse') return { data: undefined, conflicts };
  const data = withBom(render(plan, encoding, options), files, encoding);
  return { data, conflicts, ...(options.choices && { overlaps: overlapsOf(plan, encoding) }) };
}

function mergeFiles(files: Three<Buffer>, options: MergeOptions): Merged | undefined {
  if (files.some(({ length }) => length > MAX_MERGE_BYTES)) return undefined;
  const encodings = new Set(files.filter(({ length }) => length > 0).map(encodingOf));
  if (encodings.has(undefined)) return undefined;
  const [base, ours, theirs] = files;
  if (base.equals(ours)) return { data: theirs, conflicts: 0 };
  if (base.equals(theirs) || ours.equals(theirs)) return { data: ours, conflicts: 0 };
  if (encodings.size > 1) return undefined;
  return Budget.run(MAX_STEPS, (budget) => mergeTexts(files, [...encodings][0]!, options, budget));
}

/**
 * Edits that overlap or touch are a conflict, unless they are the same. These cannot be merged by lines: binary
 * content, sides whose code units differ, and a file that is too large or takes too many steps to compare.
 */
export function mergeLines(
  base: Uint8Array,
  ours: Uint8Array,
  theirs: Uint8Array,
  options: MergeOptions,
): Merged {
  const files = [base, ours, theirs].map((data) => Buffer.from(data.buffer, data.byteOffset, data.length));
  return mergeFiles(files as Three<Buffer>, options) ?? { data: undefined, conflicts: 1 };
}
