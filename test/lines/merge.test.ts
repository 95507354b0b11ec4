import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { MAX_MERGE_BYTES, mergeLines, type MergeOptions } from '../../src/history/diff/lines/merge.js';
import { announce, count, NO_TIME_LIMIT, projectRoot, Random } from '../support/index.js';
import { KINDS, type Three } from './cases.js';

const MODES = ['refuse', 'markers', 'theirs'] as const;
const UNMERGEABLE = { data: undefined, conflicts: 1 };

/** A string stands for its Latin-1 bytes. */
function merge(
  files: (string | Buffer)[],
  onConflict: MergeOptions['onConflict'] = 'refuse',
  labels?: MergeOptions['labels'],
) {
  const sides = files.map((file) => (typeof file === 'string' ? Buffer.from(file, 'latin1') : file));
  const { data, conflicts } = mergeLines(...(sides as Three<Buffer>), { onConflict, labels });
  return { data: data && Buffer.from(data).toString('latin1'), conflicts };
}

const clean = (data: string) => ({ data, conflicts: 0 });
const textOf = (lines: unknown[]) => lines.map((line) => `${line}\n`).join('');
const seq = (length: number) => Array.from({ length }, (_, i) => String(i));
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const utf32 = (text: string) =>
  Buffer.from(Uint32Array.from(`\ufeff${text}`, (c) => c.codePointAt(0)!).buffer);
const BOM = '\xef\xbb\xbf';

