import { Command, InvalidArgumentError } from 'commander';
import { CONTENDER_NAMES, type ContenderName } from './contenders/contender.js';
import { SUITES } from './suites/index.js';

export interface Options {
  only: string[];
  contenders: ContenderName[];
  rounds: number;
  quick: boolean;
  dir: string;
  json?: string;
  chart?: string;
}

function listOf<T extends string>(choices: readonly T[]): (value: string) => T[] {
  return (value) => {
    const names = value.split(',') as T[];
    const unknown = names.find((name) => !choices.includes(name));
    if (unknown === undefined) return names;
    throw new InvalidArgumentError(`There is no "${unknown}". Choose from: ${choices.join(', ')}.`);
  };
}

function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(value);
}

function suiteHelp(): string {
  const lines = SUITES.map(
    ({ name, summary, onRequest }) =>
      `  ${name.padEnd(10)}${summary}${onRequest ? ' (only when named)' : ''}`,
  );
  return `\nSuites:\n${lines.join('\n')}`;
}

export function parseOptions(): Options {
  const usual = SUITES.filter((suite) => !suite.onRequest).map((suite) => suite.name);
  return new Command('make bench')
    .usage("ARGS='[options]'")
    .option('--only <suites>', 'suites to run, with commas', listOf(SUITES.map((suite) => suite.name)), usual)
    .option('--contenders <names>', 'contenders, with commas', listOf(CONTENDER_NAMES), [...CONTENDER_NAMES])
    .option(
      '--rounds <n>',
      'turns that each contender takes; slow ones and slow suites take a third',
      positiveInteger,
      3,
    )
    .option('--quick', 'small sizes, for tuning', false)
    .option('--dir <dir>', 'where to put the scratch directory', '/var/tmp')
    .option('--json <file>', 'write every sample and goal as JSON')
    .option('--chart <file>', 'draw the goals as an SVG chart')
    .addHelpText('after', suiteHelp())
    .parse()
    .opts<Options>();
}
