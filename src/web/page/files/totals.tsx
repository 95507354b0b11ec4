/** The figures above a list of changes. */
import type { JSX } from 'preact';
import type { ChangePage } from '../../shapes.js';
import { Counts, Spinner } from '../parts.js';
import { t } from '../words.js';

export function isEmpty({ fileCount, ignoredCount, directoryCount, folded }: ChangePage): boolean {
  return fileCount + ignoredCount + directoryCount + folded.length === 0;
}

export function Totals({ page, title }: { page: ChangePage; title?: string }): JSX.Element {
  if (!page.complete) {
    return (
      <h2 class="running" role="status">
        <Spinner /> {t().counting}
      </h2>
    );
  }
  return (
    <>
      <h2>{title ?? t().fileCount(page.fileCount)}</h2>
      <Counts {...page} bar />
    </>
  );
}

/** What the figures leave out. */
export function Uncounted({ page }: { page: ChangePage }): JSX.Element | null {
  const { ignoredCount, directoryCount, folded, complete, timedOut } = page;
  const parts = [
    ignoredCount > 0 && t().uncounted.ignored(ignoredCount),
    directoryCount > 0 && t().uncounted.directories(directoryCount),
    folded.length > 0 && t().uncounted.folded(folded.length),
  ].filter((part) => part !== false);
  if (!complete) return null;
  return (
    <>
      {parts.length > 0 && <p class="note uncounted">{t().uncounted.all(parts)}</p>}
      {timedOut && <p class="note">{t().roughCounts}</p>}
    </>
  );
}
