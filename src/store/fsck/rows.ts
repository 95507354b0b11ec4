/** What differs between two versions of an inode's tree, found without reading the leaves that they share. */
import type { State } from '../tree/state.js';
import type { Tree } from '../tree/tree.js';
import type { Epoch, InodeRecord, Page, PageId, Row } from '../types.js';
import { ensure } from './reading.js';

export interface Side {
  tree: Tree;
  inode: InodeRecord | undefined;
}

export interface RowChanges<R> {
  added: R[];
  removed: R[];
}

/** The version that each leaf below `page` has here. */
function leavesOf(state: State, tree: Tree, page: Page, leaves = new Map<PageId, Epoch>()): typeof leaves {
  for (const [, id] of page.height > 0 ? (page.rows as unknown as [number, PageId][]) : []) {
    ensure(id < state.counters.nextPage, `page ${id} has a number that is yet to be given out`);
    if (page.height === 1) {
      ensure(!leaves.has(id), `page ${id} is in a tree twice`);
      leaves.set(id, state.pages.sourceOf(tree.epoch, id));
    } else {
      const child = tree.read(id);
      ensure(child.height === page.height - 1, `page ${id} is at the wrong height`);
      leavesOf(state, tree, child, leaves);
    }
  }
  return leaves;
}

function rowsOutside({ tree, inode }: Side, own: Map<PageId, Epoch>, shared: Map<PageId, Epoch>): Row[] {
  if (!inode || inode.root.height === 0) return inode?.root.rows ?? [];
  return [...own].filter(([id, epoch]) => shared.get(id) !== epoch).flatMap(([id]) => tree.read(id).rows);
}

function without(rows: Row[], others: Row[]): Row[] {
  const byKey = new Map(others.map((row) => [row[0], row]));
  return rows.filter((row) => !byKey.get(row[0])?.every((field, i) => field === row[i]));
}

export function changedRows<R extends Row>(state: State, before: Side, after: Side): RowChanges<R> {
  const [oldLeaves, leaves] = [before, after].map(({ tree, inode }) =>
    inode ? leavesOf(state, tree, inode.root) : new Map<PageId, Epoch>(),
  );
  const [oldRows, rows] = [rowsOutside(before, oldLeaves!, leaves!), rowsOutside(after, leaves!, oldLeaves!)];
  ensure(
    rows.every((row, i) => i === 0 || rows[i - 1]![0] < row[0]),
    'the rows of a page are out of order',
  );
  return { added: without(rows, oldRows) as R[], removed: without(oldRows, rows) as R[] };
}
