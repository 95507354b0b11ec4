import { damaged } from '../errors.js';
import type { EpochRecord } from '../index/layout.js';
import type { Table } from '../index/table.js';
import { type Boundary, type Epoch, NO_EPOCH, type TakenBack } from '../types.js';

class EpochNode {
  readonly parent: EpochNode;
  /** A skew-binary jump pointer: any ancestor is reached in a logarithmic number of jumps. */
  readonly jump: EpochNode;
  readonly depth: number;
  readonly children: Epoch[] = [];

  constructor(
    readonly epoch: Epoch,
    readonly record: EpochRecord,
    parent?: EpochNode,
  ) {
    this.parent = parent ?? this;
    this.depth = parent ? parent.depth + 1 : 0;
    const even = parent && parent.depth - parent.jump.depth === parent.jump.depth - parent.jump.jump.depth;
    this.jump = even ? parent.jump.jump : this.parent;
  }
}

/** The history tree. It is small, and held in memory. */
export class EpochTree {
  readonly #nodes = new Map<Epoch, EpochNode>([
    [NO_EPOCH, new EpochNode(NO_EPOCH, { parent: NO_EPOCH, changed: false, bytes: 0 })],
  ]);

  constructor(private readonly table: Table<Epoch, EpochRecord>) {}

  async load(): Promise<void> {
    const records = await this.table.all();
    for (const [epoch, record] of records.sort(([a], [b]) => a - b)) this.#insert(epoch, record);
  }

  add(epoch: Epoch, parent: Epoch): void {
    const record = { parent, changed: false, bytes: this.bytesAt(parent) };
    this.#insert(epoch, record);
    this.table.put(epoch, record);
  }

  has(epoch: Epoch): boolean {
    return this.#nodes.has(epoch);
  }

  /** Every epoch, parents before children. */
  all(): Epoch[] {
    return [...this.#nodes.keys()].slice(1);
  }

  parentOf(epoch: Epoch): Epoch {
    return this.#node(epoch).record.parent;
  }

  hasChanges(epoch: Epoch): boolean {
    return this.#node(epoch).record.changed;
  }

  markChanged(epoch: Epoch): void {
    const { record } = this.#node(epoch);
    if (record.changed) return;
    record.changed = true;
    this.table.put(epoch, record);
  }

  childrenOf(epoch: Epoch): readonly Epoch[] {
    return this.#node(epoch).children;
  }

  bytesAt(epoch: Epoch): number {
    return this.#node(epoch).record.bytes;
  }

  grow(epoch: Epoch, bytes: number): void {
    const { record } = this.#node(epoch);
    record.bytes += bytes;
    if (bytes !== 0) this.table.put(epoch, record);
  }

  isSwept(epoch: Epoch): boolean {
    return this.#node(epoch).record.swept ?? false;
  }

  setSwept(epoch: Epoch, swept: boolean): void {
    if (this.isSwept(epoch) !== swept)
      this.table.put(epoch, Object.assign(this.#node(epoch).record, { swept }));
  }

  /** Takes out epochs that hold nothing. Whatever referred to one now refers to its parent. */
  remove(epochs: readonly Epoch[]): void {
    const replacements = new Map<Epoch, Epoch>();
    for (const epoch of epochs.toSorted((a, b) => a - b)) {
      replacements.set(epoch, replacements.get(this.parentOf(epoch)) ?? this.parentOf(epoch));
      this.table.delete(epoch);
    }
    const kept = [...this.#nodes.values()].filter(
      ({ epoch }) => epoch !== NO_EPOCH && !replacements.has(epoch),
    );
    for (const epoch of this.all()) this.#nodes.delete(epoch);
    this.#node(NO_EPOCH).children.length = 0;
    for (const { epoch, record } of kept) {
      const { parent, resumes, madeFrom } = record;
      if ([parent, resumes?.epoch, madeFrom].some((named) => named && replacements.has(named))) {
        record.madeFrom = madeFrom && (replacements.get(madeFrom) ?? madeFrom);
        record.parent = replacements.get(parent) ?? parent;
        record.resumes = resumes && { ...resumes, epoch: replacements.get(resumes.epoch) ?? resumes.epoch };
        this.table.put(epoch, record);
      }
      this.#insert(epoch, record);
    }
  }

  takenBackAt(epoch: Epoch): TakenBack | undefined {
    return this.#node(epoch).record.resumes;
  }

  setTakenBack(epoch: Epoch, resumes: TakenBack): void {
    this.table.put(epoch, Object.assign(this.#node(epoch).record, { resumes }));
  }

  madeFrom(epoch: Epoch): Epoch | undefined {
    return this.#node(epoch).record.madeFrom;
  }

  setMadeFrom(epoch: Epoch, madeFrom: Epoch): void {
    this.table.put(epoch, Object.assign(this.#node(epoch).record, { madeFrom }));
  }

  boundaryAt(epoch: Epoch): Boundary | undefined {
    return this.#node(epoch).record.boundary;
  }

  setBoundary(epoch: Epoch, boundary: Boundary | undefined): void {
    if (this.boundaryAt(epoch) !== boundary)
      this.table.put(epoch, Object.assign(this.#node(epoch).record, { boundary }));
  }

  /** Whether `ancestor` is `epoch` or above it. */
  sees(epoch: Epoch, ancestor: Epoch): boolean {
    if (ancestor >= epoch) return ancestor === epoch;
    let node = this.#node(epoch);
    while (node.epoch > ancestor) node = node.jump.epoch >= ancestor ? node.jump : node.parent;
    return node.epoch === ancestor;
  }

  /** `epoch`, then its parent, and so on up. */
  *lineage(epoch: Epoch): Generator<Epoch> {
    for (let at = epoch; at !== NO_EPOCH; at = this.parentOf(at)) yield at;
  }

  /** The epochs that one of the two sees and the other does not. */
  between(a: Epoch, b: Epoch): Epoch[] {
    return this.#between(a, b, false);
  }

  /** Those of them that have changes. */
  changesBetween(a: Epoch, b: Epoch): Epoch[] {
    return this.#between(a, b, true);
  }

  /** The latest epoch that both see. */
  commonTo(a: Epoch, b: Epoch): Epoch {
    let node = this.#node(a);
    while (!this.sees(b, node.epoch)) node = this.sees(b, node.jump.epoch) ? node.parent : node.jump;
    return node.epoch;
  }

  #between(a: Epoch, b: Epoch, onlyChanged: boolean): Epoch[] {
    const path: Epoch[] = [];
    for (let one = this.#node(a), other = this.#node(b); one !== other;) {
      const later = one.epoch > other.epoch ? one : other;
      if (!onlyChanged || later.record.changed) path.push(later.epoch);
      if (later === one) one = one.parent;
      else other = other.parent;
    }
    return path;
  }

  #insert(epoch: Epoch, record: EpochRecord): void {
    const parent = this.#node(record.parent);
    this.#nodes.set(epoch, new EpochNode(epoch, record, parent));
    parent.children.push(epoch);
  }

  #node(epoch: Epoch): EpochNode {
    const node = this.#nodes.get(epoch);
    if (!node) throw damaged(`epoch ${epoch} is missing from the index`);
    return node;
  }
}

/** The history tree, as the door shows it. Collection removes empty epochs from it, except for a reader's pinned ones and their ancestors. */
export type Epochs = Pick<
  EpochTree,
  | 'has'
  | 'parentOf'
  | 'hasChanges'
  | 'sees'
  | 'lineage'
  | 'between'
  | 'changesBetween'
  | 'commonTo'
  | 'takenBackAt'
  | 'boundaryAt'
  | 'bytesAt'
  | 'childrenOf'
  | 'madeFrom'
>;
