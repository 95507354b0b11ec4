/** Cuts a list of changes into pages, and counts it as `git diff --numstat` does. */
import type { ChangeListing, DiffStat, ListedChange } from '../api/results/index.js';
import { directoryOf } from '../system/bytes.js';
import type { ChangePage } from './shapes.js';

type Summary = Omit<ChangePage, 'matchCount' | 'offset'>;

const summaries = new WeakMap<ChangeListing, Map<string | undefined, Summary>>();

function foldsOf(changes: ListedChange[]): DiffStat['folded'] {
  const folds = new Map<string, DiffStat['folded'][number]>();
  for (const { fold, sessions } of changes) {
    if (fold === undefined) continue;
    const known = folds.get(fold);
    const writers = sessions && [...new Set([...(known?.sessions ?? []), ...sessions])];
    folds.set(fold, { path: fold, changes: (known?.changes ?? 0) + 1, sessions: writers });
  }
  return [...folds.values()];
}

/** A directory that came or went is listed only if no change inside it says so. */
function withoutImplied(changes: ListedChange[], all: ListedChange[]): ListedChange[] {
  const parents = new Set(all.flatMap(({ path, from = path }) => [directoryOf(path), directoryOf(from)]));
  return changes.filter(
    ({ type, kind, path }) => type !== 'directory' || kind === 'modified' || !parents.has(path),
  );
}

/** Within a folded directory, where nothing is git's, every file counts. */
function summaryOf({ changes, state, extent }: ChangeListing, session?: string, folder?: string): Summary {
  const own = session ? changes.filter(({ sessions }) => sessions?.includes(session)) : changes;
  const listed = withoutImplied(
    own.filter(({ fold }) => fold === undefined),
    own,
  );
  const isApart = ({ ignored }: ListedChange): boolean => ignored && folder === undefined;
  const [sources, ignored] = [listed.filter((one) => !isApart(one)), listed.filter(isApart)];
  const counted = sources.filter(({ type }) => type !== 'directory');
  return {
    files: [...sources, ...ignored],
    folded: foldsOf(own),
    fileCount: counted.length,
    ignoredCount: ignored.length,
    directoryCount: sources.length - counted.length,
    added: counted.reduce((sum, { added }) => sum + added, 0),
    removed: counted.reduce((sum, { removed }) => sum + removed, 0),
    timedOut: counted.some(({ timedOut }) => timedOut),
    complete: extent === 'all',
    state: String(state),
  };
}

/** The files whose path contains `filter`, from `offset` on. */
export function pageOf<File extends { path: string }>(
  files: File[],
  { filter, offset, limit }: { filter: string; offset: number; limit: number },
): { files: File[]; matchCount: number; offset: number } {
  const wanted = filter.toLowerCase();
  const matches = wanted ? files.filter(({ path }) => path.toLowerCase().includes(wanted)) : files;
  return { matchCount: matches.length, offset, files: matches.slice(offset, offset + limit) };
}

export function summarized(listing: ChangeListing, session?: string, folder?: string): Summary {
  const bySession = summaries.get(listing) ?? new Map<string | undefined, Summary>();
  if (!bySession.has(session))
    summaries.set(listing, bySession.set(session, summaryOf(listing, session, folder)));
  return bySession.get(session)!;
}
