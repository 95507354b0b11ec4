import { type Epoch, NO_SESSION, type Reader, type SessionNumber } from '../../store/index.js';
import type { Excluded } from '../exclusions/excluded.js';
import { diffEpochs, type Difference, type PathChange } from './diff.js';
import { PathFilter, type Paths } from './scope.js';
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
}

/** With `expand`, no directory is a rename. `excluded` takes the place of the workspace's exclusions. */
export async function selectChanges(
  reader: Reader,
  from: Epoch,
  to: Epoch,
  { session, paths, excluded }: Scope & { excluded?: Excluded },
  expand = false,
): Promise<Selection> {
  const filter = paths && new PathFilter(paths, reader.view(from), reader.view(to));
  const difference = await diffEpochs(reader, from, to, expand ? () => true : filter?.splits, excluded);
  const writers = await Writers.between(reader, from, to);
  const isWanted = (change: PathChange): boolean =>
    session === NO_SESSION || writers.of(change).includes(session);
  return {
    ...difference,
    writers,
    changes: (filter?.within(difference.changes) ?? difference.changes).filter(isWanted),
  };
}
