import { pageIds, type PageWriter } from '../index/btree.js';
import type { Ino, InodeRecord, Page, PageId, SessionNumber } from '../types.js';
import { Tree } from './tree.js';

/** An open epoch, as the code that applies journal records changes it. */
export class WritableTree extends Tree implements PageWriter {
  /** `writer` is left out where the change is a side effect, such as a directory's new mtime. */
  editInode(ino: Ino, writer?: SessionNumber): InodeRecord {
    this.state.epochs.markChanged(this.epoch);
    return this.state.inodes.edit(this.epoch, ino, writer);
  }

  createInode(ino: Ino, inode: InodeRecord, writer?: SessionNumber): void {
    this.state.epochs.markChanged(this.epoch);
    this.state.inodes.create(this.epoch, ino, inode, writer);
  }

  /** Makes an inode here what it is in `source`, or removes it. No file data is copied. */
  copyInode(ino: Ino, source: Tree | undefined, writer?: SessionNumber): void {
    const { inodes, epochs } = this.state;
    const [present, wanted] = [this.find(ino), source?.inode(ino)];
    if (present?.root.height || wanted?.root.height) this.#copyPages(present, source, wanted);
    epochs.markChanged(this.epoch);
    this.grow((wanted?.allocated ?? 0) - (present?.allocated ?? 0));
    inodes.set(this.epoch, ino, wanted ?? null, writer);
  }

  grow(bytes: number): void {
    this.state.epochs.grow(this.epoch, bytes);
  }

  edit(id: PageId): Page {
    return this.state.pages.edit(this.epoch, id);
  }

  create(page: Page): PageId {
    const id = this.state.counters.nextPage++;
    this.state.pages.create(this.epoch, id, page);
    return id;
  }

  drop(id: PageId): void {
    this.state.pages.set(this.epoch, id, null);
  }

  #copyPages(
    present: InodeRecord | undefined,
    source: Tree | undefined,
    wanted: InodeRecord | undefined,
  ): void {
    const { pages } = this.state;
    const kept = new Set(source && wanted ? pageIds(source, wanted.root) : []);
    for (const id of present ? pageIds(this, present.root) : []) if (!kept.has(id)) this.drop(id);
    for (const id of kept) {
      if (pages.sourceOf(this.epoch, id) !== pages.sourceOf(source!.epoch, id))
        pages.set(this.epoch, id, source!.read(id));
    }
  }
}
