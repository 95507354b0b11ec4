/** Brings the paths that have no history from the live tree into an old one, for a rollback or a fork. */
import {
  type Edit,
  type Epoch,
  type Ino,
  isDirectory,
  isFile,
  type Link,
  linksMissingFrom,
  type Reader,
  ROOT,
  type Time,
  type View,
} from '../../store/index.js';
import { compareBytes } from '../../system/bytes.js';
import type { Live } from '../../vfs/live.js';
import { PlannedTree } from '../apply/planned-tree.js';
import { differs } from '../apply/settle.js';
import { Classifier } from '../classes.js';
import { type Side, sideOf } from '../diff/diff.js';
import { Excluded, lacksHistory } from './excluded.js';

class Carrier {
  readonly tree: PlannedTree;
  /** The inodes that stand for those of the live tree. */
  readonly #brought = new Map<Ino, Ino>();
  /** The names at which the old tree has lost a file's bytes. */
  readonly #hollow = new Set<string>();

  constructor(
    private readonly now: View,
    private readonly then: View,
    private readonly excluded: Excluded | undefined,
    newIno: () => Ino,
  ) {
    this.tree = new PlannedTree(then, newIno);
  }

  carry(differing: Ino[]): void {
    const { now, then, tree, excluded } = this;
    const changed = [...new Set([...differing, ...this.#movedOut(differing)])];
    const sidesIn = (view: View): Side[] =>
      changed
        .flatMap((ino) => view.find(ino)?.links.map((link) => sideOf(view, ino, link)) ?? [])
        .sort((a, b) => compareBytes(a.path, b.path));
    const old = sidesIn(then).filter(({ path, inode }) => lacksHistory(excluded, path, inode));
    for (const { inode, link } of old) if (inode.dropped) this.#hollow.add(link.join('/'));
    const wanted = sidesIn(now).filter(
      ({ path, inode, link }) => lacksHistory(excluded, path, inode) || this.#hollow.has(link.join('/')),
    );
    const staying = new Set(wanted.map(({ ino, link }) => [ino, ...link].join('/')));
    for (const { ino, link } of old)
      if (!staying.has([ino, ...link].join('/')) && tree.child(link) === ino) tree.removeTree(link);
    for (const { ino, link } of wanted) this.#bring(ino, [this.#directoryFor(link[0]), link[1]]);
    // With the same times and names, the kernel is told nothing of it.
    for (const [ino, copy] of this.#brought) {
      const [links, planned] = [now.inode(ino).links, tree.links(ino)];
      if (copy === ino && links.length === planned.length && linksMissingFrom(planned, links).length === 0)
        tree.edit.restoreTimes(ino, now.epoch);
    }
  }

  /** The outputs that came along were built from later sources, so the old ones must look newer. */
  touchSources(changed: Ino[], classes: Classifier, mtime: Time): void {
    const { then, tree } = this;
    for (const ino of changed) {
      const [inode, [link]] = [then.find(ino), tree.links(ino)];
      if (!inode || !link || !isFile(inode) || tree.isRewritten(ino)) continue;
      if (classes.classify(tree.pathOf(link), false).kind === 'source')
        tree.edit.setAttributes(ino, { mtime });
    }
  }

  /** All in the directories that have left the excluded paths. They go from the old tree, and may hold what a rule still covers. */
  #movedOut(changed: Ino[]): Set<Ino> {
    const { now, then, excluded } = this;
    const isCovered = (view: View, ino: Ino): boolean | undefined => {
      const inode = view.find(ino);
      return inode && isDirectory(inode) ? excluded?.covers(view.pathOf(ino), true) : undefined;
    };
    const found = new Set(changed.filter((ino) => isCovered(then, ino) && isCovered(now, ino) === false));
    for (const ino of found) {
      const inode = now.inode(ino);
      for (const child of isDirectory(inode) ? now.entries(inode) : []) found.add(child.ino);
    }
    return found;
  }

  /** A directory that the old tree lacks is made, empty. */
  #directoryFor(ino: Ino): Ino {
    const { now, tree } = this;
    const missing: Ino[] = [];
    let at = ino;
    for (; !this.#brought.has(at) && !this.#isThere(at); at = now.inode(at).links[0]![0]) missing.push(at);
    let directory = this.#brought.get(at) ?? at;
    for (const below of missing.reverse()) {
      const link: Link = [directory, now.inode(below).links[0]![1]];
      const present = tree.child(link);
      directory = present !== undefined && tree.isDirectory(present) ? present : this.#place(below, link);
    }
    return directory;
  }

  #isThere(directory: Ino): boolean {
    return this.tree.exists(directory) && this.tree.isInside(directory, ROOT);
  }

  /** A directory that is not in its place yet comes with all that it holds. */
  #bring(top: Ino, link: Link): void {
    const { now, tree } = this;
    const entries: [Ino, Link][] = [[top, link]];
    for (const [ino, place] of entries) {
      const isInPlace = tree.child(place) === (this.#brought.get(ino) ?? ino);
      if (isInPlace && !this.#brought.has(ino)) tree.setContent(ino, { view: now, ino });
      const copy = isInPlace ? tree.child(place)! : this.#place(ino, place);
      this.#brought.set(ino, copy);
      if (!isInPlace && isDirectory(now.inode(ino)))
        for (const child of now.entries(now.inode(ino))) entries.push([child.ino, [copy, child.name]]);
    }
  }

  /** An inode that the old tree has under another name stays that, and this one gets a number of its own. */
  #place(ino: Ino, link: Link): Ino {
    const { now, tree } = this;
    if (tree.child(link) !== undefined) tree.removeTree(link);
    const known = isDirectory(now.inode(ino)) ? undefined : this.#brought.get(ino);
    const copy = known ?? (tree.links(ino).length > 0 ? tree.newIno() : ino);
    if (known === undefined) tree.setContent(copy, { view: now, ino });
    if (copy !== ino) tree.edit.setAttributes(copy, { mtime: now.inode(ino).mtime });
    tree.link(copy, link);
    return copy;
  }
}

/**
 * Finds what differs, and gives the function that makes the edit of `target`'s tree. Call that in the tick in which the
 * edit is committed. Programs may go on writing until then. A rollback touches the sources later, as it is settled.
 * `unsent` takes the place of the workspace's own exclusions, which it includes.
 */
export async function prepareCarry(
  live: Live,
  reader: Reader,
  target: Epoch,
  { touchesSources, unsent }: { touchesSources?: boolean; unsent?: Excluded } = {},
): Promise<() => Edit | undefined> {
  const { store, branch } = live;
  if (!store.exclusions.mayMatter && !unsent) return () => undefined;
  const late = new Set<Ino>();
  const stop = store.observe((event) => {
    if (event.type === 'edit' && event.branch === branch.id) event.forEachChanged((ino) => late.add(ino));
  });
  reader.onClose(stop);
  reader.widenCaches();
  const early = await reader.changedBetween(store.branches.freeze(branch), target);
  return () => {
    const [now, then] = [live.head, store.view(target)];
    const touched = new Set([...early, ...late]);
    // A directory changes with its entries, and no event names it.
    for (const ino of late)
      for (const view of [now, then])
        for (const [directory] of view.find(ino)?.links ?? []) touched.add(directory);
    const carrier = new Carrier(now, then, unsent ?? Excluded.of(store), () => store.reserveIno());
    // A version that was carried has the times of the one that it came from, which may have been dropped since.
    const changed = [...touched].filter(
      (ino) => then.find(ino)?.dropped ?? differs(then.find(ino), now.find(ino)),
    );
    carrier.carry(changed);
    if (touchesSources && store.exclusions.all.length > 0)
      carrier.touchSources(changed, new Classifier([then], live.root), store.now());
    return carrier.tree.edit;
  };
}
