import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, release } from 'node:os';
import type { Options } from '../options.js';
import { verdict, type Results } from '../results.js';
import { chart } from './chart.js';
import { goalTable } from './tables.js';

export function describeRun({ quick }: Options): string {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}`;
  return quick ? `${machine}; quick sizes, not those that the goals are set for` : machine;
}

export function printSummary({ goals, notes, failures }: Results): void {
  if (goals.length > 0) console.log(`\n## Goals\n\n${goalTable(goals)}`);
  console.log();
  for (const note of notes) console.log(`- ${note}`);
  for (const failure of failures) console.log(`- FAILED: ${failure}`);
}

export async function writeFiles(results: Results, options: Options): Promise<void> {
  const run = describeRun(options);
  if (options.chart) await writeFile(options.chart, chart(results.goals, run));
  if (!options.json) return;
  const goals = results.goals.map((goal) => ({ ...goal, verdict: verdict(goal) }));
  const { measurements, notes, failures } = results;
  const report = { run, measurements, goals, notes: [...notes], failures };
  await writeFile(options.json, `${JSON.stringify(report, null, 2)}\n`);
}
