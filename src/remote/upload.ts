import { encode } from '@msgpack/msgpack';
import type { ChunkAt } from '../store/index.js';
import type { Notes, PushRecord, RemoteCheckpoint } from './catalog.js';
import { writeClaim } from './claims.js';
import { PackWriter } from './pack-writer.js';
import { readCondemned } from './packs.js';
import type { Repository } from './repository.js';
import { type TreeId, Trees } from './trees.js';

/** New trees, and the record that lists them. The order is packs, a claim, a check that all is still there, the record. */
export class Upload {
  readonly writer: PackWriter;
  readonly trees: Trees;

  constructor(private readonly repository: Repository) {
    this.writer = new PackWriter(repository.vault, repository.packs);
    this.trees = new Trees(repository.packs, this.writer);
  }

  writeNotes(notes: Notes): ChunkAt[] {
    const content: ChunkAt[] = [];
    if (notes.moves.length + notes.writers.length > 0) this.writer.cut('meta', encode(notes), 0, content);
    return content;
  }

  /**
   * `bases` are the listed trees that the `fresh` checkpoints share parts with. It is false, and nothing is listed, if a
   * prune has taken any of what they rely on.
   */
  async publish(
    record: PushRecord,
    bases: TreeId[],
    fresh: RemoteCheckpoint[] = record.checkpoints,
  ): Promise<boolean> {
    const { vault, machine } = this.repository;
    await this.writer.flush();
    await this.writer.copyTables();
    const claim = await writeClaim(vault, machine, 'push', fresh);
    const isWhole = await this.#isStillThere(bases);
    if (isWhole) await vault.putValue('records', [], record);
    await vault.delete(claim);
    return isWhole;
  }

  async #isStillThere(bases: TreeId[]): Promise<boolean> {
    const { vault, records } = this.repository;
    const condemned = new Set([...(await readCondemned(vault)).values()].flat());
    const [packs, { listed }] = await Promise.all([vault.list('packs'), records.read()]);
    const [names, trees] = [
      new Set(packs.map(({ name }) => name)),
      new Set([...listed.values()].map(({ tree }) => tree)),
    ];
    return (
      [...this.writer.used].every((name) => names.has(name) && !condemned.has(name)) &&
      bases.every((tree) => trees.has(tree))
    );
  }
}
