/** What the user is looking at. */
import { batch, computed, signal } from '@preact/signals';
import { toApiError } from './api.js';
import { reload, session, timeline } from './feed.js';
import { explain } from './parts.js';
import { withMoments } from './rail/moments.js';
import { isRunning, type Row, rowsOf } from './rows.js';
import { detail, span } from './settings.js';

/** One side of a comparison, or where to go back to. */
export interface Point {
  id: string;
  title: string;
}

export interface Range {
  from: Point;
  to: string;
  session: string | undefined;
}

export type Dialog =
  /** `shown` is the state in which the user saw `paths`. */
  | { type: 'rewind'; to: Point; session?: string | null; paths?: string[]; shown?: string }
  | { type: 'fork'; from: Point }
  /** `at` is a moment that is to get a name. */
  | { type: 'checkpoint'; at?: Point }
  | { type: 'redo' | 'usage' | 'time' };

/** What the main pane shows in place of the selected row. */
export type View = { type: 'history'; path?: string; ref?: string } | { type: 'deleted' };

export const rows = computed(() =>
  timeline.value ? withMoments(rowsOf(timeline.value, session.value, detail.value === 'all')) : [],
);

function isWork(row: Row): boolean {
  return isRunning(row) || (row.checkpoint?.standing === 'current' && row.checkpoint.kind !== 'safety');
}

/** Until the user chooses, the page follows the newest work. */
export const chosenKey = signal<string | null>(null);
export const selected = computed<Row | undefined>(
  () => rows.value.find(({ key }) => key === chosenKey.value) ?? rows.value.find(isWork) ?? rows.value[0],
);

export const view = signal<View | null>(null);
export const against = signal<Point | null>(null);
/** Whether the next row to be chosen becomes `against`. */
export const picking = signal(false);
/** A narrow window shows one of these at a time. */
export const pane = signal<'rail' | 'files' | 'diff'>('rail');
export const railHidden = signal(false);
export const dialog = signal<Dialog | null>(null);
export const notice = signal<{ text: string; isError?: boolean } | null>(null);

export function startOf(row: Row): string | null {
  return against.value?.id ?? (span.value === 'session' ? row.sessionStart : row.base);
}

export function report(error: unknown): void {
  notice.value = { text: explain(toApiError(error)).hint, isError: true };
}

export function show(wanted: View): void {
  batch(() => ([view.value, pane.value] = [wanted, 'files']));
}

export function choose(key: string): void {
  batch(() => ([chosenKey.value, view.value] = [key, null]));
}

export function open(row: Row): void {
  batch(() => {
    if (picking.value) against.value = { id: row.id, title: row.title };
    else choose(row.key);
    [picking.value, pane.value] = [false, 'files'];
  });
}

export function filterBy(id: string | undefined): void {
  session.value = id;
  void reload(0);
}
