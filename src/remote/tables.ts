/** Copies of the tables of many data packs in one object, which spare a clone a request for each. Nothing depends on them. */
import { z } from 'zod';
import { codeOf } from '../system/errors.js';
import { inChunks, inParallel } from '../system/tasks.js';
import type { Listed } from './backend.js';
import { decoded, type Vault } from './vault.js';

export type NamedTable = readonly [pack: string, table: Uint8Array];

/** For fewer packs, one object is not worth writing or fetching. */
const [FEWEST_PACKS, MOST_PACKS] = [8, 256];
const WORD = 'tables';
const copies = z.array(z.tuple([z.string(), z.instanceof(Uint8Array)]));

export function holdsTables({ name }: Listed): boolean {
  return name.endsWith(`-${WORD}`);
}

export async function writeTables(vault: Vault, tables: NamedTable[]): Promise<void> {
  for (const some of inChunks(tables, MOST_PACKS))
    if (some.length >= FEWEST_PACKS) await vault.putValue('packs', [WORD], some);
}

/** By the names of their packs. `lacking` is how many packs would otherwise be asked for. */
export async function readTables(
  vault: Vault,
  listed: Listed[],
  lacking: number,
): Promise<Map<string, Uint8Array>> {
  const read = async ({ name }: Listed): Promise<NamedTable[]> => {
    const content = await vault.getCached(name);
    return content ? decoded(name, content, copies) : [];
  };
  const found = await inParallel(lacking < FEWEST_PACKS ? [] : listed.filter(holdsTables), 4, (one) =>
    read(one).catch((error: Error) => (codeOf(error) === 'REMOTE_DAMAGED' ? [] : Promise.reject(error))),
  );
  return new Map(found.flat());
}
