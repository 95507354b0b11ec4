import type { Database } from './database.js';
import { hex, layouts } from './layout.js';
import type { Table } from './table.js';

export type ChoreKind = 'inode' | 'page' | 'stream';

/** The inodes and pages that may have a version to collect, and the streams that may have bytes to. */
export class Chores {
  readonly #table: Table<string, true>;

  constructor(database: Database) {
    this.#table = database.table(layouts.chores);
  }

  add(kind: ChoreKind, id: number): void {
    this.#table.put(kind[0]! + hex(id), true);
  }

  done(kind: ChoreKind, id: number): void {
    if (this.#table.get(kind[0]! + hex(id))) this.#table.delete(kind[0]! + hex(id));
  }

  async *list(kind: ChoreKind): AsyncGenerator<number[]> {
    for await (const keys of this.#table.keys(kind[0])) yield keys.map((key) => parseInt(key.slice(1), 16));
  }
}
