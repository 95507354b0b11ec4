/** Wording that the resume document and the commands share. */
import type { TestRun } from '../../api/results/index.js';

const LAST_LINES = 8;
const LINE_LENGTH = 300;

export function resultInWords({ exitCode }: Pick<TestRun, 'exitCode'>): string {
  if (exitCode === null) return 'timed out';
  return exitCode === 0 ? 'passed' : `failed with exit code ${exitCode}`;
}

export function lastLines({ outputTail }: TestRun): string[] {
  const lines = outputTail.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  return lines
    .slice(-LAST_LINES)
    .map((line) => (line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH)}…` : line));
}
