import type { Range } from '../data/ranges.js';
import type { Engine } from '../engine.js';
import type { EpochTree } from '../tree/epoch-tree.js';
import type { Tree } from '../tree/tree.js';
import { type Epoch, type Ino, type Link, linksMissingFrom, NO_EPOCH, ROOT } from '../types.js';
import type { Fault, Findings, Survivor } from './findings.js';
import { checkInode, checkName, checkPlace, type Unchecked } from './inodes.js';
import { ensure, faultIn, ifReadable, linksOf, pathOfLink, pathsOf } from './reading.js';
import type { Suspects } from './records.js';

const BLOCK_BYTES = 1 << 20;

function allocatedIn(tree: Tree, ino: Ino): number {
  return ifReadable(() => tree.find(ino)?.allocated ?? 0) ?? NaN;
}

/** Parents first, and each subtree in one piece: going from survivor to survivor passes each epoch at most twice. */
export function inTreeOrder(epochs: EpochTree, survivors: Map<Epoch, Survivor>): Survivor[] {
  const children = new Map<Epoch, Epoch[]>([[NO_EPOCH, []]]);
  for (const epoch of epochs.all()) children.set(epoch, []).get(epochs.parentOf(epoch))!.push(epoch);
  const order: Survivor[] = [];
  for (let stack = [NO_EPOCH], epoch; (epoch = stack.pop()) !== undefined;) {
    const survivor = survivors.get(epoch);
    if (survivor) order.push(survivor);
    for (const child of children.get(epoch)!) stack.push(child);
  }
  return order;
}

/**
 * Checks one survivor after another, each only where it differs from the one before. A fault is
 * carried along until its inode changes, which is how it comes to name every checkpoint that it affects.
 */
export class TreeChecker {
  inodeVersions = 0;
  bytesRead = 0;
  readonly #inodeFaults = new Map<Ino, Fault>();
  readonly #nameFaults = new Map<string, [Fault, Link]>();
  /** The files whose bytes have been let go, which only old states may have. */
  readonly #dropped = new Set<Ino>();
  readonly #buffer = Buffer.allocUnsafeSlow(BLOCK_BYTES);
  /** In the survivor that is being visited. */
  readonly #placed = new Set<Ino>();
  #previous: Tree;
  /** The file data of the previous survivor. Not a number once an inode could not be read. */
  #bytes = 0;

  constructor(
    private readonly engine: Engine,
    private readonly findings: Findings,
    private readonly suspects: Suspects,
    private readonly deep: boolean,
  ) {
    this.#previous = engine.treeAt(NO_EPOCH);
  }

