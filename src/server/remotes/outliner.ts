import type { OutlineRecord } from '../../home/folder.js';
import type { Registered } from '../../home/registry.js';
import type { TreeId } from '../../remote/index.js';
import { type Epoch, NO_EPOCH, type Owner, type Reader, ROOT, type Store } from '../../store/index.js';
import type { Live } from '../../vfs/live.js';
import { EntryEdits } from './entry-edits.js';
import { Outline, type Outlining } from './outline.js';
import type { Remote } from './remote.js';

export interface Outlined extends Registered {
  store: Store;
  main: { live: Live };
}

interface Sources extends Pick<Outlining, 'fetcher' | 'remoteAt'> {
  isLazy(): boolean;
}

/** Sets up a clone's outline, or the one that an earlier server has left, and keeps it in the workspace's record until it is complete. */
export class Outliner {
  outline: Outline | undefined;

  constructor(
    private readonly workspace: Outlined,
    private readonly sources: Sources,
  ) {
    const { record, store } = workspace;
    // A clone may have been stopped before it had named the outline, which is then of no use.
    if (record.phase === 'importing' && !store.checkpoints.at(record.outline?.epoch as Epoch))
      delete record.outline;
    if (record.outline) this.#follow(record.outline);
  }

  /** The record names the epoch once that is on the disk, and before a checkpoint does. */
  async begin(
    { remote, reader }: { remote: Remote; reader: Reader },
    owner: Owner,
    tree: TreeId,
    bytes: number,
  ): Promise<[Epoch, Outline]> {
    const { store, record, folder } = this.workspace;
    const edits = new EntryEdits(store, owner);
    const root = (await remote.use((thread) => thread.call('entryAt', tree, '')))!;
    for (const { name } of await remote.use((thread) => thread.call('entries', root)))
      edits.checkName([ROOT, name]);
    edits.setAttributes(ROOT, root);
    const epoch = reader.graft(NO_EPOCH, edits.take());
    await store.sync();
    const outline = { epoch, url: remote.record.url, tree, bytes, owner };
    folder.write({ ...record, outline });
    return [epoch, this.#follow((record.outline = outline))];
  }

  #follow(outlined: OutlineRecord): Outline {
    const { store, record, folder, main } = this.workspace;
    const onComplete = (): void => {
      folder.write({ ...record, outline: undefined });
      this.outline = main.live.arrivals = record.outline = undefined;
    };
    const prefetches = (): boolean => record.phase === 'covered' && !this.sources.isLazy();
    const outlining = { ...this.sources, store, prefetches, onComplete };
    return (this.outline = main.live.arrivals = new Outline(outlining, outlined));
  }
}
