import { type Epoch, type Ino, NO_SESSION, type Reader, type SessionNumber } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { diffEpochs, type Difference, type PathChange, sidesOf } from './diff.js';
import { type Paths, sparingGit, splitsAt, splitsGit, within } from './scope.js';
import { Writers } from './writers.js';

export interface Scope {
  /** With `NO_SESSION`, anyone's changes. */
  session: SessionNumber;
  paths: Paths;
}

export const EVERYTHING: Scope = { session: NO_SESSION, paths: null };

/** Some of the changes that lead from one epoch to another. */
export interface Selection extends Difference {
  writers: Writers;
  /** Those of the changes that would also take back someone else's. */
  conflicts: PathChange[];
}

function narrowed(
  difference: Difference,
  changes: PathChange[],
  writers: Writers,
  session: SessionNumber,
): Selection {
  if (session === NO_SESSION) return { ...difference, changes, writers, conflicts: [] };
  const own = changes.filter((change) => writers.of(change).includes(session));
  return {
    ...difference,
    changes: own,
    writers,
    conflicts: own.filter((change) => writers.of(change).length > 1),
  };
}

/** To look at: `.git` is included. With `expand`, no directory is a rename. */
export async function selectToShow(
  reader: Reader,
  from: Epoch,
  to: Epoch,
  { session, paths }: Scope,
  expand = false,
): Promise<Selection> {
  const difference = await diffEpochs(reader, from, to, expand ? () => true : splitsAt(paths));
  return narrowed(
    difference,
    within(paths, difference.changes),
    await Writers.between(reader, from, to),
    session,
  );
}

/** To apply to a live tree that is in the state `from`. */
export async function selectToApply(
  reader: Reader,
  from: Epoch,
  to: Epoch,
  { session, paths }: Scope,
): Promise<Selection> {
  const difference = await diffEpochs(reader, from, to, (a, b) => splitsGit(a, b) || splitsAt(paths)(a, b));
  const changes = within(paths, sparingGit(difference.changes));
  return narrowed(difference, changes, await Writers.between(reader, from, to), session);
}

/** Tells whether a change concerns any path or inode that one of `changes` does. */
export function overlapsWith(changes: PathChange[]): (change: PathChange) => boolean {
  const touched = new Set<Ino | ByteString>(changes.flatMap(sidesOf).flatMap(({ ino, path }) => [ino, path]));
  return (change) =>
    sidesOf(change).some(
      ({ ino, path, carrier = ino }) => touched.has(ino) || touched.has(path) || touched.has(carrier),
    );
}
