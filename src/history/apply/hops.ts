/** A way through the history, and whose changes on it are to be taken back. */
import { type Epoch, type Ino, type Reader, type SessionNumber, UNKNOWN_SESSION } from '../../store/index.js';
import type { PathFilter } from '../diff/scope.js';
import type { Excluded } from '../exclusions/excluded.js';
import type { Span } from '../lineage.js';

/** `shared` is a change that the store cannot split between the one in question and another. */
export type Author = 'own' | 'shared' | 'other';

/** From one whole tree to another, in either direction of time. */
export interface Hop {
  from: Epoch;
  to: Epoch;
  /** For each inode that it changes, or one for all. */
  authors: Author | Map<Ino, Author>;
  filter?: PathFilter;
  /** The paths that it says nothing of, if those are more than the workspace excludes. */
  excluded?: Excluded;
  /** Whether it lies within the turn in question, so that others' changes in it are worth naming. */
  isDuring?: boolean;
  /** Whether it comes after that turn's end. */
  isLate?: boolean;
  /** Which it belongs to, of several actions that are tried together. */
  action?: number;
}

export function authorOf({ authors }: Hop, ino: Ino): Author {
  return typeof authors === 'string' ? authors : (authors.get(ino) ?? 'other');
}

export function hasOwn({ authors }: Hop): boolean {
  return (typeof authors === 'string' ? [authors] : [...authors.values()]).some(
    (author) => author !== 'other',
  );
}

export function jointly(a: Author | undefined, b: Author): Author {
  return (a ?? b) === b ? b : 'shared';
}

/** Stores to a shared mapping are taken for those of whoever else wrote the file. */
export async function hopAlong(
  reader: Reader,
  { from, to, epochs }: Span,
  isOwn: (epoch: Epoch, writer: SessionNumber) => boolean,
): Promise<Hop & { authors: Map<Ino, Author> }> {
  const authors = new Map<Ino, Author>();
  for (const epoch of [from, to]) reader.pin(epoch);
  for (const epoch of epochs) {
    const verdicts = new Map<SessionNumber, Author>();
    await reader.visitRevisions(epoch, ({ ino, writers }) => {
      for (const writer of writers.filter((writer) => writer !== UNKNOWN_SESSION)) {
        if (!verdicts.has(writer)) verdicts.set(writer, isOwn(epoch, writer) ? 'own' : 'other');
        authors.set(ino, jointly(authors.get(ino), verdicts.get(writer)!));
      }
    });
  }
  return { from, to, authors };
}

/** Fills each gap, and the rest of the way to `end`, with one hop of others' changes. */
export function joined(hops: Hop[], end: Epoch): Hop[] {
  return hops.flatMap((hop, at): Hop[] => {
    const next = hops[at + 1]?.from ?? end;
    return hop.to === next ? [hop] : [hop, { from: hop.to, to: next, authors: 'other' }];
  });
}
