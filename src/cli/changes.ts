import type { Change, GitHead, HeadMove } from '../sdk/index.js';
import { color, count, plain } from './terminal.js';

const MARKERS = {
  added: color.green('+'),
  removed: color.red('-'),
  modified: color.yellow('M'),
  renamed: color.cyan('R'),
};

function lineFor({ kind, path, type, from, oldMode, newMode }: Change): string {
  const details = [type === 'file' ? '' : type, oldMode ? `mode ${oldMode} → ${newMode}` : ''].filter(
    Boolean,
  );
  const name = from === undefined ? plain(path) : `${plain(from)} → ${plain(path)}`;
  return `${MARKERS[kind]}  ${name}${details.length > 0 ? color.dim(` (${details.join(', ')})`) : ''}`;
}

export function changeLines(changes: Change[]): string[] {
  return changes.length === 0
    ? ['No differences found.']
    : [...changes.map(lineFor), '', count(changes.length, 'change')];
}

function describeHead(head: GitHead | null): string {
  if (!head) return 'no repository';
  return `${head.commit?.slice(0, 7) ?? 'no commit'} (${head.branch ?? 'detached'})`;
}

export function describeHeadMove({ from, to }: HeadMove): string {
  return `from ${describeHead(from)} to ${describeHead(to)}`;
}
