import { differs } from '../../history/apply/settle.js';
import { type Excluded, lacksHistory } from '../../history/exclusions/excluded.js';
import { exchangedWith, ownerOf } from '../../history/owners.js';
import type { Head, RemoteThread, Step, TreeId } from '../../remote/index.js';
import {
  type ChunkId,
  type Epoch,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  type Owner,
  type Reader,
  ROOT,
  type Store,
  type View,
} from '../../store/index.js';
import { requireAddon } from '../../system/addon.js';
import { type ByteString, compareBytes, joinPath } from '../../system/bytes.js';
import { breathe, inChunks } from '../../system/tasks.js';
import type { Fetcher } from './fetcher.js';
import { isRuleFile } from './rule-files.js';

const [BATCH_BYTES, BATCH_STEPS, SUPPLIED_AT_ONCE] = [4 << 20, 2000, 128];
/** Past this many, the walk would only fill the caches with what it has finished with. */
const MANY_BATCHES = 8;

export interface Sending {
  store: Store;
  reader: Reader;
  thread: RemoteThread;
  fetcher: Fetcher;
  /** Tells this workspace's inodes from another's. */
  tag: string;
}

/** A state whose tree the remote has. */
export interface Base {
  epoch: Epoch;
  tree: TreeId;
}

/** The inodes that differ, and the directories above them. */
async function changedWithAncestors(reader: Reader, base: View, view: View): Promise<Set<Ino>> {
  const changed = new Set<Ino>();
  for (const ino of await reader.changedBetween(base.epoch, view.epoch)) {
    if (differs(base.find(ino), view.find(ino))) changed.add(ino);
    await breathe();
  }
  for (const ino of changed) {
    for (const [directory] of view.find(ino)?.links ?? []) changed.add(directory);
    await breathe();
  }
  return changed;
}

/** Walks one checkpoint for the remote's thread, and goes only where it differs from the base. It reads ahead by one batch. */
export class Sender {
  readonly #owner: Owner;
  #base: View | undefined;
  #changed = new Set<Ino>();
  #steps: Step[] = [];
  #data = Buffer.allocUnsafeSlow(BATCH_BYTES);
  #used = 0;
  #batches = 0;
  #sent: Promise<void> = Promise.resolve();

  constructor(
    private readonly sending: Sending,
    private readonly view: View,
    private readonly excluded: Excluded | undefined,
  ) {
    this.#owner = ownerOf(view.inode(ROOT));
  }

  async run(base: Base | undefined): Promise<void> {
    const { reader, thread } = this.sending;
    this.#base = base && reader.view(base.epoch);
    if (this.#base) this.#changed = await changedWithAncestors(reader, this.#base, this.view);
    await thread.call('beginTree', base?.tree);
    await this.#directory(ROOT, '', '');
    await this.#send();
    await this.#sent;
  }

  async #directory(ino: Ino, name: ByteString, path: ByteString): Promise<void> {
    const [{ view, excluded }, inode] = [this, this.view.inode(ino)];
    const former = this.#base?.find(ino) && this.#base.pathOf(ino);
    // A move may have taken it across a rule.
    const basePath = former === undefined || (excluded && former !== path) ? null : former;
    await this.#add(['enter', this.#headOf(ino, name, inode), basePath]);
    for (const child of view.entries(inode).sort((a, b) => compareBytes(a.name, b.name))) {
      const [childPath, node] = [joinPath(path, child.name), view.inode(child.ino)];
      if (lacksHistory(excluded, childPath, node)) continue;
      if (basePath !== null && !this.#changed.has(child.ino)) await this.#add(['same', child.name]);
      else if (isDirectory(node)) await this.#directory(child.ino, child.name, childPath);
      else await this.#file(child.ino, child.name, childPath, node);
    }
    await this.#add(['leave']);
  }

  async #file(ino: Ino, name: ByteString, path: ByteString, inode: Inode): Promise<void> {
    await this.#add(['file', this.#headOf(ino, name, inode), isRuleFile(path, inode.size) ? 'meta' : 'data']);
    for (const { offset, length, chunk, isWhole } of isFile(inode) ? this.view.pieces(ino) : []) {
      if (isWhole) {
        await this.#add(['chunk', [offset, length, chunk!]]);
        continue;
      }
      if (this.#used + length > BATCH_BYTES) await this.#send();
      const [start, end] = [this.#used, (this.#used += length)];
      await this.sending.store.absent.fetching(() =>
        this.view.readAt(ino, offset, this.#data.subarray(start, end)),
      );
      await this.#add(['bytes', offset, start, end]);
    }
  }

  /** Any change of a file's names changes its ctime, so all of them are then sent again. */
  #headOf(ino: Ino, name: ByteString, inode: Inode): Head {
    const { mode, rdev, mtime, btime, target, xattrs, links, ctime } = inode;
    const group = links.length > 1 ? [this.sending.tag, ino, ...ctime].join('.') : '';
    const { uid, gid } = exchangedWith(this.#owner, inode);
    return {
      name,
      mode,
      uid,
      gid,
      rdev,
      size: isFile(inode) ? inode.size : 0,
      mtime,
      btime,
      target,
      xattrs,
      group,
    };
  }

  #add(step: Step): Promise<void> | undefined {
    return this.#steps.push(step) >= BATCH_STEPS ? this.#send() : breathe();
  }

  async #send(): Promise<void> {
    await this.#sent;
    // The buffers of large files would stay with malloc while the heaps grow for many small ones.
    if (this.#steps.length >= BATCH_STEPS) requireAddon().trimMemory();
    if (++this.#batches === MANY_BATCHES) this.sending.reader.narrowCaches();
    // Only what is used is copied to the other thread.
    const [steps, data] = [this.#steps, new Uint8Array(this.#data.subarray(0, this.#used))];
    [this.#steps, this.#used] = [[], 0];
    this.#sent = this.sending.thread.call('walk', steps, data).then((wanted) => this.#supply(wanted));
    this.#sent.catch(() => {});
  }

  async #supply(wanted: ChunkId[]): Promise<void> {
    const { store, thread, fetcher, reader } = this.sending;
    await fetcher.fetch(wanted, reader.requester);
    for (const ids of inChunks(wanted, SUPPLIED_AT_ONCE)) {
      const chunks = [];
      for (const id of ids) {
        chunks.push(store.absent.stored(id));
        await breathe();
      }
      reader.requester.check();
      await thread.call('supply', chunks);
    }
  }
}
