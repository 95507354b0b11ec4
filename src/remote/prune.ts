/** Forgets checkpoints, and frees what none needs. It is safe beside pushes, clones and other prunes, and if it is killed. */
import type { RemotePruned } from '../api/results/index.js';
import type { ChunkId } from '../store/chunking.js';
import { type ByteString, toText } from '../system/bytes.js';
import { codeOf, EpochfsError } from '../system/errors.js';
import { inParallel } from '../system/tasks.js';
import { remoteDamaged } from './backend.js';
import type { Catalog, RemoteCheckpoint } from './catalog.js';
import { type Claim, readClaims } from './claims.js';
import { placesIn, type RemotePack } from './pack-index.js';
import { PackWriter } from './pack-writer.js';
import { readCondemned, REQUESTS_AT_ONCE } from './packs.js';
import type { Repository } from './repository.js';
import { holdsTables, writeTables } from './tables.js';
import { idsIn } from './trees.js';
import { Upload } from './upload.js';

export interface Pruning {
  /** The ids of the checkpoints to forget. */
  forget: string[];
  /** To be taken out of every checkpoint. */
  paths: ByteString[];
  /** Younger packs stay, since a push that is under way would have to send them again. */
  graceMs: number;
  /** Older claims are removed. */
  releaseMs: number;
}

/** A pack with more than this share of dead bytes is rewritten. So are small ones, once there are many. */
const [TOLERANCE, SMALL_BYTES, SMALL_PACKS] = [0.2, 1 << 20, 16];

function whole(catalog: Catalog): Catalog {
  if (catalog.problems[0]) throw remoteDamaged(`nothing is pruned while ${catalog.problems[0]}`);
  return catalog;
}

function patternFor(path: ByteString): string {
  return `/${toText(path)
    .replace(/[\\*?[ ]/g, '\\$&')
    .replace(/[\r\n]/g, '?')}`;
}

class Pruner {
  readonly #live = new Set<ChunkId>();
  readonly #visited = new Set<string>();

  constructor(
    private readonly repository: Repository,
    private readonly pruning: Pruning,
  ) {}

  /** Replaces all the records by one. The old ones go before any pack is condemned, which is what a push relies on. */
  async rewriteRecords(): Promise<void> {
    const [{ vault, records, packs }, { forget }] = [this.repository, this.pruning];
    const [catalog] = await Promise.all([records.read().then(whole), packs.refresh()]);
    const [upload, all] = [new Upload(this.repository), [...catalog.listed.values()]];
    const [kept, checkpoints] = [all.filter(({ id }) => !forget.includes(id)), [] as RemoteCheckpoint[]];
    for (const checkpoint of kept) checkpoints.push(await this.#stripped(upload, checkpoint));
    const fresh = checkpoints.filter((one, at) => one !== kept[at]);
    if (catalog.records.length <= 1 && kept.length === all.length && fresh.length === 0) return;
    const gone = [...catalog.forgotten.values(), ...all.filter(({ id }) => forget.includes(id))];
    const forgotten = gone.map(({ id, revision, parent }) => ({ id, revision, parent }));
    const bases = kept.filter((one, at) => one !== checkpoints[at]).map(({ tree }) => tree);
    if (
      !(await upload.publish(
        { time: catalog.time, head: catalog.head, checkpoints, forgotten },
        bases,
        fresh,
      ))
    )
      throw new EpochfsError('BUSY', 'another prune is at work on the remote', 'try again');
    await inParallel(catalog.records, REQUESTS_AT_ONCE, (name) => vault.delete(name));
  }

  async collect(): Promise<Pick<RemotePruned, 'freedBytes' | 'waitingBytes' | 'claims'>> {
    const { vault, packs } = this.repository;
    for (const { name, modified } of await readClaims(vault))
      if (Date.now() - modified >= this.pruning.releaseMs) await vault.delete(name);
    let claims = await this.#mark();
    const { victims, waitingBytes } = this.#choose();
    if (victims.length > 0)
      await vault.putValue(
        'condemned',
        [],
        victims.map(({ name }) => name),
      );
    // Those of a prune that was stopped count too. Only what was condemned before the claims are read may go.
    const notes = await readCondemned(vault);
    const doomed = new Set([...notes.values()].flat());
    if (notes.size > 0) claims = await this.#mark();
    const going = packs.index.packs.filter(({ name }) => doomed.has(name));
    const copied = await this.#rescue(going);
    await inParallel(
      [...doomed].filter((name) => /^packs\/[\w-]+$/.test(name)),
      REQUESTS_AT_ONCE,
      (name) => vault.delete(name),
    );
    if (doomed.size > 0) await this.#renewTables();
    for (const name of notes.keys()) await vault.delete(name);
    await vault.deleteOldDrafts();
    return {
      freedBytes: Math.max(going.reduce((sum, { size }) => sum + size, 0) - copied, 0),
      waitingBytes,
      claims: claims.map(({ machine, modified }) => ({ machine, since: new Date(modified).toISOString() })),
    };
  }

  /** The old copies name chunks that have gone. */
  async #renewTables(): Promise<void> {
    const { vault, packs } = this.repository;
    const old = (await vault.list('packs')).filter(holdsTables);
    await packs.refresh();
    await writeTables(
      vault,
      packs.index.packs.flatMap(({ name, table, isMetadata, isCut }) =>
        isMetadata || isCut ? [] : [[name, table] as const],
      ),
    );
    await inParallel(old, REQUESTS_AT_ONCE, ({ name }) => vault.delete(name));
  }

