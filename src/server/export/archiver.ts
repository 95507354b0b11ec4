import { type Excluded, lacksHistory } from '../../history/exclusions/excluded.js';
import { type Ino, type Inode, ROOT, type View } from '../../store/index.js';
import { type ByteString, compareBytes, joinPath, toText } from '../../system/bytes.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { Exported } from './exporter.js';
import { END_OF_ARCHIVE, headersOf, type Member, memberTypeOf, paddingAfter } from './tar-headers.js';

const BLOCK_BYTES = 256 << 10;

interface Entry {
  directory: ByteString;
  name: ByteString;
  ino: Ino;
}

/** Gives an epoch as a tar archive, sorted by name, with no entry for the root. A damaged file is left out. */
export class Archiver {
  readonly result: Exported = { entries: 0, bytes: 0, damaged: [], warnings: [] };
  /** The entries that are yet to come, with the next one last. */
  readonly #waiting: Entry[] = [];
  readonly #firstNames = new Map<Ino, ByteString>();

  constructor(
    private readonly view: View,
    private readonly excluded?: Excluded,
  ) {}

  async *blocks(): AsyncGenerator<Buffer> {
    let [pieces, size] = [[] as Buffer[], 0];
    for await (const piece of this.#pieces()) {
      pieces.push(piece);
      if ((size += piece.length) < BLOCK_BYTES) continue;
      yield Buffer.concat(pieces);
      [pieces, size] = [[], 0];
      await breathe();
    }
    yield Buffer.concat([...pieces, END_OF_ARCHIVE]);
  }

  async *#pieces(): AsyncGenerator<Buffer> {
    this.#enter('', this.view.inode(ROOT));
    for (let entry; (entry = this.#waiting.pop());) {
      const path = joinPath(entry.directory, entry.name);
      const pieces = await this.#prepare(entry, path).catch((error: unknown) => this.#damaged(path, error));
      yield* pieces ?? [];
      await breathe();
    }
  }

  #enter(directory: ByteString, inode: Inode): void {
    const entries = this.view.readableEntries(inode, (error) => this.#damaged(directory, error));
    for (const entry of entries.toSorted((a, b) => compareBytes(b.name, a.name)))
      this.#waiting.push({ directory, ...entry });
  }

  /** Finds any damage first, since a header cannot be taken back. */
  async #prepare({ name, ino }: Entry, path: ByteString): Promise<Iterable<Buffer>> {
    if (/^\.{0,2}$|[/\0]/.test(name))
      throw new EpochfsError('STORE_DAMAGED', `'${toText(name)}' is not a file name`);
    const inode = this.view.inode(ino);
    if (lacksHistory(this.excluded, path, inode)) return this.#leaveOut(path, 'has no history');
    const first = this.#firstNames.get(ino);
    const type = first === undefined ? memberTypeOf(inode) : 'Link';
    if (!type) return this.#leaveOut(path, 'is a socket');
    const member: Member = { path, type, inode, target: first ?? inode.target };
    const pieces = type === 'File' ? await this.#file(member, ino) : [this.#withoutContent(member)];
    if (inode.links.length > 1 && first === undefined) this.#firstNames.set(ino, path);
    this.result.entries++;
    return pieces;
  }

  #withoutContent(member: Member): Buffer {
    if (member.type !== 'Directory') return headersOf(member);
    this.#enter(member.path, member.inode);
    return headersOf({ ...member, path: `${member.path}/` });
  }

  /** One that is too large to keep in memory is read twice. */
  async #file(member: Member, ino: Ino): Promise<Iterable<Buffer>> {
    const { size } = member.inode;
    const start = this.view.content(ino, BLOCK_BYTES);
    const check = size > BLOCK_BYTES ? this.view.blocks(ino)[Symbol.iterator]() : undefined;
    while (check && !check.next().done) await breathe();
    this.result.bytes += size;
    return this.#withContent(member, ino, start);
  }

  *#withContent(member: Member, ino: Ino, start: Buffer): Generator<Buffer> {
    const { size } = member.inode;
    yield* [headersOf(member), start];
    for (let at = start.length; at < size; at += BLOCK_BYTES) {
      const block = Buffer.allocUnsafe(BLOCK_BYTES);
      yield block.subarray(0, this.view.readAt(ino, at, block));
    }
    yield paddingAfter(size);
  }

  #leaveOut(path: ByteString, why: string): [] {
    this.result.warnings.push(`${toText(path)} ${why}, and is left out`);
    return [];
  }

  #damaged(path: ByteString, error: unknown): undefined {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    this.result.damaged.push({ path: toText(path || '.'), message: messageOf(error) });
  }
}
