/** The only place where text becomes a `Claim`. */
import { basename } from 'node:path';
import type { Claim, Claims } from '../../api/results/index.js';
import { EpochfsError } from '../../system/errors.js';
import type { SaveOptions } from '../options.js';
import { redact } from './redact.js';

export const SINGLE_FIELDS = ['agent', 'goal', 'status'] as const;
export const LIST_FIELDS = [
  'completed',
  'decisions',
  'constraints',
  'blockers',
  'nextSteps',
  'doNot',
] as const;

/** Claims as they are given. The lists go after a semantic file's, and the others replace the file's. */
export type ClaimOptions = Pick<SaveOptions, (typeof SINGLE_FIELDS | typeof LIST_FIELDS)[number] | 'tests'>;

const MAX_BYTES = 256 << 10;
const MAX_ITEMS = 1000;
const MAX_TESTS = 20;
const MAX_COMMAND_BYTES = 16 << 10;

function refuse(message: string, hint: string): never {
  throw new EpochfsError('INVALID_ARGUMENT', message, hint);
}

/** What is wrong with a field's value, if anything, and in which item of a list. */
export function faultOf(field: string, value: unknown): { fault: string; item?: number } | undefined {
  const isText = (text: unknown): boolean => typeof text === 'string' && text.trim() !== '';
  if (value === undefined || value === null) return undefined;
  if (SINGLE_FIELDS.some((single) => single === field))
    return isText(value) ? undefined : { fault: 'must be a string that is not blank' };
  if (!Array.isArray(value)) return { fault: 'must be a list of strings' };
  if (value.length > MAX_ITEMS) return { fault: `has more than the limit of ${MAX_ITEMS} items` };
  const item = value.findIndex((text) => !isText(text));
  return item < 0
    ? undefined
    : { fault: `must hold only strings that are not blank, and item ${item + 1} is not one`, item };
}

function tidy(text: string): string {
  return text.replace(/\r\n/g, '\n').trim();
}

function claim(text: string): Claim {
  return redact(tidy(text)) as Claim;
}

function checkTests(tests: string[]): void {
  const hint = 'put the commands in a script, and give that';
  if (tests.length > MAX_TESTS) refuse(`${tests.length} tests are more than the limit of ${MAX_TESTS}`, hint);
  if (tests.some((command) => Buffer.byteLength(command) > MAX_COMMAND_BYTES))
    refuse(`a test command is longer than the limit of ${MAX_COMMAND_BYTES} bytes`, hint);
  if (tests.some((command) => command.includes('\0')))
    refuse('a test command contains a zero byte', 'remove it');
}

/** Joins what a semantic file says, if there is one, with what was given directly. */
export function gatherClaims(
  filed: ClaimOptions,
  given: ClaimOptions,
  file: string | undefined,
): { reported: Claims; tests: string[] } {
  for (const [field, value] of Object.entries(given)) {
    const found = faultOf(field, value);
    if (found) refuse(`${field} ${found.fault}`, 'correct it, or leave it out');
  }
  const list = (field: (typeof LIST_FIELDS)[number] | 'tests'): string[] => [
    ...(filed[field] ?? []),
    ...(given[field] ?? []),
  ];
  const goal = given.goal ?? filed.goal;
  const [agent, status] = [
    given.agent ?? filed.agent ?? 'unknown',
    given.status ?? filed.status ?? 'in_progress',
  ];
  if (Buffer.byteLength(JSON.stringify([agent, status, goal, LIST_FIELDS.map(list)])) > MAX_BYTES)
    refuse(
      `the claims are longer than the limit of ${MAX_BYTES} bytes`,
      'put the details in a file, and name that',
    );
  const tests = list('tests').map(tidy);
  checkTests(tests);
  const reported = {
    agent: claim(agent),
    goal: goal ? claim(goal) : null,
    status: claim(status),
    completed: list('completed').map(claim),
    decisions: list('decisions').map(claim),
    constraints: list('constraints').map(claim),
    blockers: list('blockers').map(claim),
    nextSteps: list('nextSteps').map(claim),
    doNot: list('doNot').map(claim),
    source: file === undefined ? null : claim(basename(file)),
  };
  return { reported, tests };
}
