/** What the user is looking at. */
import { batch, computed, signal } from '@preact/signals';
import type { TimelineDirectory } from '../../api/results/index.js';
import { address, type Query, toApiError } from './api.js';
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
  /** The directory that has these changes, if it is not the page's. */
  place: string | undefined;
}

export type Dialog =
  /** `shown` is the state in which the user saw `paths`. */
  | { type: 'rewind'; to: Point; session?: string | null; paths?: string[]; shown?: string; place?: string }
  | { type: 'undo'; session: string; turn: number; title: string; place?: string }
  /** `lines` are the hunk's, each with its sign. */
  | { type: 'hunk'; params: Query; lines: string[]; place?: string }
  | { type: 'redo'; place?: string }
  | { type: 'merge'; fork: TimelineDirectory }
  | { type: 'discard'; fork: TimelineDirectory }
  | { type: 'fork'; from: Point }
  /** `at` is a moment that is to get a name. */
  | { type: 'checkpoint'; at?: Point }
  | { type: 'usage' }
  | { type: 'time' };

export type DialogOf<Type> = Extract<Dialog, { type: Type }>;

/** What the main pane shows in place of the selected row. */
export type View =
  { type: 'history'; path?: string; ref?: string; place?: string } | { type: 'deleted' | 'forks' };

export const rows = computed(() =>
  timeline.value ? withMoments(rowsOf(timeline.value, session.value, detail.value === 'all')) : [],
);

function isWork(row: Row): boolean {
  const { standing, kind, edge } = row.checkpoint ?? {};
  return isRunning(row) || (standing === 'current' && kind !== 'safety' && edge !== 'start');
}

/** Until the user chooses, the page follows the newest work. */
export const chosenKey = signal<string | null>(null);
export const selected = computed<Row | undefined>(
  () => rows.value.find(({ key }) => key === chosenKey.value) ?? rows.value.find(isWork) ?? rows.value[0],
);

export const view = signal<View | null>(null);
export const fileFilter = signal(address.get('filter') ?? '');
export const against = signal<Point | null>(null);
/** Whether the next row to be chosen becomes `against`. */
export const picking = signal(false);
/** A narrow window shows one of these at a time. */
export const pane = signal<'rail' | 'files' | 'diff'>('rail');
export const railHidden = signal(false);
export const dialog = signal<Dialog | null>(null);
export const notice = signal<{ text: string; isError?: boolean; redoIn?: string } | null>(null);

export function startOf(row: Row): string | null {
  return against.value?.id ?? (span.value === 'session' ? row.sessionStart : row.base);
}

/** A row that only another directory has, such as a fork's, is acted on there. Undefined for the page's own. */
export function placeOf(row: Row): string | undefined {
  const { checkpoint } = rows.value.find(({ key }) => key === row.owner) ?? row;
  const { path, directories } = timeline.value!;
  if (!checkpoint || checkpoint.standing === 'current' || checkpoint.standing === 'undone') return undefined;
  const place = checkpoint.fork ?? directories[0]!.path;
  return place === path ? undefined : place;
}

export function isMounted(place: string | undefined): boolean {
  const { path, directories } = timeline.value!;
  return directories.some((one) => one.path === (place ?? path) && one.mounted);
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
