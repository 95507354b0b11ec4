import { type ByteString, joinPath } from '../system/bytes.js';
import { type Page, type PageId, type PageReader, scan } from './btree.js';
import { type Entry, findEntry } from './entries.js';
import { type Extent, extentsIn, startOf } from './extents.js';
import type { State } from './state.js';
import { damaged } from './table.js';
import { type Epoch, type Ino, type Inode, isDirectory, type Link, ROOT } from './types.js';

const BLOCK_BYTES = 1 << 20;

/** The tree as one epoch sees it. What it returns belongs to the store and must not be changed. */
export class View implements PageReader {
  constructor(
    protected readonly state: State,
    readonly epoch: Epoch,
  ) {}

  find(ino: Ino): Inode | undefined {
    return this.state.inodes.get(this.epoch, ino);
  }

  inode(ino: Ino): Inode {
    const inode = this.find(ino);
    if (!inode) throw damaged(`inode ${ino} is missing from epoch ${this.epoch}`);
    return inode;
  }

  read(id: PageId): Page {
    const page = this.state.pages.get(this.epoch, id);
    if (!page) throw damaged(`page ${id} is missing from epoch ${this.epoch}`);
    return page;
  }

  child(directory: Inode, name: ByteString): Ino | undefined {
    return isDirectory(directory) ? findEntry(this, directory.root, name)?.[2] : undefined;
  }

  /** Visits the entries whose keys are above `after`, until `visit` returns false. */
  list(directory: Inode, after: number, visit: (entry: Entry) => boolean): void {
    scan(this, directory.root, after, visit);
  }

  entries(directory: Inode): Entry[] {
    const entries: Entry[] = [];
    this.list(directory, 0, (entry) => entries.push(entry) > 0);
    return entries;
  }

  /** Follows a path from the root, but no symbolic link. */
  resolve(path: ByteString): Ino | undefined {
    let ino: Ino | undefined = ROOT;
    for (const name of path.split('/').filter(Boolean)) ino &&= this.child(this.inode(ino), name);
    return ino;
  }

  /** The path of an inode's first name, without a leading slash. The root's is empty. */
  pathOf(ino: Ino): ByteString {
    const [link] = this.inode(ino).links;
    return link ? this.pathOfLink(link) : '';
  }

  pathOfLink(link: Link): ByteString {
    let path = link[1];
    for (let above = this.inode(link[0]).links[0]; above; above = this.inode(above[0]).links[0]) {
      path = joinPath(above[1], path);
    }
    return path;
  }

  extents(file: Inode, start = 0, end = Infinity): Extent[] {
    return extentsIn(this, file.root, start, end);
  }

  /** Fills `target` from `offset` on, as far as the file goes, and returns how far that is. */
  readAt(ino: Ino, offset: number, target: Buffer): number {
    const file = this.inode(ino);
    if (this.state.isLost(this.epoch, ino))
      throw damaged(`a change to inode ${ino} was lost from the journal`);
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

  /** The start of a file, or all of it. */
  content(ino: Ino, limit = Infinity): Buffer {
    const data = Buffer.allocUnsafe(Math.min(this.inode(ino).size, limit));
    this.readAt(ino, 0, data);
    return data;
  }

  /** The parts of a file that are not holes, at most a megabyte at a time. */
  *blocks(ino: Ino): Generator<[offset: number, data: Buffer]> {
    const file = this.inode(ino);
    let at = 0;
    for (const extent of this.extents(file)) {
      for (at = Math.max(at, startOf(extent)); at < extent[0];) {
        const small = extent[0] - at < 4096;
        const data = Buffer.allocUnsafe(
          Math.min(small ? 4096 : Math.min(BLOCK_BYTES, extent[0] - at), file.size - at),
        );
        this.readAt(ino, at, data);
        yield [at, data];
        at += data.length;
      }
    }
  }
}
