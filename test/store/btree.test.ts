import { expect, test } from 'vitest';
import { clear, emptyPage, pageIds, put, remove, scan } from '../../src/store/index/btree.js';
import type { Page, Row } from '../../src/store/types.js';
import { cover, extentsIn, punch, startOf } from '../../src/store/data/extents.js';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';

const RUNS = count('TREE_RUNS', 1, 30);

/** Only a page that was asked for with `edit` may change: in a store, the others belong to earlier epochs too. */
class Pages {
  readonly all = new Map<number, Page>();
  #next = 1;

  read(id: number): Page {
    const page = this.all.get(id)!;
    Object.freeze(page.rows);
    return page;
  }

  edit(id: number): Page {
    const page = this.all.get(id)!;
    return Object.assign(page, { rows: [...page.rows] });
  }

  create(page: Page): number {
    this.all.set(this.#next, page);
    return this.#next++;
  }

  drop(id: number): void {
    if (!this.all.delete(id)) throw new Error(`page ${id} was dropped twice`);
  }
}

function rowsAfter(pages: Pages, root: Page, after: number): Row[] {
  const rows: Row[] = [];
  scan(pages, root, after, (row) => rows.push(row) > 0);
  return rows;
}

function expectRows(pages: Pages, root: Page, model: Map<number, number>, after: number): void {
  const wanted = [...model].filter(([key]) => key > after).sort(([a], [b]) => a - b);
  expect(rowsAfter(pages, root, after).join(' ')).toBe(wanted.join(' '));
  expect(pageIds(pages, root).sort().join(), 'every page is in the tree once').toBe(
    [...pages.all.keys()].sort().join(),
  );
}

test('a tree of height 2 holds what a map does, as it grows and as it empties', NO_TIME_LIMIT, () => {
  announce(`b-tree: ${RUNS} runs`);
  for (let run = 0, random = new Random(); run < RUNS; run++) {
    const [pages, root, model] = [new Pages(), emptyPage(), new Map<number, number>()];
    const add = (key: number) => [put(pages, root, [key, model.size]), model.set(key, model.size)];
    for (let wave = 0; wave < 4; wave++) {
      const [start, step] = [50_000 + random.below(100_000), random.pick([1, -1])];
      for (let i = 0; i < 20_000; i++) add(random.oneIn(2) ? random.below(200_000) : start + i * step);
      expect(root.height).toBeGreaterThanOrEqual(2);
      expectRows(pages, root, model, random.below(200_000));
      const from = random.pick([0, random.below(200_000)]);
      for (const key of model.keys()) {
        if (wave < 3 && !(key >= from && key < from + 100_000) && !random.oneIn(3)) continue;
        remove(pages, root, key);
        model.delete(key);
      }
      expectRows(pages, root, model, -1);
    }
    expect([root, pages.all.size]).toEqual([emptyPage(), 0]);
  }
});

test('extents give each byte the address of the last write to it', NO_TIME_LIMIT, () => {
  const [SIZE, HOLE] = [200_000, -1];
  for (let run = 0, random = new Random(); run < RUNS; run++) {
    const [pages, root, model] = [new Pages(), emptyPage(), new Int32Array(SIZE).fill(HOLE)];
    let [address, end] = [0, 0];
    for (let step = 0; step < 40_000; step++) {
      const start = random.oneIn(5) && end < SIZE ? end : random.below(SIZE);
      end = Math.min(start + 1 + random.below(random.oneIn(5000) ? 20_000 : 6), SIZE);
      const covered = model.subarray(start, end).filter((at) => at !== HOLE).length;
      if (punch(pages, root, start, end) !== covered)
        expect.fail(`step ${step} did not free ${covered} bytes`);
      model.fill(HOLE, start, end);
      if (random.oneIn(10)) continue;
      cover(pages, root, start, end - start, address);
      for (let at = start; at < end; at++) model[at] = address++;
    }
    expect(root.height).toBeGreaterThanOrEqual(2);
    const found = new Int32Array(SIZE).fill(HOLE);
    const extents = extentsIn(pages, root, 0, Infinity);
    for (const extent of extents)
      for (let i = 0; i < extent[1]; i++) found[startOf(extent) + i] = extent[2] + i;
    expect(found.findIndex((address, at) => address !== model[at])).toBe(-1);
    expect(extents.filter((extent, i) => extent[1] <= 0 || startOf(extent) < extents[i - 1]?.[0])).toEqual(
      [],
    );
    clear(pages, root);
    expect(pages.all.size).toBe(0);
  }
});
