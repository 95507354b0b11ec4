import { breathe } from '../../system/tasks.js';
import type { EpochTree } from '../epochs.js';
import type { Range } from '../ranges.js';
import type { Store } from '../store.js';
import { type Epoch, type Ino, type Link, linksMissingFrom, NO_EPOCH, ROOT } from '../types.js';
import type { View } from '../view.js';
import type { Fault, Findings, Tip } from './findings.js';
import { checkInode, checkName, checkPlace, type Leads } from './inodes.js';
import { ensure, faultIn, ifReadable, linksOf, pathOfLink, pathsOf } from './reading.js';
import type { Suspects } from './records.js';

const BLOCK_BYTES = 1 << 20;

function allocatedIn(view: View, ino: Ino): number {
  return ifReadable(() => view.find(ino)?.allocated ?? 0) ?? NaN;
}

/** Parents first, and each subtree in one piece: going from tip to tip passes each epoch at most twice. */
export function inTourOrder(epochs: EpochTree, tips: Map<Epoch, Tip>): Tip[] {
  const children = new Map<Epoch, Epoch[]>([[NO_EPOCH, []]]);
  for (const epoch of epochs.all()) children.set(epoch, []).get(epochs.parentOf(epoch))!.push(epoch);
  const order: Tip[] = [];
  for (let stack = [NO_EPOCH], epoch; (epoch = stack.pop()) !== undefined;) {
    const tip = tips.get(epoch);
    if (tip) order.push(tip);
    for (const child of children.get(epoch)!) stack.push(child);
  }
  return order;
}

/**
 * Checks one tip after another, each only where it differs from the one before. A fault stays on the
 * books until its inode changes, which is how it comes to name every checkpoint that it affects.
 */
export class Tour {
  inodeVersions = 0;
  bytesRead = 0;
  readonly #inodeFaults = new Map<Ino, Fault>();
  readonly #nameFaults = new Map<string, [Fault, Link]>();
  readonly #buffer = Buffer.allocUnsafeSlow(BLOCK_BYTES);
  #previous: View;
  /** The file data of the previous tip. Not a number once an inode could not be read. */
  #bytes = 0;

  constructor(
    private readonly store: Store,
    private readonly findings: Findings,
    private readonly suspects: Suspects,
    private readonly deep: boolean,
  ) {
    this.#previous = store.view(NO_EPOCH);
  }

  /** Nothing may change the tip's epoch meanwhile. */
  async visit(tip: Tip): Promise<void> {
    const view = this.store.view(tip.epoch);
    for (const ino of await this.#changedSincePrevious(tip.epoch)) {
      await this.#inode(view, ino);
      this.#bytes += allocatedIn(view, ino) - allocatedIn(this.#previous, ino);
      await breathe();
    }
    this.#previous = view;
    this.#checkBytes(tip);
    for (const [ino, fault] of this.#inodeFaults) this.findings.add(fault, tip, () => pathsOf(view, ino));
    for (const [fault, link] of this.#nameFaults.values())
      this.findings.add(fault, tip, () => [pathOfLink(view, link)]);
  }

  /** The files that have no name but may be open. They may be written meanwhile. */
  async visitLimbo(epoch: Epoch): Promise<void> {
    const { state } = this.store;
    const view = this.store.view(epoch);
    for (const ino of await this.#changedIn([epoch])) {
      let ranges: Range[] = [];
      const fault =
        (await faultIn('index', () => {
          ({ ranges } = checkInode(state, ino, { view, inode: undefined }, { view, inode: view.find(ino) }));
        })) ?? (await this.#stream(ino, ranges));
      if (fault && state.inodes.sourceOf(epoch, ino) === epoch)
        this.findings.add(fault, { epoch, live: true });
      await breathe();
    }
  }

  /** Other faults would explain a wrong sum. */
  #checkBytes(tip: Tip): void {
    if (!this.findings.isEmpty || this.#inodeFaults.size + this.#nameFaults.size > 0) return;
    if (!Number.isNaN(this.#bytes) && this.#bytes !== this.store.state.epochs.bytesAt(tip.epoch))
      this.findings.add({ kind: 'index', message: `epoch ${tip.epoch} miscounts its bytes` }, tip);
  }

  async #changedSincePrevious(epoch: Epoch): Promise<Set<Ino>> {
    const changed = await this.#changedIn(this.store.state.epochs.between(this.#previous.epoch, epoch));
    if (this.#previous.epoch === NO_EPOCH)
      for (const ino of [ROOT, ...this.suspects.always]) changed.add(ino);
    return changed;
  }

  async #changedIn(epochs: Epoch[]): Promise<Set<Ino>> {
    const changed = new Set<Ino>();
    for (const epoch of epochs) {
      for (const ino of this.suspects.byEpoch.get(epoch) ?? []) changed.add(ino);
      const fault = await faultIn('index', async () => {
        for await (const inos of this.store.state.inodes.changedIn(epoch))
          for (const ino of inos) changed.add(ino);
      });
      if (fault) this.findings.add(fault);
    }
    return changed;
  }

  async #inode(view: View, ino: Ino): Promise<void> {
    const passed = !this.#inodeFaults.delete(ino);
    let leads: Leads = { entries: [], ranges: [] };
    const fault =
      (await faultIn('index', () => {
        const before = { view: this.#previous, inode: passed ? this.#previous.find(ino) : undefined };
        leads = checkInode(this.store.state, ino, before, { view, inode: view.find(ino) });
        checkPlace(view, ino);
        const complaint = this.suspects.complaintAbout(view.epoch, ino);
        ensure(complaint === undefined, complaint!);
      })) ?? (await this.#stream(ino, leads.ranges));
    if (fault) this.#inodeFaults.set(ino, fault);
    this.inodeVersions++;
    const [oldLinks, links] = [linksOf(this.#previous, ino), linksOf(view, ino)];
    const kept = passed ? linksMissingFrom(oldLinks, links) : links;
    for (const link of [...linksMissingFrom(links, oldLinks), ...kept]) await this.#name(view, link, ino);
    for (const [, name, child] of leads.entries) await this.#name(view, [ino, name], child);
  }

  async #name(view: View, link: Link, ino: Ino): Promise<void> {
    const key = `${ino}/${link.join('/')}`;
    const fault = await faultIn('index', () => checkName(view, link, ino));
    if (fault) this.#nameFaults.set(key, [fault, link]);
    else this.#nameFaults.delete(key);
    await breathe();
  }

  async #stream(ino: Ino, ranges: Range[]): Promise<Fault | undefined> {
    const { streams } = this.store.state;
    for (const [start, end] of ranges) {
      for (let at = start; at < end; at += BLOCK_BYTES) {
        const block = this.#buffer.subarray(0, Math.min(BLOCK_BYTES, end - at));
        const fault =
          (await faultIn('index', () => streams.locate(ino, at, block.length))) ??
          (this.deep ? await faultIn('data', () => streams.read(ino, at, block)) : undefined);
        if (fault) return fault;
        if (this.deep) this.bytesRead += block.length;
        await breathe();
      }
    }
    return undefined;
  }
}
