/** Sorts what the server found changed into what counts and what does not. */
import type { Change, Drift, Listing, SortedChange } from '../../api/results/index.js';
import { directoryOf } from '../../system/bytes.js';
import type { Client } from '../client.js';

const LISTED_ITEMS = 1000;
const LISTED_BYTES = 128 << 10;

export interface Changes extends Pick<Drift, 'changes' | 'ignored'> {
  all: SortedChange[];
}

export function listing<T>(all: T[]): Listing<T> {
  let bytes = 0;
  const fits = (item: T): boolean => (bytes += Buffer.byteLength(JSON.stringify(item))) <= LISTED_BYTES;
  return { items: all.slice(0, LISTED_ITEMS).filter(fits), total: all.length };
}

/** A directory that came or went with its files is no change of its own. */
function withoutParents(changes: SortedChange[]): SortedChange[] {
  const parents = new Set(changes.flatMap(({ path, from = path }) => [directoryOf(path), directoryOf(from)]));
  return changes.filter(
    ({ type, kind, path }) => type !== 'directory' || kind === 'modified' || !parents.has(path),
  );
}

export async function changesBetween(client: Client, from: string, to: string): Promise<Changes> {
  const all = withoutParents(await client.call('drift', { from, to }));
  const [changes, ignored] = [[] as Change[], new Map<string, number>()];
  for (const { under, vcs, ...change } of all) {
    if (under === undefined) changes.push(change);
    else if (vcs === undefined) ignored.set(under, (ignored.get(under) ?? 0) + 1);
  }
  return { all, changes, ignored: [...ignored].map(([path, changes]) => ({ path, changes })) };
}
