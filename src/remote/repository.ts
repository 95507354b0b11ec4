import { Records } from './catalog.js';
import type { Machine } from './claims.js';
import { Packs } from './packs.js';
import { Trees } from './trees.js';
import type { Vault } from './vault.js';

/** One remote, as one workspace sees it. */
export class Repository {
  readonly packs: Packs;
  readonly trees: Trees;
  readonly records: Records;

  constructor(
    readonly vault: Vault,
    readonly machine: Machine,
  ) {
    this.packs = new Packs(vault);
    this.trees = new Trees(this.packs);
    this.records = new Records(vault);
  }
}
