import type { Page } from 'playwright-core';
import { beforeEach, describe, expect, test } from 'vitest';
import { mounted, needsLongRun, openFixture } from '../support/index.js';
import { serve, sharedBrowser } from './support.js';

const MOST_ROWS = 60;
const TIMEOUT_MS = 600_000;

/** The length of one list in each answer of a route. */
function lengthsOf(page: Page, route: string, list: string): number[] {
  const lengths: number[] = [];
  page.on('requestfinished', async (request) => {
    if (!request.url().includes(`/api/${route}?`)) return;
    const body = await (await request.response())!.json().catch(() => null); // The page may have closed.
    if (body) lengths.push(body[list].length);
  });
  return lengths;
}

describe('large histories', { timeout: TIMEOUT_MS }, () => {
  beforeEach(needsLongRun);
  const open = sharedBrowser();

  test('10,000 checkpoints are loaded in pages, and only the rows in view exist', async () => {
    const box = await mounted('echo 0 >a');
    await box.python(
      `for i in range(1, 10001):
         with open("a", "w") as file: file.write(f"{i}\\n")
         os.mkdir(f".epochfs/checkpoints/step-{i}.")`,
      { timeout: TIMEOUT_MS },
    );
    const review = await open('about:blank');
    const [pages, comparisons] = [
      lengthsOf(review.page, 'checkpoints', 'checkpoints'),
      lengthsOf(review.page, 'changes', 'files'),
    ];
    await review.page.goto(`${(await serve(box)).url}&span=turn`);

    await review.texts('.diff-code').toEqual(['9999', '10000']);
    await review.sees('+1', review.row('step-9990.'));
    expect(pages.length).toBeLessThan(4);
    expect(comparisons.length).toBeLessThan(MOST_ROWS);

    await review.rail.press('End');
    await review.texts('h1').toEqual(['As it was mounted']);
    await review.rail.press('ArrowUp');
    await review.texts('.diff-code').toEqual(['0', '1']);
    expect(await review.rail.getAttribute('aria-rowcount')).toBe('10002');
    expect(await review.rail.getByRole('row').count()).toBeLessThan(MOST_ROWS);
    expect(Math.max(...pages)).toBe(500);

    await review.press('Rewind');
    await review.answer('Rewind');
    expect(await box.sh('cat a')).toBe('1\n');
  });

  test('a turn of 50,000 files is listed in pages, filtered and rewound', async () => {
    const fixture = await openFixture(await mounted('echo 0 >a'));
    await fixture.ws.beginTurn('s');
    await fixture.box.python(
      `for i in range(50000):
         with open(f"f{i:05}", "w") as file: file.write(f"line {i}\\n")`,
      { timeout: TIMEOUT_MS },
    );
    await fixture.ws.endTurn('s', { message: 'Generate' });
    const review = await open('about:blank');
    const pages = lengthsOf(review.page, 'changes', 'files');
    review.page.setDefaultTimeout(TIMEOUT_MS);
    await review.page.goto((await serve(fixture.box)).url);

    await review.sees('50,000 files');
    await review.files.press('End');
    await review.texts('.diff-code').toEqual(['line 49999']);
    expect(await review.files.getByRole('row').count()).toBeLessThan(MOST_ROWS);
    await review.page.getByLabel('Filter files').fill('f31415');
    await review.paths().toEqual(['f31415']);
    expect(Math.max(...pages)).toBe(400);

    await review.press('Rewind to before this turn');
    await review.sees('and 49,800 more', review.dialog);
    expect(await review.page.locator('*').count()).toBeLessThan(3000);
    await review.answer('Rewind');
    expect(await fixture.files()).toEqual({ a: '0' });
  });
});