  /** Its handoff goes, since a test's output may quote the file. */
  async #stripped({ trees }: Upload, checkpoint: RemoteCheckpoint): Promise<RemoteCheckpoint> {
    let { tree } = checkpoint;
    for (const path of this.pruning.paths) tree = await trees.without(tree, path);
    if (tree === checkpoint.tree) return checkpoint;
    const revision = checkpoint.revision + 1;
    const lacks = [...(checkpoint.lacks ?? []), this.pruning.paths.map(patternFor)];
    return { ...checkpoint, tree, revision, lacks, stripped: true, label: undefined, handoff: undefined };
  }

  /** Claims come before records, since a push gives up its claim only once it has its record. */
  async #mark(): Promise<Claim[]> {
    const { vault, records, packs, trees } = this.repository;
    const claims = await readClaims(vault);
    const { listed, rivals } = whole(await records.read(true));
    await packs.refresh();
    // It may be on its way still, and what it lacks could be neither copied nor taken out.
    const cut = packs.index.packs.find(({ isCut }) => isCut);
    if (cut) throw remoteDamaged(`nothing is pruned while ${cut.name} is cut short`);
    for (const { tree, notes } of [...listed.values(), ...rivals]) {
      await trees.collect(tree, this.#live, this.#visited);
      for (const id of idsIn(notes)) this.#live.add(id);
    }
    for (const claim of claims) {
      for (const id of claim.chunks) this.#live.add(id);
      // A claim may have come too late. Its maker then finds that out.
      for (const tree of claim.trees)
        await trees
          .collect(tree, this.#live, this.#visited)
          .catch((error: Error) => codeOf(error) === 'REMOTE_DAMAGED' || Promise.reject(error));
    }
    return claims;
  }

  #choose(): { victims: RemotePack[]; waitingBytes: number } {
    const [{ index }, { paths, graceMs }] = [this.repository.packs, this.pruning];
    const deadIn = (pack: RemotePack): number =>
      placesIn(pack).reduce(
        (sum, { id, stored }) => sum + (this.#live.has(id) && index.find(id)!.pack === pack ? 0 : stored),
        0,
      );
    const dead = new Map(index.packs.map((pack) => [pack, deadIn(pack)]));
    const isOld = ({ modified }: RemotePack): boolean => graceMs === 0 || Date.now() - modified >= graceMs;
    const wasteful = index.packs.filter(
      (pack) => dead.get(pack)! > (paths.length > 0 ? 0 : TOLERANCE * pack.size),
    );
    const small = index.packs.filter((pack) => pack.size < SMALL_BYTES && isOld(pack));
    return {
      victims: [...new Set([...wasteful.filter(isOld), ...(small.length >= SMALL_PACKS ? small : [])])],
      waitingBytes: wasteful.reduce((sum, pack) => sum + (isOld(pack) ? 0 : dead.get(pack)!), 0),
    };
  }

  /** Copies what is still needed, and has no safe copy. Returns how many bytes that took. */
  async #rescue(going: RemotePack[]): Promise<number> {
    const { vault, packs } = this.repository;
    const [writer, before] = [new PackWriter(vault, packs), vault.traffic.sentBytes];
    for (const pack of going) {
      const needed = placesIn(pack).flatMap(({ id }) => (this.#live.has(id) && writer.takes(id) ? id : []));
      for (const chunk of await packs.stored(needed)) writer.add(pack.isMetadata ? 'meta' : 'data', chunk);
      await writer.drain();
    }
    await writer.flush();
    return vault.traffic.sentBytes - before;
  }
}

export async function prune(repository: Repository, pruning: Pruning): ReturnType<Pruner['collect']> {
  const pruner = new Pruner(repository, pruning);
  await pruner.rewriteRecords();
  return pruner.collect();
}