  /** Nothing may change the survivor's epoch meanwhile. */
  async visit(survivor: Survivor): Promise<void> {
    const tree = this.engine.treeAt(survivor.epoch);
    this.#placed.clear();
    for (const ino of await this.#changedSincePrevious(survivor.epoch)) {
      await this.#inode(tree, ino);
      if (ifReadable(() => tree.find(ino)?.dropped)) this.#dropped.add(ino);
      else this.#dropped.delete(ino);
      this.#bytes += allocatedIn(tree, ino) - allocatedIn(this.#previous, ino);
      await this.findings.pace();
    }
    this.#previous = tree;
    this.#checkBytes(survivor);
    for (const [ino, fault] of this.#inodeFaults)
      this.findings.add(fault, survivor, () => pathsOf(tree, ino));
    for (const ino of survivor.live ? this.#dropped : []) {
      const message = `inode ${ino} is in a live tree, but its bytes have been let go`;
      this.findings.add({ kind: 'data', message }, survivor, () => pathsOf(tree, ino));
    }
    for (const [fault, link] of this.#nameFaults.values())
      this.findings.add(fault, survivor, () => [pathOfLink(tree, link)]);
  }

  /** The files that have no name but may be open. They may be written meanwhile. */
  async visitLimbo(epoch: Epoch): Promise<void> {
    const { state } = this.engine;
    const tree = this.engine.treeAt(epoch);
    for (const ino of await this.#changedIn([epoch])) {
      let ranges: Range[] = [];
      const fault =
        (await faultIn('index', () => {
          ({ ranges } = checkInode(state, ino, { tree, inode: undefined }, { tree, inode: tree.find(ino) }));
        })) ?? (await this.#stream(ino, ranges));
      if (fault && state.inodes.sourceOf(epoch, ino) === epoch)
        this.findings.add(fault, { epoch, live: true });
      await this.findings.pace();
    }
  }

  /** Other faults would explain a wrong sum. */
  #checkBytes(survivor: Survivor): void {
    if (!this.findings.isEmpty || this.#inodeFaults.size + this.#nameFaults.size > 0) return;
    if (!Number.isNaN(this.#bytes) && this.#bytes !== this.engine.state.epochs.bytesAt(survivor.epoch))
      this.findings.add({ kind: 'index', message: `epoch ${survivor.epoch} miscounts its bytes` }, survivor);
  }

  async #changedSincePrevious(epoch: Epoch): Promise<Set<Ino>> {
    const changed = await this.#changedIn(this.engine.state.epochs.between(this.#previous.epoch, epoch));
    if (this.#previous.epoch === NO_EPOCH)
      for (const ino of [ROOT, ...this.suspects.always]) changed.add(ino);
    return changed;
  }

  async #changedIn(epochs: Epoch[]): Promise<Set<Ino>> {
    const changed = new Set<Ino>();
    for (const epoch of epochs) {
      for (const ino of this.suspects.byEpoch.get(epoch) ?? []) changed.add(ino);
      const fault = await faultIn('index', async () => {
        for await (const inos of this.engine.state.inodes.changedIn(epoch))
          for (const ino of inos) changed.add(ino);
      });
      if (fault) this.findings.add(fault);
    }
    return changed;
  }

  async #inode(tree: Tree, ino: Ino): Promise<void> {
    const passed = !this.#inodeFaults.delete(ino);
    let unchecked: Unchecked = { entries: [], ranges: [] };
    const fault =
      (await faultIn('index', () => {
        const before = { tree: this.#previous, inode: passed ? this.#previous.find(ino) : undefined };
        unchecked = checkInode(this.engine.state, ino, before, { tree, inode: tree.find(ino) });
        checkPlace(tree, ino, this.#placed);
        const complaint = this.suspects.complaintAbout(tree.epoch, ino);
        ensure(complaint === undefined, complaint!);
      })) ?? (await this.#stream(ino, unchecked.ranges));
    if (fault) this.#inodeFaults.set(ino, fault);
    this.inodeVersions++;
    const [oldLinks, links] = [linksOf(this.#previous, ino), linksOf(tree, ino)];
    const kept = passed ? linksMissingFrom(oldLinks, links) : links;
    for (const link of [...linksMissingFrom(links, oldLinks), ...kept]) await this.#name(tree, link, ino);
    for (const [, name, child] of unchecked.entries) await this.#name(tree, [ino, name], child);
  }

  async #name(tree: Tree, link: Link, ino: Ino): Promise<void> {
    const key = `${ino}/${link.join('/')}`;
    const fault = await faultIn('index', () => checkName(tree, link, ino));
    if (fault) this.#nameFaults.set(key, [fault, link]);
    else this.#nameFaults.delete(key);
    await this.findings.pace();
  }

  async #stream(ino: Ino, ranges: Range[]): Promise<Fault | undefined> {
    const { streams } = this.engine.state;
    for (const [start, end] of ranges) {
      for (let at = start; at < end; at += BLOCK_BYTES) {
        const block = this.#buffer.subarray(0, Math.min(BLOCK_BYTES, end - at));
        const fault =
          (await faultIn('index', () => streams.locate(ino, at, block.length))) ??
          (this.deep ? await faultIn('data', () => streams.read(ino, at, block)) : undefined);
        if (fault) return fault;
        if (this.deep) this.bytesRead += block.length;
        await this.findings.pace();
      }
    }
    return undefined;
  }
}
