/** Whether a remote has all that its checkpoints need. */
import type { RemoteCheck } from '../api/results/index.js';
import type { ChunkId } from '../store/chunking.js';
import { codeOf, messageOf } from '../system/errors.js';
import { inParallel } from '../system/tasks.js';
import type { RemoteCheckpoint } from './catalog.js';
import { placesIn } from './pack-index.js';
import type { Repository } from './repository.js';
import { idsIn } from './trees.js';

function problemIn(check: Promise<unknown>): Promise<string | undefined> {
  return check.then(
    () => undefined,
    (error: Error) => (codeOf(error) === 'REMOTE_DAMAGED' ? messageOf(error) : Promise.reject(error)),
  );
}

/** Reads every pack from the remote itself. Gives the names of those that are damaged, each with its problem. */
async function damagedPacks({ packs, vault }: Repository): Promise<Map<string, string>> {
  const found = await inParallel(
    packs.index.packs.filter(({ table }) => table.length > 0),
    4,
    async (pack) => {
      const problem =
        (await problemIn(vault.get(pack.name, [0, pack.table.length]))) ??
        (await problemIn(packs.readRun(placesIn(pack), () => {}, false)));
      return problem ? [[pack.name, problem] as const] : [];
    },
  );
  return new Map(found.flat());
}

export async function check(repository: Repository, deep: boolean): Promise<Omit<RemoteCheck, 'remote'>> {
  const { records, packs, trees } = repository;
  const catalog = await records.read();
  await packs.refresh();
  const damaged = deep ? await damagedPacks(repository) : new Map<string, string>();
  const [incomplete, problems] = [
    [] as RemoteCheckpoint[],
    new Set([...catalog.problems, ...packs.problems, ...damaged.values()]),
  ];
  let visited = new Set<string>();
  for (const checkpoint of catalog.listed.values()) {
    const ids = new Set<ChunkId>(idsIn(checkpoint.notes));
    const places = trees.collect(checkpoint.tree, ids, visited).then(() => packs.locate([...ids]));
    const problem =
      (await problemIn(places)) ?? (await places).map(({ pack }) => damaged.get(pack.name)).find(Boolean);
    // A prune may have forgotten or replaced it meanwhile.
    if (problem && (await records.read()).listed.get(checkpoint.id)?.tree === checkpoint.tree) {
      incomplete.push(checkpoint);
      problems.add(problem);
    }
    if (problem) visited = new Set();
  }
  return {
    ok: problems.size === 0,
    checkpoints: catalog.listed.size,
    bytes: packs.index.packs.reduce((sum, { size }) => sum + size, 0),
    incomplete: incomplete.sort((a, b) => a.createdAt - b.createdAt).map(({ name }) => name),
    problems: [...problems],
  };
}
