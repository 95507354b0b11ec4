/** Random files, and random edits of them. A file is a list of lines without their ends. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot, type Random } from '../support/index.js';

export type Lines = string[];
export type Three<T> = [base: T, ours: T, theirs: T];

/** Gives about `length` lines to insert. */
type Supply = (length: number) => Lines;

const src = join(projectRoot, 'src');
const SOURCE = readdirSync(src, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .sort()
  .flatMap((path) => readFileSync(join(src, path), 'latin1').split('\n'));

function excerpt(random: Random, lines: Lines, length: number): Lines {
  const start = random.below(Math.max(lines.length - length, 1));
  return lines.slice(start, start + length);
}

/** Inserts, removes, replaces, repeats and moves runs of up to `size` lines. */
function edited(random: Random, base: Lines, supply: Supply, edits: number, size: number): Lines {
  const lines = [...base];
  for (let i = 0; i < edits; i++) {
    const [at, length] = [random.below(lines.length + 1), 1 + random.below(size)];
    random.pick([
      () => lines.splice(at, 0, ...supply(length)),
      () => lines.splice(at, length),
      () => lines.splice(at, length, ...supply(1 + random.below(size))),
      () => lines.splice(at, 0, ...lines.slice(at, at + length)),
      () => lines.splice(random.below(lines.length), 0, ...lines.splice(at, length)),
    ])();
  }
  return lines;
}

/** Sometimes both sides start from the same edits. */
function diverged(random: Random, base: Lines, supply: Supply, edits: number, size: number): Three<Lines> {
  const edit = (lines: Lines) => edited(random, lines, supply, 1 + random.below(edits), size);
  const shared = random.oneIn(4) ? edit(base) : base;
  return [base, edit(shared), edit(shared)];
}

function letters(random: Random, kinds: number): Supply {
  const alphabet = ['a', '', '}', 'b', 'c', 'd'].slice(0, kinds);
  return (length) => Array.from({ length }, () => random.pick(alphabet));
}

/** One side changes so much that git stops looking for the shortest diff. The other changes a few lines. */
function rewritten(random: Random, base: Lines, supply: Supply, edits: number): Three<Lines> {
  const sides = [edited(random, base, supply, edits, 12), edited(random, base, supply, 2, 2)];
  if (random.oneIn(2)) sides.reverse();
  return [base, sides[0], sides[1]];
}

export const KINDS = {
  'tiny alphabets': (random: Random) => {
    const supply = letters(random, 2 + random.below(5));
    return diverged(random, supply(2 + random.below(40)), supply, 3, 3);
  },
  'source code': (random: Random) => {
    const supply: Supply = (length) => excerpt(random, SOURCE, length);
    return diverged(random, supply(20 + random.below(400)), supply, 4, random.pick([2, 8, 40]));
  },
  rewrites: (random: Random) => {
    const supply: Supply = random.oneIn(2) ? letters(random, 6) : (length) => excerpt(random, SOURCE, length);
    return rewritten(random, supply(3000), supply, 100 + random.below(300));
  },
  'rewrites of long files': (random: Random) => {
    const supply: Supply = (length) => excerpt(random, SOURCE, length);
    const base = Array.from({ length: random.pick([40, 150]) }, () => supply(1000)).flat();
    return diverged(random, base, supply, 1500, 12);
  },
} satisfies Record<string, (random: Random) => Three<Lines>>;

/** With LF, CRLF or both, and sometimes without the last line end. */
export function saved(random: Random, files: Three<Lines>): Three<Buffer> {
  const endOf = random.pick([
    () => '\n',
    () => '\n',
    () => '\r\n',
    (line: string) => (line.length % 2 ? '\n' : '\r\n'),
  ]);
  const mayBeCut = random.oneIn(4);
  return files.map((lines) => {
    const text = lines.map((line) => line + endOf(line)).join('');
    return Buffer.from(mayBeCut && !random.oneIn(4) ? text.replace(/\r?\n$/, '') : text, 'latin1');
  }) as Three<Buffer>;
}
