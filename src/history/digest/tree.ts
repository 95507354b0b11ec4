/** A Merkle tree of BLAKE3 hashes over an epoch. Stored digests depend on every detail: see docs/store-format.md. */
import { type Ino, type Inode, isDirectory, isFile, type Owner, ROOT, type View } from '../../store/index.js';
import { compareBytes } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { WorkerThread } from '../../system/worker.js';
import { exchangedWith, ownerOf } from '../owners.js';
import type { DigestFunctions } from './worker.js';

const BLOCK_BYTES = 256 << 10;
const BATCH_BYTES = 2 << 20;

const worker = new WorkerThread<DigestFunctions>(new URL('./worker.js', import.meta.url));

export async function hashJson(value: unknown): Promise<string> {
  const [hash] = await worker.call('hash', [new TextEncoder().encode(JSON.stringify(value))]);
  return hash!;
}

/** Where each block starts that is not all hole. */
function blocksOf(view: View, file: Inode): number[] {
  const starts: number[] = [];
  for (const [start, end] of view.dataRanges(file)) {
    const first = start - (start % BLOCK_BYTES);
    for (let at = first; at < end; at += BLOCK_BYTES) if (at !== starts.at(-1)) starts.push(at);
  }
  return starts;
}

/** Gives the owner that an inode had when its handoff was saved. */
type Owners = (inode: Inode) => Pick<Inode, 'uid' | 'gid'>;

function attributesOf(inode: Inode, owners: Owners): unknown[] {
  const [{ mode, rdev, size, target, xattrs }, { uid, gid }] = [inode, owners(inode)];
  const sorted = xattrs.toSorted((a, b) => compareBytes(a[0], b[0]));
  const pairs = sorted.map(([name, value]) => [name, Buffer.from(value).toString('base64')]);
  return [mode, uid, gid, rdev, isFile(inode) ? size : 0, target, pairs];
}

/** Hashes blocks on the other thread, many at a time. */
class Leaves {
  readonly #hashes: string[] = [];
  #batch: Buffer[] = [];
  #bytes = 0;

  /** Adds a file's blocks, and says where they start. */
  async add(view: View, ino: Ino): Promise<number[]> {
    const file = view.inode(ino);
    const starts = isFile(file) ? blocksOf(view, file) : [];
    for (const start of starts) {
      // A buffer from the pool would take the whole pool along to the other thread.
      const block = Buffer.allocUnsafeSlow(Math.min(BLOCK_BYTES, file.size - start));
      view.readAt(ino, start, block);
      this.#batch.push(block);
      await ((this.#bytes += block.length) >= BATCH_BYTES ? this.hashes() : breathe());
    }
    return starts;
  }

  async hashes(): Promise<string[]> {
    if (this.#batch.length > 0)
      for (const hash of await worker.call('hash', this.#batch)) this.#hashes.push(hash);
    [this.#batch, this.#bytes] = [[], 0];
    return this.#hashes;
  }
}

/** Whether it has a digest of its own. A small file is part of its directory's. */
function isNode(inode: Inode): boolean {
  return isDirectory(inode) || inode.size > BLOCK_BYTES;
}

async function contentOf(
  view: View,
  ino: Ino,
  known: Map<Ino, string>,
  leaves: Leaves,
  owners: Owners,
): Promise<unknown[]> {
  const inode = view.inode(ino);
  if (!isDirectory(inode)) return leaves.add(view, ino);
  const rows: unknown[] = [];
  for (const { name, ino: child } of view.entries(inode).sort((a, b) => compareBytes(a.name, b.name))) {
    const entry = view.inode(child);
    rows.push([
      name,
      isNode(entry) ? known.get(child) : [attributesOf(entry, owners), await leaves.add(view, child)],
    ]);
    await breathe();
  }
  return rows;
}

/** The nodes that lack a digest, each before all that is below it. */
async function unknownNodes(view: View, known: Map<Ino, string>): Promise<Ino[]> {
  const nodes = new Set(known.has(ROOT) ? [] : [ROOT]);
  for (const ino of nodes) {
    const inode = view.inode(ino);
    for (const child of isDirectory(inode) ? view.entries(inode) : []) {
      if (!known.has(child.ino) && isNode(view.inode(child.ino))) {
        // A file with several names must come after each of its directories.
        if (!isDirectory(view.inode(child.ino))) nodes.delete(child.ino);
        nodes.add(child.ino);
      }
      await breathe();
    }
  }
  return [...nodes];
}

/** `known` holds the digests of directories and large files, and is added to. */
export async function digestOf(view: View, known: Map<Ino, string>, savedBy?: Owner): Promise<string> {
  const own = ownerOf(view.inode(ROOT));
  const owners: Owners = (inode) => (savedBy ? exchangedWith(savedBy, exchangedWith(own, inode)) : inode);
  for (const ino of (await unknownNodes(view, known)).reverse()) {
    const leaves = new Leaves();
    const content = await contentOf(view, ino, known, leaves, owners);
    known.set(ino, await hashJson([attributesOf(view.inode(ino), owners), content, await leaves.hashes()]));
  }
  return known.get(ROOT)!;
}
