/** The lists of changes behind the page. A long one starts with a few files, and is then updated in place. */
import { LIVE } from '../api/names.js';
import type { Input } from '../api/operations/index.js';
import type { ChangeListing, ListedChange } from '../api/results/index.js';
import type { Client } from '../sdk/client.js';
import { Comparisons, isFixed } from './comparisons.js';

/** A shorter list is simply made anew. */
const LONG = 1000;
/** How long the live tree may be quiet, and its list still be updated in place. */
const QUIET_MS = 15 * 60_000;

export type Subject = Pick<Input<'listChanges'>, 'from' | 'to' | 'session' | 'folder'>;

interface Asking {
  snapshot?: string;
  first?: boolean;
}

function isShared({ sessions = [], fold }: ListedChange, session: string | undefined): boolean {
  return session !== undefined && !fold && sessions.length > 1 && sessions.includes(session);
}

function pathsOf({ path, from }: ListedChange): string[] {
  return from === undefined ? [path] : [path, from];
}

/** The earlier changes with which those of an update may form a rename, or cease to. */
function relatedTo(update: ChangeListing, earlier: ListedChange[]): ListedChange[] {
  const touched = new Set(update.touched.map(({ path }) => path));
  const isTouched = (change: ListedChange): boolean => pathsOf(change).some((path) => touched.has(path));
  const files = earlier.filter(({ type }) => type !== 'directory');
  const kinds = new Set(
    [...update.changes, ...files.filter((one) => one.kind === 'renamed' && isTouched(one))]
      .filter(({ type }) => type !== 'directory')
      .map(({ kind }) => kind),
  );
  const [hasLost, hasGained] = (['removed', 'added'] as const).map(
    (kind) => kinds.has(kind) || kinds.has('renamed'),
  );
  return files.filter(({ kind }) =>
    kind === 'added'
      ? hasLost
      : kind === 'removed'
        ? hasGained
        : kind === 'renamed' && (hasLost || hasGained),
  );
}

/** Undefined if one session's lines must be told from others' in a file that has been touched. */
function merged(
  earlier: ListedChange[],
  update: ChangeListing,
  also: string[],
  session: string | undefined,
): ChangeListing | undefined {
  const replaced = new Set([...update.touched.map(({ path }) => path), ...also]);
  const [kept, writers] = [[] as ListedChange[], new Map<string, (string | null)[]>()];
  const note = (path: string, sessions: ListedChange['sessions'] = []): unknown =>
    writers.set(path, [...(writers.get(path) ?? []), ...sessions]);
  for (const change of earlier) {
    if (!pathsOf(change).some((path) => replaced.has(path))) kept.push(change);
    else for (const path of pathsOf(change)) note(path, change.sessions);
  }
  for (const { path, sessions } of update.touched) note(path, sessions);
  const fresh = update.changes.map((change) => ({
    ...change,
    sessions: change.sessions && [...new Set(pathsOf(change).flatMap((path) => writers.get(path) ?? []))],
  }));
  if (fresh.some((change) => isShared(change, session))) return undefined;
  return { state: update.state, extent: 'all', changes: [...kept, ...fresh].sort(byPath), touched: [] };
}

function byPath(a: ListedChange, b: ListedChange): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

async function whole(client: Client, subject: Subject, first?: boolean): Promise<ChangeListing> {
  const listing = await client.call('listChanges', { ...subject, first });
  listing.changes.sort(byPath);
  return listing;
}

async function updated(client: Client, subject: Subject, earlier: ChangeListing): Promise<ChangeListing> {
  let update = await client.call('listChanges', { ...subject, since: earlier.state });
  const related = update.extent === 'touched' ? relatedTo(update, earlier.changes) : [];
  if (related.length > LONG || related.some(({ pathBytes, fromBytes }) => pathBytes ?? fromBytes))
    return whole(client, subject);
  const also = related.flatMap(pathsOf);
  if (also.length > 0) {
    const { state } = update;
    update = await client.call('listChanges', { ...subject, since: earlier.state, also });
    // What was written between the two calls may be related to still others.
    const isCovered = (one: ListedChange): boolean => related.includes(one);
    if (update.state !== state && !relatedTo(update, earlier.changes).every(isCovered))
      return whole(client, subject);
  }
  if (update.extent === 'all') return { ...update, changes: update.changes.sort(byPath) };
  return merged(earlier.changes, update, also, subject.session) ?? whole(client, subject);
}

export class Listings {
  readonly #listings = new Comparisons<ChangeListing>(({ changes }) => changes.length);

  /** With `first`, it gives just a few files where all would take long. */
  async get(client: Client, subject: Subject, asking: Asking, signal: AbortSignal): Promise<ChangeListing> {
    // Everyone's list serves for a session too, unless that shares a file with others.
    const everyones = await this.#get(client, { ...subject, session: undefined }, asking, signal);
    if (!everyones.changes.some((change) => isShared(change, subject.session))) return everyones;
    return this.#get(client, subject, asking, signal);
  }

  async #get(
    client: Client,
    subject: Subject,
    { snapshot, first }: Asking,
    signal: AbortSignal,
  ): Promise<ChangeListing> {
    const { finished } = this.#listings;
    const line = JSON.stringify([client.place.path, subject.from, subject.session, subject.folder]);
    const key = isFixed(subject) ? line + subject.to : snapshot && line + subject.to + snapshot;
    const known = key && finished.get(key);
    if (known) return known;
    // The list of a turn that ends goes on from that of the live tree.
    const earlier = subject.from.startsWith('epoch/') ? finished.get(line) : undefined;
    const listing = await this.#listings.get(
      key && first && !earlier ? `first${key}` : key,
      client,
      signal,
      (own) => (earlier ? updated(own, subject, earlier) : whole(own, subject, first)),
    );
    if (listing.extent !== 'all') return listing;
    if (key) finished.set(key, listing);
    if (subject.to === LIVE)
      finished.set(line, listing.changes.length > LONG ? listing : undefined, { ttl: QUIET_MS });
    return listing;
  }
}
