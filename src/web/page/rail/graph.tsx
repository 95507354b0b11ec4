import type { JSX } from 'preact';
import { LIVE, type Row } from '../rows.js';
import type { Drawing, Stroke } from './lanes.js';

export const ROW_HEIGHT = 58;
/** Lines further right share the last lane. */
export const MAX_LANES = 5;
const LANE_WIDTH = 14;
const DOT_Y = 19;

function xOf(lane: number): number {
  return (Math.min(lane, MAX_LANES - 1) + 0.5) * LANE_WIDTH;
}

function pathOf({ from, to }: Stroke, lane: number): string {
  const [x, y] = from === 'dot' ? [xOf(lane), DOT_Y] : [xOf(from), 0];
  if (to === 'dot') return `M${x} ${y}V${DOT_Y}`;
  const bend = (DOT_Y + ROW_HEIGHT) / 2;
  return `M${x} ${y}V${DOT_Y}C${x} ${bend} ${xOf(to)} ${bend} ${xOf(to)} ${ROW_HEIGHT}`;
}

export function Graph({ row, drawing, lanes }: { row: Row; drawing: Drawing; lanes: number }): JSX.Element {
  return (
    <svg class="graph" width={lanes * LANE_WIDTH} height={ROW_HEIGHT} aria-hidden="true">
      {drawing.strokes.map((stroke) => (
        <path class={stroke.standing} d={pathOf(stroke, drawing.lane)} />
      ))}
      <circle
        class={`${row.standing} ${row.id === LIVE || row.owner ? 'hollow' : ''}`}
        cx={xOf(drawing.lane)}
        cy={DOT_Y}
        r={!row.owner && (row.turn || row.id === LIVE) ? 4 : 2.5}
      />
    </svg>
  );
}
