import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { ChunkId } from '../store/chunking.js';
import type { ChunkAt } from '../store/index.js';
import { type ByteString, joinPath } from '../system/bytes.js';
import { decodeEntries, encodeEntries, type Entry, isDirectory } from './entries.js';
import type { PackWriter } from './pack-writer.js';
import type { Packs } from './packs.js';

/** The ids of the chunks that hold a root's entry, with dots between them. There is mostly one. */
export type TreeId = string;

/** How a directory differs from an earlier version. */
export interface Listing {
  same: ByteString[];
  changed: [entry: Entry, old: Entry | undefined][];
}

export interface Measure {
  entries: number;
  bytes: number;
  /** The directories that have a file with several names, each after those above it. */
  linked: ByteString[];
}

const CACHED_ENTRIES = 20_000;

export function idsIn(content: readonly ChunkAt[]): ChunkId[] {
  return content.map(([, , id]) => id);
}

/** A checkpoint's files as a tree of hashes, in which each version of a directory is stored once. */
export class Trees {
  readonly #lists = new LRUCache<string, Entry[]>({
    maxSize: CACHED_ENTRIES,
    sizeCalculation: ({ length }) => length + 1,
  });

  #measured: [TreeId, Measure] | undefined;

  /** With a writer, it can also read what that has yet to upload. */
  constructor(
    private readonly packs: Packs,
    private readonly writer?: PackWriter,
  ) {}

  async root(tree: TreeId): Promise<Entry> {
    return (await this.#read(tree.split('.'), true))[0]!;
  }

  /** Empty for what is no directory. */
  async entries(directory: Entry | undefined, caches = true): Promise<Entry[]> {
    return directory && isDirectory(directory) ? this.#read(idsIn(directory.content), false, caches) : [];
  }

  async entryAt(tree: TreeId, path: ByteString): Promise<Entry | undefined> {
    let entry: Entry | undefined = await this.root(tree);
    for (const name of path ? path.split('/') : [])
      entry = (await this.entries(entry)).find((one) => one.name === name);
    return entry;
  }

  async compare(directory: Entry, old: Entry | undefined): Promise<Listing> {
    const earlier = new Map((await this.entries(old)).map((entry) => [entry.name, entry]));
    const listing: Listing = { same: [], changed: [] };
    // A first clone reads each directory once, and keeping them all would only make work for V8's collector.
    for (const entry of await this.entries(directory, old !== undefined)) {
      const before = earlier.get(entry.name);
      if (before && isDeepStrictEqual(entry, before)) listing.same.push(entry.name);
      else listing.changed.push([entry, before]);
    }
    return listing;
  }

  /** Throws unless every directory of the tree can be read, and is sound. */
  async measure(tree: TreeId): Promise<Measure> {
    if (this.#measured?.[0] === tree) return this.#measured[1];
    const measure: Measure = { entries: 0, bytes: 0, linked: [] };
    const pending: [ByteString, Entry][] = [['', await this.root(tree)]];
    for (let next; (next = pending.pop());) {
      const [path, entries] = [next[0], await this.entries(next[1], false)];
      measure.entries += entries.length;
      if (entries.some(({ group }) => group)) measure.linked.push(path);
      for (const entry of entries) {
        if (isDirectory(entry)) pending.push([joinPath(path, entry.name), entry]);
        else for (const chunk of entry.content) measure.bytes += chunk[1];
      }
    }
    this.#measured = [tree, measure];
    return measure;
  }

  /** Gives the content of a directory that has these entries, which are sorted. */
  write(entries: Entry[]): ChunkAt[] {
    const content: ChunkAt[] = [];
    this.writer!.cut('meta', encodeEntries(entries), 0, content);
    this.#lists.set(idsIn(content).join('.'), entries);
    return content;
  }

  writeRoot(root: Entry): TreeId {
    return idsIn(this.write([root])).join('.');
  }

  /** The same tree without a path. */
  async without(tree: TreeId, path: ByteString): Promise<TreeId> {
    const strip = async (directory: Entry, [name, ...rest]: ByteString[]): Promise<Entry> => {
      const kept: Entry[] = [];
      for (const entry of await this.entries(directory))
        if (entry.name !== name || rest.length > 0)
          kept.push(entry.name === name ? await strip(entry, rest) : entry);
      return { ...directory, content: this.write(kept) };
    };
    return (await this.entryAt(tree, path))
      ? this.writeRoot(await strip(await this.root(tree), path.split('/')))
      : tree;
  }

  /** Adds every chunk of a tree to `found`. A directory that is in `visited` is passed over, and others are added to that. */
  async collect(tree: TreeId, found: Set<ChunkId>, visited: Set<string>): Promise<void> {
    const [pending, seen] = [[await this.root(tree)], new Set<string>()];
    for (const id of tree.split('.')) found.add(id);
    for (let entry; (entry = pending.pop());) {
      const ids = idsIn(entry.content);
      const key = isDirectory(entry) ? ids.join('.') : undefined;
      for (const id of ids) found.add(id);
      if (key === undefined || visited.has(key) || seen.size === seen.add(key).size) continue;
      for (const child of await this.entries(entry)) pending.push(child);
    }
    // Only now, since a walk that fails has not seen all that is below them.
    for (const key of seen) visited.add(key);
  }

  async #read(ids: ChunkId[], isRoot: boolean, caches = true): Promise<Entry[]> {
    const key = ids.join('.');
    const known = this.#lists.get(key);
    if (known && (known[0]?.name === '') === isRoot) return known;
    if (ids.some((id) => this.writer?.hasAdded(id) && !this.packs.index.find(id))) await this.writer!.flush();
    const entries = decodeEntries(await this.packs.content(ids), isRoot);
    if (caches) this.#lists.set(key, entries);
    return entries;
  }
}
