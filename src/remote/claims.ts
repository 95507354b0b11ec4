/**
 * A claim keeps trees from every prune: those of a push that is about to be listed, or those whose data a clone has yet
 * to fetch. Its maker writes it and then looks whether a prune has begun. A prune says that it has begun and then reads
 * the claims. So one of the two always sees the other, however long either is paused.
 */
import { z } from 'zod';
import { inParallel } from '../system/tasks.js';
import { machineName, type RemoteCheckpoint, treeId } from './catalog.js';
import { chunkId } from './entries.js';
import { REQUESTS_AT_ONCE } from './packs.js';
import { idsIn } from './trees.js';
import type { Vault } from './vault.js';

export interface Machine {
  /** Random, and of one workspace. */
  id: string;
  name: string;
}

const claim = z.object({ machine: machineName, trees: z.array(treeId), chunks: z.array(chunkId) });

export interface Claim extends z.output<typeof claim> {
  name: string;
  modified: number;
}

export type Purpose = 'push' | 'clone';

export function writeClaim(
  vault: Vault,
  machine: Machine,
  purpose: Purpose,
  checkpoints: RemoteCheckpoint[],
): Promise<string> {
  const [trees, chunks] = [
    checkpoints.map(({ tree }) => tree),
    checkpoints.flatMap(({ notes }) => idsIn(notes)),
  ];
  return vault.putValue('claims', [machine.id, purpose], { machine: machine.name, trees, chunks });
}

export async function releaseClaims(vault: Vault, machine: Machine, purpose: Purpose): Promise<void> {
  for (const { name } of await vault.list('claims'))
    if (name.endsWith(`-${machine.id}-${purpose}`)) await vault.delete(name);
}

export async function readClaims(vault: Vault): Promise<Claim[]> {
  const found = await inParallel(await vault.list('claims'), REQUESTS_AT_ONCE, async ({ name, modified }) => {
    const value = await vault.getValue(name, claim);
    return value ? [{ ...value, name, modified }] : [];
  });
  return found.flat();
}
