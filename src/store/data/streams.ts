import { crc32 } from '@node-rs/crc32';
import { codeOf, tolerating } from '../../system/errors.js';
import { hex } from '../encoding.js';
import { damaged } from '../errors.js';
import { emptyPage, type PageWriter, put, remove, scan } from '../index/btree.js';
import type { Candidates } from '../index/candidates.js';
import type { Database } from '../index/database.js';
import { type Counters, layouts, pairKey, secondOf, type Stream } from '../index/layout.js';
import type { Table } from '../index/table.js';
import { SEGMENT_SPAN, segmentOf } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';
import { PIECE_BYTES } from '../journal/records.js';
import type { Ino, Page, PageId } from '../types.js';
import type { ChunkPiece, Chunks } from './chunks.js';
import { type Extent, startOf } from './extents.js';
import type { ChunkId } from './pack.js';
import { type Range, union } from './ranges.js';
import { ReadAhead, type Spot } from './read-ahead.js';

type JournalPiece = readonly [end: number, length: number, position: number, checksum: number];
/** Says where the `length` bytes of a stream that end at `end` are: in the journal, or in a whole chunk. */
export type Piece = JournalPiece | ChunkPiece;

export function isChunk(piece: Piece): piece is ChunkPiece {
  return typeof piece[2] === 'string';
}

/** The chunks from `first` on that follow each other from `start`, and lie wholly before `end`. */
function wholeChunks(pieces: readonly Piece[], first: number, start: number, end: number): ChunkPiece[] {
  const whole: ChunkPiece[] = [];
  for (let piece; (piece = pieces[first + whole.length]); start = piece[0]) {
    if (!isChunk(piece) || startOf(piece) !== start || piece[0] > end) break;
    whole.push(piece);
  }
  return whole;
}

/**
 * Each inode has a stream: all the bytes ever written to it, in the order written. Extents, which are
 * versioned, point into the stream; the stream, which is not, says where its bytes are. So consecutive
 * writes make one extent, and bytes can move without any epoch's records changing.
 */
export class Streams {
  /** Roughly how many bytes have been overwritten or deleted since the store was opened. */
  discarded = 0;
  /** Called whenever a read meets damage. */
  onDamage: () => void = () => {};
  readonly #streams: Table<Ino, Stream>;
  readonly #segmentFiles: Table<string, number>;
  readonly #pages: PageWriter;
  readonly #scratch = Buffer.allocUnsafeSlow(PIECE_BYTES);
  readonly #ahead = new ReadAhead(this);

  constructor(
    database: Database,
    counters: Counters,
    private readonly journal: Journal,
    private readonly chunks: Chunks,
    private readonly candidates: Candidates,
  ) {
    this.#streams = database.table(layouts.streams);
    this.#segmentFiles = database.table(layouts.segmentFiles);
    this.#pages = pageWriter(database.table(layouts.streamPages), counters);
  }

  /** Begins the stream of a new inode, which spares its first write a search of the index. */
  begin(ino: Ino): void {
    this.#streams.put(ino, { length: 0, segment: 0, packed: false, root: emptyPage() });
  }

