import type { ChunkId, StoredChunk } from '../store/chunking.js';
import type { ChunkAt } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { remoteDamaged } from './backend.js';
import type { Entry, Head } from './entries.js';
import type { PackKind, PackWriter } from './pack-writer.js';
import type { TreeId, Trees } from './trees.js';

/** One step of a walk through a tree, in the order of the names. */
export type Step =
  /** `basePath` is where the directory is in the base, if entries are to be taken from there. */
  | readonly ['enter', Head, basePath: ByteString | null]
  | readonly ['leave']
  | readonly ['same', name: ByteString]
  /** Its content follows. */
  | readonly ['file', Head, PackKind]
  | readonly ['chunk', ChunkAt]
  /** The bytes are in the batch's buffer. */
  | readonly ['bytes', offset: number, start: number, end: number];

interface Open {
  head: Head;
  entries: Entry[];
  base: Map<ByteString, Entry>;
}

const NOTHING = new Uint8Array();

/** Turns a walk into a tree on the remote, with what it can take from an earlier one. */
export class TreeBuilder {
  /** Set once the root has been left. */
  tree: TreeId | undefined;
  readonly #open: Open[] = [];
  readonly #wanted = new Map<ChunkId, PackKind>();
  #file = { content: [] as ChunkAt[], kind: 'data' as PackKind };
  /** The file's bytes that are yet to be cut. */
  #rest = { offset: 0, bytes: NOTHING as Uint8Array };

  constructor(
    private readonly trees: Trees,
    private readonly writer: PackWriter,
    private readonly base: TreeId | undefined,
  ) {}

  /** Returns the chunks that the remote lacks, which must all be supplied. */
  async take(steps: Step[], data: Uint8Array): Promise<ChunkId[]> {
    const wanted: ChunkId[] = [];
    for (const step of steps) {
      if (step[0] === 'bytes') {
        this.#append(step[1], data.subarray(step[2], step[3]));
        continue;
      }
      this.#cut(true);
      if (step[0] === 'enter') await this.#enter(step[1], step[2]);
      else if (step[0] === 'leave') this.#leave();
      else if (step[0] === 'same') this.#keep(step[1]);
      else if (step[0] === 'file') this.#begin(step[1], step[2]);
      else if (this.#addChunk(step[1])) wanted.push(step[1][2]);
    }
    await this.writer.drain();
    return wanted;
  }

  async supply(chunks: StoredChunk[]): Promise<void> {
    for (const chunk of chunks) {
      this.writer.add(this.#wanted.get(chunk.id)!, chunk);
      this.#wanted.delete(chunk.id);
    }
    await this.writer.drain();
  }

  async #enter(head: Head, basePath: ByteString | null): Promise<void> {
    const base = basePath === null ? undefined : await this.trees.entryAt(this.base!, basePath);
    const entries = await this.trees.entries(base);
    this.#open.push({ head, entries: [], base: new Map(entries.map((entry) => [entry.name, entry])) });
  }

  #leave(): void {
    const { head, entries } = this.#open.pop()!;
    const entry = { ...head, content: this.trees.write(entries) };
    if (this.#open.length > 0) this.#open.at(-1)!.entries.push(entry);
    else this.tree = this.trees.writeRoot(entry);
  }

  #keep(name: ByteString): void {
    const { base, entries } = this.#open.at(-1)!;
    if (!base.has(name)) throw remoteDamaged('an earlier checkpoint lacks a file there; push with --afresh');
    entries.push(base.get(name)!);
  }

  #begin(head: Head, kind: PackKind): void {
    this.#file = { content: [], kind };
    this.#open.at(-1)!.entries.push({ ...head, content: this.#file.content });
  }

  #addChunk(chunk: ChunkAt): boolean {
    this.#file.content.push(chunk);
    const isWanted = this.writer.takes(chunk[2]);
    if (isWanted) this.#wanted.set(chunk[2], this.#file.kind);
    return isWanted;
  }

  #append(offset: number, bytes: Uint8Array): void {
    if (this.#rest.offset + this.#rest.bytes.length !== offset) this.#cut(true);
    const rest = this.#rest;
    this.#rest =
      rest.bytes.length > 0
        ? { offset: rest.offset, bytes: Buffer.concat([rest.bytes, bytes]) }
        : { offset, bytes };
    this.#cut(false);
  }

  #cut(isLast: boolean): void {
    const [{ offset, bytes }, { content, kind }] = [this.#rest, this.#file];
    if (bytes.length === 0) return;
    const left = this.writer.cut(kind, bytes, offset, content, isLast);
    this.#rest = { offset: offset + bytes.length - left.length, bytes: left };
  }
}
