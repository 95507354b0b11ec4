import { verdict, type Goal, type Verdict } from '../results.js';
import { withUnit } from './format.js';

const WIDTH = 900;
const PLOT_LEFT = 440;
const PLOT_WIDTH = 380;
const TOP = 64;
const ROW = 24;
/** The ends of the logarithmic axis, as powers of two. */
const [LEAST, MOST] = [-2, 5];

const COLOURS: Partial<Record<Verdict, string>> = {
  'aim met': '#1a7f37',
  'must met': '#0969da',
  MISSED: '#cf222e',
};

function x(ratio: number): number {
  const power = Math.min(MOST, Math.max(LEAST, Math.log2(ratio)));
  return Math.round(PLOT_LEFT + ((power - LEAST) / (MOST - LEAST)) * PLOT_WIDTH);
}

function text(left: number, baseline: number, content: string, attributes = ''): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${left}" y="${baseline}" ${attributes}>${escaped}</text>`;
}

function upright(at: number, top: number, bottom: number, attributes: string): string {
  return `<path d="M${at} ${top}V${bottom}" ${attributes}/>`;
}

function axis(bottom: number): string[] {
  return Array.from({ length: MOST - LEAST + 1 }, (_, i) => 2 ** (LEAST + i)).flatMap((ratio) => [
    upright(x(ratio), TOP, bottom, `stroke="${ratio === 1 ? '#57606a' : '#e4e7eb'}"`),
    text(x(ratio), TOP - 6, withUnit(ratio, '×'), 'text-anchor="middle" fill="#57606a"'),
  ]);
}

function bar(goal: Goal, row: number): string[] {
  const top = TOP + row * ROW;
  const [left, right] = [x(Math.min(1, goal.value)), x(Math.max(1, goal.value))];
  const mark = (limit: number, dashes: string): string =>
    upright(x(limit), top + 2, top + ROW - 2, `stroke="#000" stroke-width="2" stroke-dasharray="${dashes}"`);
  return [
    text(PLOT_LEFT - 10, top + 16, goal.title, 'text-anchor="end"'),
    `<rect x="${left}" y="${top + 6}" width="${Math.max(2, right - left)}" height="12" fill="${COLOURS[verdict(goal)]}"/>`,
    mark(goal.must, 'none'),
    ...(goal.aim === undefined ? [] : [mark(goal.aim, '2')]),
    text(
      WIDTH - 12,
      top + 16,
      withUnit(goal.value, '×'),
      `text-anchor="end" fill="${COLOURS[verdict(goal)]}"`,
    ),
  ];
}

/** Draws each measured ratio as a bar from 1×, with marks at its "must" and its "aim". */
export function chart(goals: Goal[], caption: string): string {
  const ratios = goals.filter((goal) => goal.unit === '×' && !Number.isNaN(goal.value));
  const bottom = TOP + ratios.length * ROW;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 32}" font-family="sans-serif" font-size="12">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(12, 20, 'epochfs against its goals', 'font-size="15" font-weight="bold"'),
    text(12, 38, 'Solid mark: must. Dotted mark: aim. Green meets the aim, blue the must, red neither.'),
    ...axis(bottom),
    ...ratios.toSorted((a, b) => a.bound.localeCompare(b.bound)).flatMap(bar),
    text(12, bottom + 22, caption, 'fill="#57606a"'),
    '</svg>\n',
  ].join('\n');
}
