import type { ByteString } from '../../system/bytes.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { BACKGROUND, type Requester } from '../../system/tasks.js';
import { type Extent, extentsIn, seek, startOf, uncertainRanges } from '../data/extents.js';
import type { Range } from '../data/ranges.js';
import { isChunk } from '../data/streams.js';
import { damaged } from '../errors.js';
import { pageIds, type PageReader, scan } from '../index/btree.js';
import {
  type Epoch,
  type Ino,
  type InodeRecord,
  isDirectory,
  type Link,
  type Page,
  type PageId,
} from '../types.js';
import type { Child, FilePiece, View, Visitor } from '../view.js';
import { type Entry, findEntry } from './entries.js';
import { Paths } from './paths.js';
import type { State } from './state.js';

const BLOCK_BYTES = 1 << 20;

function childOf([, name, ino]: Entry): Child {
  return { name, ino };
}

/** A view, with the pages and extents that only the store sees. */
export class Tree implements View, PageReader {
  requester = BACKGROUND;
  #known: { paths: Paths; revision: number | undefined } | undefined;

  constructor(
    protected readonly state: State,
    readonly epoch: Epoch,
  ) {}

  readFor(requester: Requester): this {
    this.requester = requester;
    return this;
  }

  find(ino: Ino): InodeRecord | undefined {
    this.requester.check();
    return this.state.inodes.get(this.epoch, ino);
  }

  inode(ino: Ino): InodeRecord {
    const inode = this.find(ino);
    if (!inode) throw damaged(`inode ${ino} is missing from epoch ${this.epoch}`);
    return inode;
  }

  read(id: PageId): Page {
    const page = this.state.pages.get(this.epoch, id);
    if (!page) throw damaged(`page ${id} is missing from epoch ${this.epoch}`);
    return page;
  }

  child(directory: InodeRecord, name: ByteString): Ino | undefined {
    return isDirectory(directory) ? findEntry(this, directory.root, name)?.[2] : undefined;
  }

  list(directory: InodeRecord, after: number, visit: Visitor): void {
    scan<Entry>(this, directory.root, after, (entry) => visit(entry[1], entry[2], entry[3], entry[0]));
  }

  entries(directory: InodeRecord): Child[] {
    const children: Child[] = [];
    scan<Entry>(this, directory.root, 0, (entry) => children.push(childOf(entry)) > 0);
    return children;
  }

  readableEntries({ root }: InodeRecord, onDamage: (error: unknown) => void): Child[] {
    const attempt = <T>(read: () => T[]): T[] => {
      try {
        return read();
      } catch (error) {
        if (codeOf(error) !== 'STORE_DAMAGED') throw error;
        onDamage(error);
        return [];
      }
    };
    const below = attempt(() => pageIds(this, root)).flatMap((id) => attempt(() => [this.read(id)]));
    const leaves = [root, ...below].filter((page) => page.height === 0);
    return leaves.flatMap(({ rows }) => (rows as unknown as Entry[]).map(childOf));
  }

  resolve(path: ByteString): Ino | undefined {
    return this.#paths().resolve(path);
  }

  pathOf(ino: Ino): ByteString {
    const [link] = this.inode(ino).links;
    return link ? this.pathOfLink(link) : '';
  }

  pathOfLink(link: Link): ByteString {
    return this.#paths().ofLink(link);
  }

  extents(file: InodeRecord, start = 0, end = Infinity): Extent[] {
    return extentsIn(this, file.root, start, end);
  }

  dataRanges(file: InodeRecord): Range[] {
    return this.extents(file).map((extent) => [startOf(extent), extent[0]]);
  }

  seek(file: InodeRecord, offset: number, wanted: 'data' | 'hole'): number {
    return seek(this, file, offset, wanted);
  }

  rangesThatMayDiffer(ino: Ino, other: Tree, otherIno: Ino): Range[] {
    return uncertainRanges(
      (start, end) => this.extents(this.inode(ino), start, end),
      (start, end) => other.extents(other.inode(otherIno), start, end),
      ino === otherIno,
    );
  }

  readAt(ino: Ino, offset: number, target: Buffer): number {
    const file = this.#readable(ino);
    const end = Math.min(offset + target.length, file.size);
    if (end <= offset) return 0;
    let at = offset;
    for (const extent of this.extents(file, offset, end)) {
      const [from, to] = [Math.max(startOf(extent), offset), Math.min(extent[0], end)];
      if (from > at) target.fill(0, at - offset, from - offset);
      this.state.streams.read(
        ino,
        extent[2] + (from - startOf(extent)),
        target.subarray(from - offset, to - offset),
      );
      at = to;
    }
    if (at < end) target.fill(0, at - offset, end - offset);
    return end - offset;
  }

  content(ino: Ino, limit = Infinity): Buffer {
    const data = Buffer.allocUnsafe(Math.min(this.inode(ino).size, limit));
    this.readAt(ino, 0, data);
    return data;
  }

  *blocks(ino: Ino): Generator<[offset: number, data: Buffer]> {
    const file = this.inode(ino);
    const buffer = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, file.size));
    let at = 0;
    for (const extent of this.extents(file)) {
      for (at = Math.max(at, startOf(extent)); at < extent[0];) {
        const data = buffer.subarray(0, Math.min(Math.max(extent[0] - at, 4096), file.size - at));
        this.readAt(ino, at, data);
        yield [at, data];
        at += data.length;
      }
    }
  }

  pieces(ino: Ino): FilePiece[] {
    const pieces: FilePiece[] = [];
    for (const [end, size, address] of this.extents(this.#readable(ino))) {
      for (const piece of this.state.streams.piecesOver(ino, [[address, address + size]])) {
        const [from, to] = [Math.max(startOf(piece), address), Math.min(piece[0], address + size)];
        const [offset, length, last] = [end - size + from - address, to - from, pieces.at(-1)];
        if (isChunk(piece)) pieces.push({ offset, length, chunk: piece[2], isWhole: length === piece[1] });
        else if (last && !last.chunk && last.offset + last.length === offset && last.length < BLOCK_BYTES)
          last.length += length;
        else pieces.push({ offset, length, isWhole: false });
      }
    }
    if (pieces.reduce((sum, { length }) => sum + length, 0) === this.inode(ino).allocated) return pieces;
    throw damaged(`the index does not say where all the bytes of inode ${ino} are`);
  }

  #readable(ino: Ino): InodeRecord {
    const file = this.inode(ino);
    if (file.dropped) throw new EpochfsError('PATH_NOT_FOUND', 'this version of the file is no longer kept');
    if (this.state.isLost(this.epoch, ino))
      throw damaged(`a change to inode ${ino} was lost from the journal`);
    return file;
  }

  /** What is known of an open epoch holds until the next change. A purge changes sealed ones, and interrupts their readers. */
  #paths(): Paths {
    this.requester.check();
    const revision = this.state.isOpen(this.epoch) ? this.state.inodes.revision : undefined;
    if (!this.#known || this.#known.revision !== revision) this.#known = { paths: new Paths(this), revision };
    return this.#known.paths;
  }
}
