/** Patterns as they are typed, and refusals as they are printed. */
import { posix } from 'node:path';
import type { Refusal } from '../api/results/index.js';
import { currentDirectory } from '../home/paths.js';
import type { Workspace } from '../sdk/workspace.js';
import { isWithin } from '../system/mounts.js';
import { plain } from './terminal.js';

/** A pattern with a slash inside starts at the current directory, as it would in a `.gitignore` there. */
export function patternsFrom({ path }: Workspace, patterns: string[]): string[] {
  const cwd = currentDirectory();
  const below = isWithin(path, cwd) ? cwd.slice(path.length).replace(/[*?[\\]/g, '\\$&') : '';
  return patterns.map((pattern) => {
    const [, negation, rest] = /^(!?)(\.\.?\/?|[^/]+\/[^]+)$/.exec(pattern) ?? [];
    if (below === '' || rest === undefined) return pattern;
    const joined = posix.join(`.${below}`, rest);
    return `${negation}./${joined}`.replace(/\/\.\/?$/, '');
  });
}

export function refusalLines(refused: Refusal[] = []): string[] {
  if (refused.length === 0) return [];
  return [
    'Refused by the rules:',
    ...refused.map(({ action, path }) => `  ${action.padEnd(7)}${plain(path)}`),
  ];
}