  /** Adds the payload at `position` to the stream, and returns its address there. */
  append(ino: Ino, position: number, length: number, checksums: readonly number[]): number {
    const stream = this.#stream(ino);
    const address = stream.length;
    checksums.forEach((checksum, i) => {
      const start = i * PIECE_BYTES;
      const size = Math.min(PIECE_BYTES, length - start);
      put(this.#pages, stream.root, [
        address + start + size,
        size,
        position + start,
        checksum,
      ] satisfies Piece);
    });
    stream.length += length;
    if (stream.segment !== segmentOf(position)) {
      stream.segment = segmentOf(position);
      this.#segmentFiles.put(pairKey(stream.segment, ino), address);
    }
    this.#streams.put(ino, stream);
    return address;
  }

  /** Adds a chunk, which may still be on a remote, and returns its address. */
  appendChunk(ino: Ino, id: ChunkId, length: number): number {
    const stream = this.#stream(ino);
    this.chunks.expect(id, length);
    this.chunks.use(id, 1);
    put(this.#pages, stream.root, [(stream.length += length), length, id] satisfies Piece);
    this.#streams.put(ino, Object.assign(stream, { packed: true }));
    return stream.length - length;
  }

  /** Adds all of a stream that has just been written, and so is still in the journal. Returns its address. */
  appendFrom(ino: Ino, source: Ino): number {
    const address = this.lengthOf(ino);
    for (const piece of this.piecesOver(source, [[0, this.lengthOf(source)]])) {
      if (isChunk(piece)) throw damaged(`the stream of inode ${source} was packed before its use`);
      this.append(ino, piece[2], piece[1], [piece[3]]);
    }
    return address;
  }

  /** Starts the stream of `ino` as a copy of those parts of another that `extents` use. No data is copied. */
  clone(ino: Ino, source: Ino, extents: readonly Extent[]): void {
    const stream: Stream = { length: this.lengthOf(source), segment: 0, packed: true, root: emptyPage() };
    const ranges = union(extents.map(([, length, address]) => [address, address + length]));
    for (const piece of this.piecesOver(source, ranges)) {
      put(this.#pages, stream.root, piece);
      if (isChunk(piece)) this.chunks.use(piece[2], 1);
      // Noting the segment keeps the next append from recording a later address for it.
      else this.#segmentFiles.put(pairKey((stream.segment = segmentOf(piece[2])), ino), 0);
    }
    this.#streams.put(ino, stream);
  }

  /** The chunks that the stream uses, in order. */
  chunksOf(ino: Ino): ChunkId[] {
    const length = this.lengthOf(ino);
    const pieces = length === 0 ? [] : this.piecesOver(ino, [[0, length]]);
    return pieces.filter(isChunk).map((piece) => piece[2]);
  }

  lengthOf(ino: Ino): number {
    return this.#streams.get(ino)?.length ?? 0;
  }

  /** The pieces that overlap any of these sorted ranges, in order. */
  piecesOver(ino: Ino, ranges: readonly Range[]): Piece[] {
    const pieces: Piece[] = [];
    for (const [start, end] of ranges) {
      const after = Math.max(start, pieces.at(-1)?.[0] ?? 0);
      scan<Piece>(
        this.#pages,
        this.#stream(ino).root,
        after,
        (piece) => startOf(piece) < end && pieces.push(piece) > 0,
      );
    }
    return pieces;
  }

  /** The inodes whose streams may have bytes in a journal segment. */
  async inodesIn(segment: number): Promise<Ino[]> {
    const inos: Ino[] = [];
    for await (const keys of this.#segmentFiles.keys(hex(segment)))
      for (const key of keys) inos.push(secondOf(key));
    return inos.sort((a, b) => a - b);
  }

  /** Whether emptying its segment would find this piece. */
  isListed(ino: Ino, piece: JournalPiece): boolean {
    return (this.#segmentFiles.get(pairKey(segmentOf(piece[2]), ino)) ?? Infinity) <= startOf(piece);
  }

  piecesIn(segment: number, ino: Ino): Piece[] {
    const pieces: Piece[] = [];
    const root = this.#streams.get(ino)?.root ?? emptyPage();
    scan<Piece>(this.#pages, root, this.#segmentFiles.get(pairKey(segment, ino)) ?? 0, (piece) => {
      if (!isChunk(piece) && segmentOf(piece[2]) === segment) pieces.push(piece);
      return isChunk(piece) || segmentOf(piece[2]) <= segment;
    });
    return pieces;
  }

  /** The stream no longer has bytes in that segment. */
  unlist(segment: number, ino: Ino): void {
    this.#segmentFiles.delete(pairKey(segment, ino));
  }

  /** Some of the inode's bytes may have died. Those in the journal are dealt with when their segment is. */
  review(ino: Ino, bytes: number): void {
    const stream = this.#streams.get(ino);
    this.discarded += bytes;
    if (stream && (stream.packed || stream.root.rows.length === 0)) this.candidates.add('stream', ino);
  }

  /** Like `review`, but it reads nothing, and so must be given a file. */
  reviewFile(ino: Ino, bytes: number): void {
    if (this.#streams.peek(ino)) return this.review(ino, bytes);
    this.discarded += bytes;
    this.candidates.add('stream', ino);
  }

  expectChunks(ino: Ino): void {
    const stream = this.#streams.get(ino);
    if (stream && !stream.packed) this.#streams.put(ino, Object.assign(stream, { packed: true }));
  }

  /** `old` must be pieces of the stream, and `fresh` must lie within them. */
  replace(ino: Ino, old: readonly Piece[], fresh: readonly Piece[]): true {
    if (old.length === 0) return true;
    const stream = this.#stream(ino);
    // All that can fail is tried first, so that the stream never loses a piece without gaining its successor.
    for (const piece of [...old, ...fresh]) if (isChunk(piece)) this.chunks.get(piece[2]);
    this.#streams.put(ino, stream);
    for (const piece of old) remove(this.#pages, stream.root, piece[0]);
    for (const piece of fresh) put(this.#pages, stream.root, piece);
    for (const piece of fresh) if (isChunk(piece)) this.chunks.use(piece[2], 1);
    for (const piece of old) if (isChunk(piece)) this.chunks.use(piece[2], -1);
    return true;
  }

  dropIfEmpty(ino: Ino): void {
    if (this.#streams.get(ino)?.root.rows.length === 0) this.#streams.delete(ino);
  }

  /** Every inode that has a stream, in batches. */
  inos(): AsyncIterable<Ino[]> {
    return this.#streams.keys();
  }

  /** Fills `target` from `address` on. Throws rather than give a byte that fails its checksum. */
  read(ino: Ino, address: number, target: Buffer): void {
    try {
      this.#read(ino, address, target);
    } catch (error) {
      if (codeOf(error) === 'STORE_DAMAGED') this.onDamage();
      throw error;
    }
    this.#ahead.follow(ino, address, address + target.length);
  }

  spotOf(ino: Ino, address: number): Spot | undefined {
    const [piece] = this.piecesOver(ino, [[address, address + 1]]);
    if (!piece) return undefined;
    if (isChunk(piece)) return this.chunks.spotOf(piece[2]);
    return [this.journal.pathOf(segmentOf(piece[2])), piece[2] % SEGMENT_SPAN];
  }

  #read(ino: Ino, address: number, target: Buffer): void {
    const end = address + target.length;
    const pieces: Piece[] = [];
    scan<Piece>(
      this.#pages,
      this.#stream(ino).root,
      address,
      (piece) => pieces.push(piece) > 0 && piece[0] < end,
    );
    let at = address;
    for (let next = 0; at < end;) {
      const piece = pieces[next];
      if (!piece || startOf(piece) > at)
        throw damaged(`the index does not say where byte ${at} of inode ${ino} is`);
      const whole = wholeChunks(pieces, next, at, end);
      const to = Math.min((whole.at(-1) ?? piece)[0], end);
      const part = target.subarray(at - address, to - address);
      if (whole.length > 0) this.chunks.readAll(whole, part);
      else this.#readPiece(piece, at - startOf(piece), part);
      next += whole.length || 1;
      at = to;
    }
  }

  #readPiece(piece: Piece, skip: number, target: Buffer): void {
    if (isChunk(piece)) this.chunks.read(piece[2], skip, target);
    else if (target.length === piece[1]) this.#load(piece, target);
    else this.#load(piece, this.#scratch.subarray(0, piece[1])).copy(target, 0, skip);
  }

  /** Throws unless the index says where each of these bytes is. Reads none of them. */
  locate(ino: Ino, address: number, length: number): void {
    let at = address;
    scan<Piece>(this.#pages, this.#stream(ino).root, address, (piece) => {
      const [end, size] = piece;
      if (isChunk(piece) && this.chunks.get(piece[2]).uses < 1) return false;
      return end - size <= at && (at = end) < address + length;
    });
    if (at < address + length) throw damaged(`the index does not say where byte ${at} of inode ${ino} is`);
  }

  #load([, , position, checksum]: JournalPiece, into: Buffer): Buffer {
    const [segment, offset] = [segmentOf(position), position % SEGMENT_SPAN];
    const whole = tolerating(['ENOENT'], () => this.journal.files.read(segment, offset, into));
    if (whole && crc32(into) === checksum) return into;
    throw damaged(
      `${into.length} bytes at offset ${offset} of journal segment ${hex(segment)} are ${whole ? 'damaged' : 'missing'}`,
    );
  }

  #stream(ino: Ino): Stream {
    const stream = this.#streams.get(ino);
    if (!stream) throw damaged(`the index lacks the stream of inode ${ino}`);
    return stream;
  }
}

function pageWriter(table: Table<PageId, Page>, counters: Counters): PageWriter {
  const read = (id: PageId): Page => {
    const page = table.get(id);
    if (!page) throw damaged(`the index lacks stream page ${id}`);
    return page;
  };
  return {
    read,
    edit(id) {
      const page = read(id);
      table.put(id, page);
      return page;
    },
    create(page) {
      table.put(counters.nextPage, page);
      return counters.nextPage++;
    },
    drop: (id) => table.delete(id),
  };
}
