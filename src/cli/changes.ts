import type { Change, DiffStat, Effects, FileStat, GitHead, HeadMove } from '../api/results/index.js';
import { color, count, plain } from './terminal.js';

const MARKERS = {
  added: color.green('+'),
  removed: color.red('-'),
  modified: color.yellow('M'),
  renamed: color.cyan('R'),
};
const PATCH_COLORS: Record<string, (text: string) => string> = {
  '+': color.green,
  '-': color.red,
  '@': color.cyan,
};
const NO_DIFFERENCES = 'No differences found.';
/** What has been done is summed up after this many lines. A preview lists everything. */
const DONE_LINES = 20;
const NAME_COLUMNS = 60;

function nameOf({ path, from }: Change): string {
  return from === undefined ? plain(path) : `${plain(from)} → ${plain(path)}`;
}

function detailsOf(
  { oldMode, newMode, oldOwner, newOwner, xattrs = [] }: Change,
  ...labels: string[]
): string {
  const details = [
    ...labels,
    oldMode && `mode ${oldMode} → ${newMode}`,
    oldOwner && `owner ${oldOwner} → ${newOwner}`,
    ...xattrs.map((name) => `xattr ${plain(name)}`),
  ].filter(Boolean);
  return details.length > 0 ? color.dim(` (${details.join(', ')})`) : '';
}

export function lineFor(change: Change): string {
  return `${MARKERS[change.kind]}  ${nameOf(change)}${detailsOf(change, change.type === 'file' ? '' : change.type)}`;
}

export function changeLines(changes: Change[]): string[] {
  return changes.length === 0
    ? [NO_DIFFERENCES]
    : [...changes.map(lineFor), '', count(changes.length, 'change')];
}

function labelOf({ content, type, timedOut }: FileStat): string {
  if (timedOut) return 'too different to compare in time; counted whole';
  if (content === 'text' || content === 'none') return type === 'file' ? '' : type;
  return content === 'special' ? type : content === 'non-utf8' ? 'not UTF-8' : content;
}

/** Names those who made a change, unless it is the work of `own` alone. */
function otherWriters({ sessions = [] }: Pick<Change, 'sessions'>, own: string | null): string {
  const others = sessions.filter((id) => id !== own);
  if (others.length === 0) return '';
  const names = others.map((id) => (id === null ? 'outside any session' : `by session ${plain(id)}`));
  return `${others.length < sessions.length ? 'also ' : ''}changed ${names.join(' and ')}`;
}

/** A checkpoint's changes. Those that its session had no part in come last, and are counted apart. */
export function checkpointStatLines(stat: DiffStat, own: string | null): string[] {
  const part = (isOwn: boolean): DiffStat => {
    const belongs = ({ sessions }: Pick<Change, 'sessions'>): boolean =>
      (sessions?.includes(own) ?? true) === isOwn;
    const files = stat.files.filter(belongs);
    const total = (field: 'added' | 'removed'): number => files.reduce((sum, file) => sum + file[field], 0);
    return { files, folded: stat.folded.filter(belongs), added: total('added'), removed: total('removed') };
  };
  const [mine, others] = [part(true), part(false)];
  if (own === null || isEmpty(others)) return statLines(stat, own);
  return [
    ...(isEmpty(mine) ? ['This session changed nothing here.'] : statLines(mine, own)),
    '',
    'Changed meanwhile, and not by this session:',
    ...statLines(others, own),
  ];
}

function isEmpty({ files, folded }: DiffStat): boolean {
  return files.length + folded.length === 0;
}

/** Given `own`, it names every other writer. */
export function statLines({ files, folded, added, removed }: DiffStat, own?: string | null): string[] {
  const by = (change: Pick<Change, 'sessions'>): string => {
    const others = own === undefined ? '' : otherWriters(change, own);
    return others && color.dim(` (${others})`);
  };
  if (files.length + folded.length === 0) return [NO_DIFFERENCES];
  const counts = (plus: number, minus: number): string =>
    `${color.green(`+${plus}`)} ${color.red(`-${minus}`)}`;
  const rows = [
    ...files.map((file) => {
      const lines = ['text', 'non-utf8'].includes(file.content) ? ` ${counts(file.added, file.removed)}` : '';
      return [
        MARKERS[file.kind],
        nameOf(file),
        lines + detailsOf(file, labelOf(file), file.ignored ? 'ignored' : '') + by(file),
      ];
    }),
    ...folded.map(({ path, changes, sessions }) => [
      color.dim('…'),
      `${plain(path)}/`,
      color.dim(` (${count(changes, 'change')}, folded)`) + by({ sessions }),
    ]),
  ];
  const width = Math.min(
    NAME_COLUMNS,
    rows.reduce((max, row) => Math.max(max, row[1]!.length), 0),
  );
  const total = `${count(files.length, 'change')}, ${counts(added, removed)}${folded.length > 0 ? '; --all unfolds the rest' : ''}`;
  return [
    ...rows.map(([marker, name, rest]) => `${marker}  ${name!.padEnd(width)} ${rest}`.trimEnd()),
    '',
    total,
  ];
}

export function patchLines(patch: string): string[] {
  const paint = (line: string): string => {
    if (/^(diff |--- |\+\+\+ )/.test(line)) return color.bold(line);
    return PATCH_COLORS[line[0] ?? '']?.(line) ?? line;
  };
  return patch
    .split('\n')
    .slice(0, -1)
    .map((line) => paint(line.split('\t').map(plain).join('\t')));
}

/** What going back does to the files, the turns and others' work. */
export function effectLines(
  { changes, written, deleted, droppedTurns, overwritten }: Effects,
  preview: boolean,
): string[] {
  const listed = (lines: string[]): string[] =>
    preview || lines.length <= DONE_LINES
      ? lines
      : [...lines.slice(0, DONE_LINES), `… and ${lines.length - DONE_LINES} more`];
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', title, ...listed(lines)] : [];
  const by = ({ sessions = [null] }: Change): string =>
    sessions.map((id) => (id === null ? 'no session' : plain(id))).join(', ');
  if (!preview) return listed(changes.map(lineFor));
  if (changes.length === 0) return ['', NO_DIFFERENCES];
  return [
    ...section(`To be written: ${written.length}. To be deleted: ${deleted.length}.`, changes.map(lineFor)),
    ...section(
      'Turns that are dropped:',
      droppedTurns.map(({ session, turn }) => `  turn ${turn} of ${plain(session)}`),
    ),
    ...section(
      "Others' edits that are overwritten:",
      overwritten.map((change) => `  ${nameOf(change)} (${by(change)})`),
    ),
  ];
}

export function describeHead(head: GitHead | null): string {
  if (!head) return 'no repository';
  return `${head.commit?.slice(0, 7) ?? 'no commit'} (${head.branch ?? 'detached'})`;
}

export function describeHeadMove({ from, to }: HeadMove): string {
  return `from ${describeHead(from)} to ${describeHead(to)}`;
}
