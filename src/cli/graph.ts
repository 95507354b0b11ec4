export interface GraphNode {
  id: number;
  parent: number | null;
}

/** Lines further right than this share the last column, so that a bushy history stays readable. */
const MAX_LANES = 12;

/**
 * Draws a tree with the newest node on top, one column for each line of history. `nodes` lists children
 * before their parents. Each row is the drawing to the left of a node's text; `marker` gives its dot.
 */
export function drawGraph<N extends GraphNode>(nodes: N[], marker: (node: N) => string): string[] {
  /** The node that each column is waiting for. */
  const lanes: (number | null)[] = [];
  return nodes.map((node) => {
    const waiting = lanes.flatMap((id, lane) => (id === node.id ? lane : []));
    const own = waiting[0] ?? (lanes.includes(null) ? lanes.indexOf(null) : lanes.length);
    const last = waiting.at(-1) ?? own;
    lanes[own] = node.id;
    const cells = lanes.map((id, lane) => {
      const fill = lane >= own && lane < last ? '─' : ' ';
      if (lane === own) return marker(node) + fill;
      if (id === node.id) return (lane === last ? '╯' : '┴') + fill;
      return (id !== null ? '│' : lane > own && lane < last ? '─' : ' ') + fill;
    });
    for (const lane of waiting) lanes[lane] = null;
    lanes[own] = node.parent;
    while (lanes.at(-1) === null) lanes.pop();
    return (
      cells.length > MAX_LANES ? [...cells.slice(0, MAX_LANES), own >= MAX_LANES ? cells[own] : '… '] : cells
    ).join('');
  });
}
