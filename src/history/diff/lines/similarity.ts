/**
 * Which files are edited copies of which. The measure is git's: the bytes in the lines that two files share, in
 * any order, against the size of the larger. A long line counts in pieces, so binary files can be compared too.
 */
import { Budget } from './budget.js';
import { BYTES, withoutBom } from './encoding.js';
import { hashOf, LF } from './text.js';

export interface NamedFile {
  name: string;
  data: Uint8Array;
}

/** The hash of each distinct piece of a file, and the bytes that it makes up. */
interface Pieces {
  hashes: Int32Array;
  bytes: Int32Array;
  size: number;
}

const MAX_PIECE_BYTES = 64;
/** Git's scale, so that the same pairs tie. */
const FULL_SCORE = 60_000;
/** About a second of work. Only many long files that are nearly all alike need more. */
const MAX_STEPS = 300_000_000;

/** A text's BOM and the kind of its line ends make no difference. */
function normalized(bytes: Uint8Array): Buffer {
  const data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (data.includes(0)) return data;
  return Buffer.from(withoutBom(data, BYTES).toString('latin1').replace(/\r\n?/g, '\n'), 'latin1');
}

function piecesOf(file: NamedFile): Pieces {
  const [data, bytes] = [normalized(file.data), new Map<number, number>()];
  for (let start = 0, end = 1; end <= data.length; end++) {
    if (data[end - 1] !== LF && end - start < MAX_PIECE_BYTES && end < data.length) continue;
    const hash = hashOf(data, start, end);
    bytes.set(hash, (bytes.get(hash) ?? 0) + end - start);
    start = end;
  }
  return { hashes: Int32Array.from(bytes.keys()), bytes: Int32Array.from(bytes.values()), size: data.length };
}

/** Finds files by their pieces, so that two which share nothing cost nothing. */
class Index {
  /** For each piece of each file, its hash, the file's number and its bytes. They are grouped by bucket. */
  readonly #entries: Int32Array;
  /** Where each bucket's entries start, and then where the last one's end. */
  readonly #starts: Int32Array;
  readonly #mask: number;

  constructor(private readonly files: Pieces[]) {
    const total = files.reduce((sum, { hashes }) => sum + hashes.length, 0);
    const mask = (this.#mask = 2 ** (32 - Math.clz32(total)) - 1);
    const [entries, starts] = [new Int32Array(3 * total), new Int32Array(mask + 2)];
    for (const { hashes } of files) for (const hash of hashes) starts[hash & mask]! += 3;
    for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket]! += starts[bucket - 1]!;
    files.forEach(({ hashes, bytes }, file) =>
      hashes.forEach((hash, i) => entries.set([hash, file, bytes[i]!], (starts[hash & mask]! -= 3))),
    );
    [this.#entries, this.#starts] = [entries, starts];
  }

  /** How like each of the files this one is. */
  scores({ hashes, bytes, size }: Pieces, budget: Budget): number[] {
    const [entries, shared] = [this.#entries, new Int32Array(this.files.length)];
    hashes.forEach((hash, i) => {
      const [start, end] = [this.#starts[hash & this.#mask]!, this.#starts[(hash & this.#mask) + 1]!];
      budget.spend((end - start) / 3);
      for (let at = start; at < end; at += 3) {
        if (entries[at] === hash) shared[entries[at + 1]!]! += Math.min(bytes[i]!, entries[at + 2]!);
      }
    });
    return this.files.map((other, file) =>
      Math.floor((shared[file]! * FULL_SCORE) / Math.max(size, other.size)),
    );
  }
}

/**
 * The pairs that are at least half alike, each as `after * lost.length + before`. The best score comes first,
 * and among equals the same name, and then the order of the lists.
 */
function rankedPairs(lost: NamedFile[], gained: NamedFile[], budget: Budget): Float64Array {
  const [index, pairCount] = [new Index(lost.map(piecesOf)), lost.length * gained.length];
  const keys: number[] = [];
  gained.forEach((file, after) => {
    index.scores(piecesOf(file), budget).forEach((score, before) => {
      const rank = 2 * (FULL_SCORE - score) + Number(lost[before]!.name !== file.name);
      if (score >= FULL_SCORE / 2) keys.push(rank * pairCount + after * lost.length + before);
    });
  });
  return new Float64Array(keys).sort().map((key) => key % pairCount);
}

/** Gives positions in the two lists, each at most once. If comparing takes too many steps, it gives none. */
export function similarPairs(lost: NamedFile[], gained: NamedFile[]): [before: number, after: number][] {
  const [pairs, taken] = [new Map<number, number>(), new Set<number>()];
  for (const pair of Budget.run(MAX_STEPS, (budget) => rankedPairs(lost, gained, budget)) ?? []) {
    const [before, after] = [pair % lost.length, Math.floor(pair / lost.length)];
    if (pairs.has(before) || taken.has(after)) continue;
    pairs.set(before, after);
    taken.add(after);
  }
  return [...pairs];
}
