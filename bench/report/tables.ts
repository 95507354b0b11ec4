import { quantile, verdict, type Goal, type Measurement } from '../results.js';
import { figure, withUnit } from './format.js';

/** An aligned table that is also Markdown. The first `textColumns` are flush left, the others flush right. */
function table(header: string[], rows: string[][], textColumns: number): string {
  const widths = header.map((title, i) => Math.max(3, title.length, ...rows.map((row) => row[i]!.length)));
  const pad = (cell: string, i: number): string =>
    i < textColumns ? cell.padEnd(widths[i]!) : cell.padStart(widths[i]!);
  const rule = widths.map((width, i) => '-'.repeat(width - 1) + (i < textColumns ? '-' : ':'));
  return [header, rule, ...rows].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

/** One line for each contender at one piece of work. Ratios are to the first line. */
function measurementRows(group: Measurement[]): string[][] {
  const baseline = quantile(group[0]!.samples, 0.5);
  return group.map(({ work, contender, unit, samples }, i) => {
    const [least, median, most] = [quantile(samples, 0), quantile(samples, 0.5), quantile(samples, 1)];
    const spread = samples.length > 1 ? `${figure(least)} to ${figure(most)}` : '';
    const ratio = group.length > 1 ? withUnit(median / baseline, '×') : '';
    return [i === 0 ? work : '', contender, withUnit(median, unit), spread, String(samples.length), ratio];
  });
}

export function measurementTable(measurements: Measurement[]): string {
  const works = [...new Set(measurements.map(({ work }) => work))];
  const rows = works.flatMap((work) => measurementRows(measurements.filter((row) => row.work === work)));
  return table(['work', 'contender', 'median', 'spread', 'runs', 'ratio'], rows, 2);
}

export function goalTable(goals: Goal[]): string {
  const rows = goals.map((goal) => {
    const limit = (value?: number): string =>
      value === undefined ? '' : `${goal.bound === 'at most' ? '≤' : '≥'} ${withUnit(value, goal.unit)}`;
    return [goal.title, withUnit(goal.value, goal.unit), limit(goal.must), limit(goal.aim), verdict(goal)];
  });
  return table(['goal, on the kernel driver', 'measured', 'must', 'aim', 'verdict'], rows, 1);
}
