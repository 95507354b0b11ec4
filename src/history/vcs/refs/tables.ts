/** Refs in a stack of reftables, where a later table overrides the earlier ones. */
import { crc32 } from 'node:zlib';
import { type ByteString, toBuffer } from '../../../system/bytes.js';
import { ParsedFiles } from '../cache.js';
import type { FileNode } from '../files.js';
import { malformed } from '../unreadable.js';
import { encodeTable, type LogRecord, Reftable } from './reftable.js';
import { type LogEntry, type Ref, type RefStore, type RefUpdate, STASH, type Write } from './store.js';

const LIST = 'reftable/tables.list';
/** So that the records of a new table fit one block. */
const UPDATES_PER_TABLE = 5000;
const cache = new ParsedFiles<Reftable>(32 << 20, ({ data, refs }) => data.length + refs.size * 250);

/** An entry from nothing to nothing only says that a log exists. */
function isPlaceholder({ from, to }: LogEntry): boolean {
  return /^0*$/.test(from + to);
}

/** As git names them, but with a checksum where it has a random number. */
function tableName([first, last]: [number, number], data: Buffer): ByteString {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
  return `0x${hex(first, 12)}-0x${hex(last, 12)}-${hex(crc32(data.subarray(0, -4)), 8)}.ref`;
}

export class TableRefs implements RefStore {
  /** Oldest first. */
  readonly #list: ByteString[];
  readonly #tables = new Map<ByteString, Reftable>();
  #logs: Map<ByteString, LogRecord[]>[] | undefined;

  constructor(
    private readonly directory: FileNode,
    private readonly idBytes: number,
  ) {
    this.#list = directory.fileAt(LIST)!.text().split('\n').filter(Boolean);
  }

  get(name: ByteString): Ref | undefined {
    const latest = this.#list.findLast((table) => this.#table(table).refs.has(name));
    return latest === undefined ? undefined : (this.#table(latest).refs.get(name) ?? undefined);
  }

  log(name: ByteString): LogEntry[] | undefined {
    const entries = this.#logRecords(name).map(({ entry }) => entry!);
    return entries.length > 0 ? entries.filter((entry) => !isPlaceholder(entry)) : undefined;
  }

  names(): ByteString[] {
    return this.#namesIn(this.#list).filter((name) => this.get(name));
  }

  namesSince(earlier: RefStore): ByteString[] {
    if (!(earlier instanceof TableRefs)) return [...this.names(), ...earlier.names()];
    const added = this.#list.filter((table) => !earlier.#list.includes(table));
    const removed = earlier.#list.filter((table) => !this.#list.includes(table));
    return added.length + removed.length > 0
      ? [...this.#namesIn(added), ...earlier.#namesIn(removed), STASH]
      : [];
  }

  filesOf(): ByteString[] {
    return [LIST];
  }

  locksOf(): ByteString[] {
    return [`${LIST}.lock`];
  }

  writesFor(updates: RefUpdate[]): Write[] {
    const [list, writes] = [[...this.#list], [] as Write[]];
    let last = list.length > 0 ? this.#table(list.at(-1)!).lastUpdate : 0;
    for (let at = 0; at < updates.length; at += UPDATES_PER_TABLE) {
      const batch = updates.slice(at, at + UPDATES_PER_TABLE);
      const first = last + 1;
      const logs = batch.flatMap((update) => this.#recordsFor(update, first));
      last = logs.reduce((highest, { update }) => Math.max(highest, update), first);
      const refs = batch.flatMap(({ name, ref }): [ByteString, Ref | null][] =>
        ref === undefined ? [] : [[name, ref]],
      );
      const data = encodeTable(refs, logs, [first, last], this.idBytes);
      list.push(tableName([first, last], data));
      writes.push({ path: `reftable/${list.at(-1)}`, data });
    }
    return writes.length > 0 ? [...writes, { path: LIST, data: toBuffer(`${list.join('\n')}\n`) }] : [];
  }

  #recordsFor({ name, ref, log, logged }: RefUpdate, first: number): LogRecord[] {
    const dropped = ref === null || log ? this.#logRecords(name) : [];
    const entries = ref === null ? [] : [...(log ?? []), ...logged];
    return [
      ...dropped.map((record) => ({ ...record, entry: null })),
      ...entries.map((entry, n) => ({ name, entry, update: first + n })),
    ];
  }

  /** Those that still stand, oldest first. */
  #logRecords(name: ByteString): LogRecord[] {
    this.#logs ??= this.#list.map((table) => this.#table(table).readLogs());
    const all = this.#logs.flatMap((logs) => logs.get(name) ?? []);
    const latest = new Map(all.map((record) => [record.update, record]));
    return [...latest.values()].filter(({ entry }) => entry).sort((a, b) => a.update - b.update);
  }

  #namesIn(tables: ByteString[]): ByteString[] {
    return tables.flatMap((table) => [...this.#table(table).refs.keys()]);
  }

  #table(name: ByteString): Reftable {
    if (!this.#tables.has(name)) {
      const file = this.directory.fileAt(`reftable/${name}`);
      if (!file) throw malformed('a reftable is missing');
      this.#tables.set(
        name,
        cache.get(file, () => new Reftable(file.content(), this.idBytes), this.idBytes),
      );
    }
    return this.#tables.get(name)!;
  }
}
