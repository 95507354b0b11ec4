/** The thread that talks to one remote. Its environment holds the credentials, and it does all hashing and encryption. */
import { getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';
import type { Traffic } from '../api/results/index.js';
import { toFailure } from '../api/wire.js';
import type { ChunkId, StoredChunk } from '../store/chunking.js';
import type { ChunkAt } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { toEpochfsError } from '../system/errors.js';
import { type Catalog, type Notes, notes, type PushRecord, type RemoteCheckpoint } from './catalog.js';
import { check } from './check.js';
import { type Machine, releaseClaims, writeClaim } from './claims.js';
import { DirectoryBackend } from './directory.js';
import { Downloads } from './download.js';
import type { Entry } from './entries.js';
import type { Unlocking } from './keys.js';
import { prune, type Pruning } from './prune.js';
import { Repository } from './repository.js';
import { type Step, TreeBuilder } from './tree-builder.js';
import { idsIn, type TreeId } from './trees.js';
import { Upload } from './upload.js';
import { decoded, Vault } from './vault.js';

export interface Start extends Unlocking {
  machine: Machine;
  cache: string;
}

const NICENESS = 5;

const { machine, cache, ...unlocking } = workerData as Start;
const { url } = unlocking;
const backend = url.startsWith('s3://')
  ? await (await import('./s3.js')).S3Backend.open(url)
  : new DirectoryBackend(url);
const repository = new Repository(new Vault(backend, unlocking, cache), machine);
const { vault, records, packs, trees } = repository;
const downloads = new Downloads(packs);
/** A workspace makes one push at a time. */
let upload: Upload | undefined;
let builder: TreeBuilder | undefined;

const sending = {
  async beginPush(): Promise<Catalog> {
    const [catalog] = await Promise.all([
      records.read(),
      packs.refresh(),
      releaseClaims(vault, machine, 'push'),
    ]);
    upload = new Upload(repository);
    return catalog;
  },
  beginTree: (base: TreeId | undefined): void =>
    void (builder = new TreeBuilder(upload!.trees, upload!.writer, base)),
  walk: (steps: Step[], data: Uint8Array): Promise<ChunkId[]> => builder!.take(steps, data),
  supply: (chunks: StoredChunk[]): Promise<void> => builder!.supply(chunks),
  endTree: (added: Notes): { tree: TreeId; notes: ChunkAt[] } => ({
    tree: builder!.tree!,
    notes: upload!.writeNotes(added),
  }),
  publish: (record: PushRecord, bases: TreeId[]): Promise<boolean> => upload!.publish(record, bases),
  endPush: (): void => void (upload = builder = undefined),
};

const receiving = {
  catalog: (): Promise<Catalog> => records.read(),
  /** False if a prune has taken any of them meanwhile. */
  async claim(checkpoints: RemoteCheckpoint[]): Promise<boolean> {
    const claiming = writeClaim(vault, machine, 'clone', checkpoints);
    const [claim, { listed }] = await Promise.all([
      claiming,
      claiming.then(() => records.read()),
      packs.refresh(),
    ]);
    const holds = checkpoints.every(({ id, tree }) => listed.get(id)?.tree === tree);
    if (!holds) await vault.delete(claim);
    return holds;
  },
  release: (): Promise<void> => releaseClaims(vault, machine, 'clone'),
  entryAt: trees.entryAt.bind(trees),
  measure: trees.measure.bind(trees),
  entries: (directory: Entry): Promise<Entry[]> => trees.entries(directory, false),
  compare: trees.compare.bind(trees),
  notes: async (content: ChunkAt[]): Promise<Notes> =>
    decoded("a checkpoint's notes", await packs.content(idsIn(content)), notes),
  plan: downloads.plan.bind(downloads),
  around: downloads.around.bind(downloads),
  download: downloads.write.bind(downloads),
};

const functions = {
  ...sending,
  ...receiving,
  unlock: vault.unlock.bind(vault),
  traffic: (): Traffic => vault.traffic,
  check: (deep: boolean): ReturnType<typeof check> => check(repository, deep),
  prune: (pruning: Pruning): ReturnType<typeof prune> => prune(repository, pruning),
  /** The listed checkpoints that have any of these paths. */
  async holders(paths: ByteString[]): Promise<string[]> {
    const ids: string[] = [];
    for (const { id, tree } of (await records.read()).listed.values())
      for (const path of paths) if (ids.at(-1) !== id && (await trees.entryAt(tree, path))) ids.push(id);
    return ids;
  },
};
export type RemoteFunctions = typeof functions;

// On Linux this concerns the calling thread alone.
setPriority(Math.min(getPriority() + NICENESS, 19));
parentPort!.on('message', ([id, name, args]: [number, keyof RemoteFunctions, never[]]) => {
  new Promise((resolve) => resolve((functions[name] as (...given: never[]) => unknown)(...args))).then(
    (result) => parentPort!.postMessage({ id, result }),
    (error: unknown) => parentPort!.postMessage({ id, failure: toFailure(toEpochfsError(error)) }),
  );
});