const FORMS: Record<string, (text: string) => Buffer> = {
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  CR: (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'UTF-16LE': utf16,
  'UTF-16BE': (text) => utf16(text).swap16(),
  'UTF-16LE with CRLF': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'UTF-16BE with CR': (text) => utf16(text.replaceAll('\n', '\r')).swap16(),
  'UTF-32LE': utf32,
  'UTF-32BE': (text) => utf32(text).swap32(),
};

test('an overlap is refused, marked or settled for their side, and the other edits merge', () => {
  const files = ['1\n2\n3\n4\n5', 'a\n2\n3\n4\nmine', '1\n2\nc\n4\nyours'];
  expect(MODES.map((mode) => merge(files, mode, { ours: 'live', theirs: 'turn\n1' }))).toEqual([
    { data: undefined, conflicts: 1 },
    { data: 'a\n2\nc\n4\n<<<<<<< live\nmine\n=======\nyours\n>>>>>>> turn 1\n', conflicts: 1 },
    { data: 'a\n2\nc\n4\nyours', conflicts: 1 },
  ]);
});

test.each([
  ['the same edit on both sides', '1\n2\n3\n4\n5\n', 'a\n2\nc\n4\n5\n', '1\n2\nc\n4\ne\n', 'a\n2\nc\n4\ne\n'],
  ['mixed line ends', '1\r\n2\n3\r4\n', 'a\r\n2\n3\r4\n', '1\r\n2\nc\r4\r\n', 'a\r\n2\nc\r4\r\n'],
  ['a line with LF after lines with CR', '1\r2\r3\r', '1\r2\r3\r4\n', 'a\r2\r3\r', 'a\r2\r3\r4\n'],
  ['a final newline that goes', '1\n2\n3\n', '1\n2\n3', 'a\n2\n3\n', 'a\n2\n3'],
  ['Latin-1', '\xe9\n2\n\xff\n', '\xe8\n2\n\xff\n', '\xe9\n2\n\x85\n', '\xe8\n2\n\x85\n'],
  ['Shift-JIS', '\x95\\\n2\n3\n', '\x83\\\n2\n3\n', '\x95\\\n2\n\x93\xfa\n', '\x83\\\n2\n\x93\xfa\n'],
  ['a new first line after a BOM', `${BOM}1\n2\n`, `${BOM}0\n1\n2\n`, `${BOM}1\nb\n`, `${BOM}0\n1\nb\n`],
  ['a BOM that comes', '1\n2\n', `${BOM}1\n2\n`, 'a\n2\n', `${BOM}a\n2\n`],
  ['a BOM that goes', `${BOM}1\n2\n`, `${BOM}a\n2\n`, '1\n2\n', 'a\n2\n'],
  ['a file that one side empties', '1\n', '', '1\n', ''],
  ['nothing at all', '', '', '', ''],
])('%s merges, whichever side is ours', (_, base, ours, theirs, merged) => {
  expect([merge([base, ours, theirs]), merge([base, theirs, ours])]).toEqual([clean(merged), clean(merged)]);
});

test('markers come after the BOM, and have the line ends of two new files', () => {
  expect(merge(['', `${BOM}a\r\n`, `${BOM}b\r\n`], 'markers').data).toBe(
    `${BOM}<<<<<<< ours\r\na\r\n=======\r\nb\r\n>>>>>>> theirs\r\n`,
  );
});

test('an empty side goes with any encoding', () => {
  const [base, edited] = [utf16('1\n'), utf16('a\n')];
  expect(merge([base, '', edited], 'theirs').data).toBe(edited.toString('latin1'));
  expect(merge([base, edited, ''], 'theirs').data).toBe('');
});

test.each(Object.keys(FORMS))('a file in %s merges as it does in UTF-8 with LF', (name) => {
  const [random, form] = [new Random(), FORMS[name]];
  const labels = { ours: 'é', theirs: '😀' };
  for (let i = 0; i < count('ENCODED_MERGES', 30, 2000); i++) {
    // In UTF-16 and UTF-32, these have the bytes of LF and of CR in them.
    const texts = KINDS['tiny alphabets'](random).map((lines) =>
      textOf([...lines, 'z']).replaceAll('}', 'ਊĀ\u0d0a😊'),
    );
    for (const mode of MODES) {
      const { data, conflicts } = merge(
        texts.map((text) => Buffer.from(text)),
        mode,
        labels,
      );
      const expected = data && form(Buffer.from(data, 'latin1').toString()).toString('latin1');
      expect(merge(texts.map(form), mode, labels)).toEqual({ data: expected, conflicts });
    }
  }
});

test('a clean merge keeps each new line of either side, once', NO_TIME_LIMIT, () => {
  const [random, total] = [new Random(), count('KEPT_LINES', 500, 100_000)];
  let merged = 0;
  announce(`${total} merges with new lines`);
  for (let i = 0; i < total; i++) {
    const files = KINDS['tiny alphabets'](random);
    const added = ['new 0', 'new 1', 'new 2'];
    for (const [lines, line] of added.map((line, n) => [files[1 + (n % 2)], line] as const))
      lines.splice(random.below(lines.length + 1), 0, line);
    const { data } = merge(files.map(textOf));
    if (data === undefined) continue;
    expect(data.match(/^new \d$/gm)?.sort()).toEqual(added);
    merged++;
  }
  expect(merged).toBeGreaterThan(total / 20);
});

describe('what cannot be merged by lines is one conflict, whatever was asked for', () => {
  test.each([
    ['a zero byte', ['1\n2\n3\n', 'a\n2\n3\n', `1\n2\n${'x'.repeat(9000)}\0\n`]],
    ['UTF-16 without a BOM', ['1\n2\n3\n', 'a\n2\n3\n', '1\n2\nc\n'].map((text) => utf16(text).subarray(2))],
    ['a zero code unit', ['1\n\0\n3\n', 'a\n\0\n3\n', '1\n\0\nc\n'].map(utf16)],
    ['half a code unit', [utf16('1\n2\n3\n'), utf16('a\n2\n3\n'), utf16('1\n2\nc\n').subarray(0, -1)]],
    ['a change of code unit', ['1\n2\n3\n', utf16('1\n2\n3\n'), '1\n2\nc\n']],
    ['too many bytes', ['1\n2\n3\n', 'a\n2\n3\n', `1\n2\n${'x'.repeat(MAX_MERGE_BYTES)}`]],
    ['too many lines', ['1\n2\n3\n', 'a\n2\n3\n', `1\n2\n${'\n'.repeat(2_000_000)}`]],
  ])('%s', (_, files) => {
    for (const mode of MODES) expect(merge(files, mode)).toEqual(UNMERGEABLE);
  });

  test('too many steps', () => {
    const lines = seq(300_000);
    expect(merge([lines, lines.toReversed(), lines.with(9, 'x')].map(textOf), 'theirs')).toEqual(UNMERGEABLE);
  });
});

test.each([
  ['10 MiB', seq(100_000).map((line) => line.padEnd(105, '.'))],
  ['50,000 identical lines', Array(50_000).fill('same')],
])('a file of %s merges within the budget', (_, lines) => {
  const edited = (...offsets: number[]) =>
    textOf(lines.map((line, i) => (offsets.includes(i % 1000) ? `${line}+\n${line}` : line)));
  const { data, conflicts } = merge([edited(), edited(100), edited(600)]);
  expect([conflicts, data === edited(100, 600)]).toEqual([0, true]);
});

test('the worker thread merges too', async () => {
  const { mergeOffThread } = await import(join(projectRoot, 'dist/history/diff/lines/compare.js'));
  const files = ['1\n2\n3\n', 'a\n2\n3\n', '1\n2\nc\n'].map((text) => Buffer.from(text));
  const { data, conflicts } = await mergeOffThread(...files, { onConflict: 'refuse' });
  expect([Buffer.from(data).toString(), conflicts]).toEqual(['a\n2\nc\n', 0]);
});
