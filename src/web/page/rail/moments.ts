/** The states between two checkpoints, which the rail shows below the later one when asked to. */
import { signal } from '@preact/signals';
import type { StateInfo } from '../../../api/results/index.js';
import { get } from '../api.js';
import { LIVE, type Row } from '../rows.js';
import { exactTime, t } from '../words.js';

/** The key of the row that is open, and the states that lead to it, oldest first and with both ends. */
export const expanded = signal<{ key: string; states?: StateInfo[] } | null>(null);

export function epochOf(ref: string): number {
  return ref === LIVE ? Infinity : Number(ref.split('/')[1]);
}

export function momentKey(ref: string): string {
  return `moment/${ref}`;
}

/** After an undo, the way from a row's base leads through the rows that were taken back, which have their own moments. */
export async function statesOf(row: Row, all: Row[], signal?: AbortSignal): Promise<StateInfo[]> {
  const states = await get<StateInfo[]>('states', { from: row.base, to: row.id, moments: true }, signal);
  const others = new Set(all.filter((one) => one.checkpoint && one.id !== row.id).map(({ id }) => id));
  const start = row.turn ? 0 : states.findLastIndex(({ ref }) => others.has(ref));
  return states.slice(Math.max(start, 0));
}

function momentRows({ standing, sessionStart, key }: Row, states: StateInfo[]): Row[] {
  return states.slice(1).map(({ ref, time }, i) => ({
    ...{ id: ref, key: momentKey(ref), owner: key, base: states[i]!.ref, time, standing, sessionStart },
    ...{ session: null, turn: null, parent: null },
    title: ref === LIVE ? t().now : t().moment(exactTime(time)),
  }));
}

export function withMoments(rows: Row[]): Row[] {
  const { key, states } = expanded.value ?? {};
  if (!states) return rows;
  return rows.flatMap((row) => (row.key === key ? [row, ...momentRows(row, states).reverse()] : row));
}

export function toggleMoments({ key }: Row): void {
  expanded.value = expanded.value?.key === key ? null : { key };
}
