/** How a file's versions, deletions and authors are printed. */
import type { Author, Blame, DeletedPath, FileVersion } from '../api/results/index.js';
import { patchLines } from './changes.js';
import { brief, bytes, color, count, localTime, plain, table } from './terminal.js';

const NAMES = { person: 'a person', mount: 'the mount', merge: 'a merge', restore: 'restored' };
const MARKS = { current: '', abandoned: ' (abandoned)', elsewhere: ' (on another machine)' };

function authorInWords({ kind, session, turn, sessions = [] }: Author, conjunction = 'and'): string {
  if (kind === 'session') return plain(`${session}${turn === null ? '' : `, turn ${turn}`}`);
  return kind === 'several'
    ? plain(sessions.map((id) => id ?? NAMES.person).join(` ${conjunction} `))
    : NAMES[kind];
}

function versionCells({ checkpoint, ref, time, author, standing, change, size }: FileVersion): string[] {
  return [
    plain(checkpoint?.name ?? ref),
    localTime(time),
    (change.from === undefined ? change.kind : plain(`renamed from ${change.from}`)) + MARKS[standing],
    size === null || change.type === 'directory' ? '-' : bytes(size),
    authorInWords(author),
    // A prompt stands only beside a change that its session made.
    brief(author.prompt ?? (checkpoint?.session ? null : (checkpoint?.message ?? null))),
  ];
}

/** The newest first. */
export async function versionLines(versions: FileVersion[]): Promise<string[]> {
  const newestFirst = versions.toReversed();
  const [heading, ...rows] = await table(
    ['REF', 'TIME', 'CHANGE', 'SIZE', 'BY', 'MESSAGE'],
    newestFirst.map(versionCells),
  );
  return [
    heading!,
    ...newestFirst.flatMap(({ patch }, at) => [rows[at]!, ...(patch ? [...patchLines(patch), ''] : [])]),
  ];
}

export async function deletedLines(deleted: DeletedPath[]): Promise<string[]> {
  if (deleted.length === 0) return ['Nothing that is kept has been deleted.'];
  const rows = deleted
    .toReversed()
    .map(({ path, type, files, size, time, author, abandoned }) => [
      plain(type === 'directory' ? `${path}/` : path),
      localTime(time),
      size === null ? count(files, 'file') : bytes(size),
      author ? authorInWords(author) + (abandoned ? MARKS.abandoned : '') : 'a rollback',
    ]);
  return [
    ...(await table(['PATH', 'DELETED', 'SIZE', 'BY'], rows)),
    '',
    '`epochfs recover PATH` brings one back.',
  ];
}

/** Each prompt is given once, below the lines. */
export async function blameLines({ lines }: Blame): Promise<string[]> {
  const digits = String(lines.length).length;
  const labels = await table(
    ['', ''],
    lines.map((line) => [authorInWords(line, 'or'), localTime(line.time)]),
  );
  const prompts = new Map(
    lines.flatMap((line) => (line.prompt ? [[authorInWords(line), brief(line.prompt)] as const] : [])),
  );
  const textOf = (text: string): string => text.split('\t').map(plain).join('\t');
  return [
    ...lines.map(
      ({ line, text }) =>
        `${color.dim(`${labels[line]}  ${String(line).padStart(digits)}`)}  ${textOf(text)}`,
    ),
    ...(prompts.size > 0
      ? ['', ...[...prompts].map(([author, prompt]) => `${color.bold(author)}: ${prompt}`)]
      : []),
  ];
}
