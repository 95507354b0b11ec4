import type { Page, PageId, Row } from '../types.js';

type ChildRow = readonly [lowestKey: number, page: PageId];

export interface PageReader {
  read(id: PageId): Page;
}

/**
 * A page keeps its id when it changes, so a change touches one page and not the path to it. That is
 * what lets pages be versioned by epoch one at a time.
 */
export interface PageWriter extends PageReader {
  edit(id: PageId): Page;
  create(page: Page): PageId;
  drop(id: PageId): void;
}

const MAX_ROWS = 128;

export function emptyPage(): Page {
  return { height: 0, rows: [] };
}

export function copyPage(page: Page): Page {
  return { height: page.height, rows: page.rows.slice() };
}

/** The index of the first row whose key is greater than `key`. */
function indexAfter(rows: readonly Row[], key: number, low = 0): number {
  let high = rows.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rows[middle]![0] <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The first child takes every key below the second's, whatever its own row says. */
function childIndex(page: Page, key: number): number {
  return indexAfter(page.rows, key, 1) - 1;
}

function childAt(page: Page, index: number): PageId {
  return (page.rows[index] as ChildRow)[1];
}

/** Visits the rows with keys above `after`, in order, until `visit` returns false. */
export function scan<R extends Row>(
  pages: PageReader,
  page: Page,
  after: number,
  visit: (row: R) => boolean,
): boolean {
  const { rows } = page;
  if (page.height === 0) {
    for (let i = indexAfter(rows, after); i < rows.length; i++) if (!visit(rows[i] as R)) return false;
    return true;
  }
  for (let i = childIndex(page, after); i < rows.length; i++) {
    if (!scan(pages, pages.read(childAt(page, i)), after, visit)) return false;
  }
  return true;
}

/** The ids of all pages below `page`, children before their parent. */
export function pageIds(pages: PageReader, page: Page): PageId[] {
  if (page.height === 0) return [];
  const children = (page.rows as unknown as ChildRow[]).map((row) => row[1]);
  return page.height === 1 ? children : children.flatMap((id) => [...pageIds(pages, pages.read(id)), id]);
}

export function clear(pages: PageWriter, root: Page): void {
  for (const id of pageIds(pages, root)) pages.drop(id);
  Object.assign(root, emptyPage());
}

/** The pages from below the root down to the leaf for `key`, each with its index in its parent. */
function descend(pages: PageReader, root: Page, key: number): { id: PageId; index: number }[] {
  const path = [];
  for (let page = root; page.height > 0;) {
    const index = childIndex(page, key);
    const id = childAt(page, index);
    path.push({ id, index });
    page = pages.read(id);
  }
  return path;
}

/** The leaf that would hold this key, or undefined if that is the root. */
export function leafFor(pages: PageReader, root: Page, key: number): PageId | undefined {
  return descend(pages, root, key).at(-1)?.id;
}

function editLast(pages: PageWriter, root: Page, path: { id: PageId }[]): Page {
  return path.length === 0 ? root : pages.edit(path[path.length - 1]!.id);
}

function splitOff(pages: PageWriter, page: Page): ChildRow {
  const rows = page.rows.splice(page.rows.length >>> 1);
  return [rows[0]![0], pages.create({ height: page.height, rows })];
}

/** Adds a row, or replaces the one with its key. `root` must be the caller's to change. */
export function put(pages: PageWriter, root: Page, row: Row): void {
  const path = descend(pages, root, row[0]);
  let page = editLast(pages, root, path);
  const at = indexAfter(page.rows, row[0]);
  if (at > 0 && page.rows[at - 1]![0] === row[0]) page.rows[at - 1] = row;
  else page.rows.splice(at, 0, row);
  while (page.rows.length > MAX_ROWS) {
    const upper = splitOff(pages, page);
    const visited = path.pop();
    if (!visited) {
      root.rows = [[-1, pages.create(copyPage(root))], upper];
      root.height++;
      return;
    }
    page = editLast(pages, root, path);
    page.rows.splice(visited.index + 1, 0, upper);
  }
}

/** Removes the row with this key, which must exist. Pages go when empty; they are never merged. */
export function remove(pages: PageWriter, root: Page, key: number): void {
  const path = descend(pages, root, key);
  let page = editLast(pages, root, path);
  page.rows.splice(indexAfter(page.rows, key) - 1, 1);
  while (page.rows.length === 0) {
    const visited = path.pop();
    if (!visited) {
      root.height = 0;
      return;
    }
    pages.drop(visited.id);
    page = editLast(pages, root, path);
    page.rows.splice(visited.index, 1);
  }
}
