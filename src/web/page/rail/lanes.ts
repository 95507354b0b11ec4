/** Lays out the lines of history beside the rows, one lane for each. */
import type { Row } from '../rows.js';

/** From a lane at the row's top, or its dot, to a lane at its bottom, or its dot. */
export interface Stroke {
  from: number | 'dot';
  to: number | 'dot';
  standing: Row['standing'];
}

export interface Drawing {
  lane: number;
  strokes: Stroke[];
}

/** The row that a lane leads down to. No two lanes lead to the same. */
type Lane = { id: string; standing: Row['standing'] } | undefined;

function draw(lanes: Lane[], { id, parent, standing }: Row): Drawing {
  const awaited = lanes.findIndex((lane) => lane?.id === id);
  const lane = awaited >= 0 ? awaited : [...lanes, undefined].indexOf(undefined);
  const sibling = lanes.findIndex((other) => other?.id === parent);
  const strokes = lanes.flatMap((other, from): Stroke[] => {
    const to = from === lane ? 'dot' : from === sibling && sibling > lane ? lane : from;
    return other ? [{ from, to, standing: other.standing }] : [];
  });
  // Of two lines to one parent, the left one goes on.
  const joinsLeft = sibling >= 0 && sibling < lane;
  if (sibling > lane) lanes[sibling] = undefined;
  lanes[lane] = parent === null || joinsLeft ? undefined : { id: parent, standing };
  if (parent !== null) strokes.push({ from: 'dot', to: joinsLeft ? sibling : lane, standing });
  return { lane, strokes };
}

function passing(lanes: Lane[]): Stroke[] {
  return lanes.flatMap((other, at) => (other ? [{ from: at, to: at, standing: other.standing }] : []));
}

/** A moment stands in the lane of the row that it leads to. */
export function layOut(rows: Row[]): Drawing[] {
  const lanes: Lane[] = [];
  let lane = 0;
  return rows.map((row) => {
    if (row.owner) return { lane, strokes: passing(lanes) };
    const drawing = draw(lanes, row);
    lane = drawing.lane;
    return drawing;
  });
}
