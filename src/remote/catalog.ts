/** The checkpoints that a remote lists: all that its records name, less what a later revision replaces or a prune has forgotten. */
import { z } from 'zod';
import { checkName } from '../api/names.js';
import { codeOf, messageOf, tolerating } from '../system/errors.js';
import { inParallel } from '../system/tasks.js';
import { bytesUpTo, chunkList } from './entries.js';
import { REQUESTS_AT_ONCE } from './packs.js';
import type { Vault } from './vault.js';

const id = z.string().regex(/^[0-9a-f]{32}$/);
const time = z.int().min(0).max(8e15);
export const treeId = z.string().regex(/^[\w-]{43}(\.[\w-]{43})*$/);
export const machineName = z.string().regex(/^[\w.-]{1,64}$/);
const name = z.string().refine((text) => tolerating(['INVALID_ARGUMENT'], () => (checkName(text), true)));
const session = z.string().regex(/^\P{Cc}{1,256}$/u);
const json = z.string().refine((text) => (JSON.parse(text), true));

const checkpoint = z.object({
  id,
  /** It rises when a checkpoint gains its handoff, loses a path, or is pushed again after a prune. */
  revision: z.int().min(0),
  parent: id.nullable(),
  /** The checkpoints of other lines whose changes it has. */
  merged: z.array(id).optional(),
  tree: treeId,
  /** The chunks of its `Notes`. */
  notes: chunkList,
  machine: machineName,
  /** Lists of patterns, for the paths that its machine excluded or that a prune took out. */
  lacks: z.array(z.array(z.string())).optional(),
  /** Set if a prune has taken a path out of it. */
  stripped: z.literal(true).optional(),
  name,
  kind: z.enum(['named', 'automatic', 'safety']),
  pinned: z.boolean(),
  createdAt: time,
  session: session.optional(),
  turn: z.int().min(1).optional(),
  edge: z.enum(['start', 'end']).optional(),
  message: z.string().nullable(),
  metadata: json.nullable(),
  only: z.array(bytesUpTo(Infinity)).optional(),
  label: name.nullable().optional(),
  handoff: z
    .object({
      observed: z.string(),
      reported: z.string(),
      contentDigest: z.string(),
      digest: z.string(),
      savedBy: z.tuple([z.uint32(), z.uint32()]).readonly(),
    })
    .optional(),
});
export type RemoteCheckpoint = z.output<typeof checkpoint>;

/** What its tree does not show of the way from a checkpoint's parent to it. */
export const notes = z.object({
  moves: z.array(z.tuple([z.string(), z.string()])),
  /** Sessions, where null is none, and the paths that they wrote. */
  writers: z.array(z.tuple([z.array(session.nullable()), z.array(z.string())])),
});
export type Notes = z.output<typeof notes>;

const forgotten = checkpoint.pick({ id: true, revision: true, parent: true });
export type Forgotten = z.output<typeof forgotten>;

const record = z.object({
  time,
  /** The checkpoint that the pusher's files followed. */
  head: id.nullable(),
  checkpoints: z.array(checkpoint),
  forgotten: z.array(forgotten),
});
export type PushRecord = z.output<typeof record>;

export interface Catalog {
  listed: Map<string, RemoteCheckpoint>;
  /** Those that have the same revision as a listed one, and so may be listed later. */
  rivals: RemoteCheckpoint[];
  forgotten: Map<string, Forgotten>;
  /** The latest that is listed, and the time of its record. */
  head: string | null;
  time: number;
  records: string[];
  /** The records that could not be read, in words. */
  problems: string[];
}

function merged(records: PushRecord[]): Omit<Catalog, 'records' | 'problems'> {
  const byRevision = (a: Forgotten, b: Forgotten): number => a.revision - b.revision;
  const gone = new Map(
    records
      .flatMap((one) => one.forgotten)
      .sort(byRevision)
      .map((one) => [one.id, one]),
  );
  const kept = records
    .flatMap(({ checkpoints }) => checkpoints)
    .filter((one) => one.revision > (gone.get(one.id)?.revision ?? -1))
    .sort((a, b) => byRevision(a, b) || Number(!!a.stripped) - Number(!!b.stripped));
  const listed = new Map(kept.map((one) => [one.id, one]));
  const rivals = kept.filter(
    (one) => one !== listed.get(one.id) && one.revision === listed.get(one.id)!.revision,
  );
  const latest = records.toSorted((a, b) => a.time - b.time).findLast(({ head }) => head && listed.has(head));
  return { listed, rivals, forgotten: gone, head: latest?.head ?? null, time: latest?.time ?? 0 };
}

export class Records {
  #known = new Map<string, PushRecord | string>();

  constructor(private readonly vault: Vault) {}

  /** A prune replaces records, and a listing may miss both the old and the new. With `isExact`, it lists until nothing is new. */
  async read(isExact = false): Promise<Catalog> {
    for (let last: string | undefined; ;) {
      const names = (await this.vault.list('records')).map((one) => one.name).sort();
      const found = await inParallel(
        names,
        REQUESTS_AT_ONCE,
        async (one) => this.#known.get(one) ?? this.#load(one),
      );
      this.#known = new Map(found.flatMap((one, at) => (one ? [[names[at]!, one]] : [])));
      const isSettled = !isExact || last?.split(' ').every((one) => !one || names.includes(one));
      last = names.join(' ');
      if (!isSettled || found.includes(undefined)) continue;
      const records = found.filter((one) => typeof one === 'object');
      return { ...merged(records), records: names, problems: found.filter((one) => typeof one === 'string') };
    }
  }

  #load(name: string): Promise<PushRecord | string | undefined> {
    return this.vault
      .getValue(name, record)
      .catch((error: Error) =>
        codeOf(error) === 'REMOTE_DAMAGED' ? messageOf(error) : Promise.reject(error),
      );
  }
}
