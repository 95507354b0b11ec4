import { hex } from '../encoding.js';
import type { Ino, PageId } from '../types.js';
import type { Database } from './database.js';
import { firstOf, layouts } from './layout.js';
import type { Table } from './table.js';

export interface CandidateIds {
  inode: Ino;
  page: PageId;
  stream: Ino;
}
export type CandidateKind = keyof CandidateIds;

/** What the collector must look at: inodes and pages that may have a dead version, and streams that may have dead bytes. */
export class Candidates {
  readonly #table: Table<string, true>;

  constructor(database: Database) {
    this.#table = database.table(layouts.candidates);
  }

  add(kind: CandidateKind, id: number): void {
    this.#table.put(kind[0]! + hex(id), true);
  }

  done(kind: CandidateKind, id: number): void {
    if (this.#table.get(kind[0]! + hex(id))) this.#table.delete(kind[0]! + hex(id));
  }

  async *list<Kind extends CandidateKind>(kind: Kind): AsyncGenerator<CandidateIds[Kind][]> {
    for await (const keys of this.#table.keys(kind[0]))
      yield keys.map((key) => firstOf<CandidateIds[Kind]>(key.slice(1)));
  }
}
