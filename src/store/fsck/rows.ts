/** What differs between two versions of an inode's tree, found without reading the leaves that they share. */
import type { Page, PageId, Row } from '../btree.js';
import type { State } from '../state.js';
import type { Epoch, Inode } from '../types.js';
import type { View } from '../view.js';
import { ensure } from './reading.js';

export interface Side {
  view: View;
  inode: Inode | undefined;
}

export interface RowChanges<R> {
  added: R[];
  removed: R[];
}

/** The version that each leaf below `page` has here. */
function leavesOf(state: State, view: View, page: Page, leaves = new Map<PageId, Epoch>()): typeof leaves {
  for (const [, id] of page.height > 0 ? (page.rows as unknown as [number, PageId][]) : []) {
    ensure(id < state.counters.nextPage, `page ${id} has a number that is yet to be given out`);
    if (page.height === 1) {
      ensure(!leaves.has(id), `page ${id} is in a tree twice`);
      leaves.set(id, state.pages.sourceOf(view.epoch, id));
    } else {
      const child = view.read(id);
      ensure(child.height === page.height - 1, `page ${id} is at the wrong height`);
      leavesOf(state, view, child, leaves);
    }
  }
  return leaves;
}

function rowsOutside({ view, inode }: Side, own: Map<PageId, Epoch>, shared: Map<PageId, Epoch>): Row[] {
  if (!inode || inode.root.height === 0) return inode?.root.rows ?? [];
  return [...own].filter(([id, epoch]) => shared.get(id) !== epoch).flatMap(([id]) => view.read(id).rows);
}

function without(rows: Row[], others: Row[]): Row[] {
  const byKey = new Map(others.map((row) => [row[0], row]));
  return rows.filter((row) => !byKey.get(row[0])?.every((field, i) => field === row[i]));
}

export function changedRows<R extends Row>(state: State, before: Side, after: Side): RowChanges<R> {
  const [oldLeaves, leaves] = [before, after].map(({ view, inode }) =>
    inode ? leavesOf(state, view, inode.root) : new Map<PageId, Epoch>(),
  );
  const [oldRows, rows] = [rowsOutside(before, oldLeaves!, leaves!), rowsOutside(after, leaves!, oldLeaves!)];
  ensure(
    rows.every((row, i) => i === 0 || rows[i - 1]![0] < row[0]),
    'the rows of a page are out of order',
  );
  return { added: without(rows, oldRows) as R[], removed: without(oldRows, rows) as R[] };
}
