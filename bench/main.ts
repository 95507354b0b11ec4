// The benchmark. It exits with 1 if a suite fails or two contenders end with different trees;
// a missed goal is a result, not a failure.
import { mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { Bench, fewerRounds, type Setting, type Suite } from './bench.js';
import type { ContenderName } from './contenders/contender.js';
import { CONTENDERS } from './contenders/index.js';
import { parseOptions, type Options } from './options.js';
import { describeRun, printSummary, writeFiles } from './report/index.js';
import { measurementTable } from './report/tables.js';
import { Results } from './results.js';
import { isolateEnvironment, sh } from './shell.js';
import { FULL, QUICK } from './sizes.js';
import { judgeAgainstBindfs } from './suites/file-work.js';
import { SUITES } from './suites/index.js';

/** Tries each chosen contender on an empty directory, and names those that fail. */
async function ableContenders(setting: Setting, results: Results): Promise<ContenderName[]> {
  const bench = new Bench(setting, results);
  const able: ContenderName[] = [];
  for (const contender of CONTENDERS) {
    try {
      if ((await bench.open([contender])).length > 0) able.push(contender.name);
    } catch (error) {
      const reason = `${contender.name} cannot run: ${(error as Error).message}`;
      if (contender.name === 'kernel') results.failures.push(reason);
      else results.notes.add(reason);
    }
  }
  await bench.dispose();
  return able;
}

async function runSuite(suite: Suite, setting: Setting, results: Results): Promise<void> {
  console.log(`\n## ${suite.name}: ${suite.summary}\n`);
  const start = performance.now();
  const earlier = results.measurements.length;
  const rounds = suite.slow
    ? fewerRounds(`The ${suite.name} suite`, setting.rounds, results)
    : setting.rounds;
  const bench = new Bench({ ...setting, rounds }, results);
  await suite.run(bench).catch((error: Error) => results.failures.push(`${suite.name}: ${error.message}`));
  await bench.dispose();
  const measured = results.measurements.slice(earlier);
  console.log(measured.length > 0 ? measurementTable(measured) : 'Nothing was measured.');
  console.log(`\n(${Math.round((performance.now() - start) / 1000)} s)`);
}

/** A signal stops the run at the next turn, so that everything is unmounted in order. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.on(signal, () => controller.abort(new Error('interrupted')));
  return controller.signal;
}

async function measure(options: Options, scratch: string): Promise<Results> {
  const results = new Results();
  const filesystem = await sh('findmnt -no FSTYPE -T "$1"', scratch);
  if (filesystem !== 'ext4')
    results.notes.add(`The "ext4" rows are really ${filesystem}. Choose a disk with --dir.`);

  const { rounds, contenders } = options;
  const setting = {
    scratch,
    rounds,
    contenders,
    size: options.quick ? QUICK : FULL,
    interrupted: interruption(),
  };
  setting.contenders = await ableContenders(setting, results);
  for (const suite of SUITES.filter(({ name }) => options.only.includes(name))) {
    if (!setting.interrupted.aborted) await runSuite(suite, setting, results);
  }
  judgeAgainstBindfs(results);
  return results;
}

const options = parseOptions();
const scratch = await realpath(await mkdtemp(join(options.dir, 'epochfs-bench-')));
isolateEnvironment(join(scratch, 'state'));
console.log(describeRun(options));
try {
  const results = await measure(options, scratch);
  printSummary(results);
  await writeFiles(results, options);
  if (results.failures.length > 0) process.exitCode = 1;
} finally {
  await sh('rm -rf --one-file-system "$1"', scratch);
}
