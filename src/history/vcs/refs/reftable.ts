/** The format of one reftable: a header, blocks of refs, deflated blocks of log entries, and a footer. */
import { crc32, deflateSync, inflateSync } from 'node:zlib';
import { type ByteString, compareBytes, toBuffer } from '../../../system/bytes.js';
import { bigEndian, Cursor, varint } from '../cursor.js';
import { malformed } from '../unreadable.js';
import type { LogEntry, Ref } from './store.js';

/** Each change of the refs has a number. Null says that an earlier table's entry with that number is gone. */
export interface LogRecord {
  name: ByteString;
  update: number;
  entry: LogEntry | null;
}

const [DELETED, ID, ID_AND_PEELED, SYMBOLIC] = [0, 1, 2, 3];
const [REF_BLOCK, LOG_BLOCK] = [0x72, 0x67];
const [MIN_BLOCK_BYTES, MAX_BLOCK_BYTES] = [4096, 0xffffff];
/** After its copy of the header, the footer has five positions and a checksum. */
const [FOOTER_BYTES, LOG_POSITION_AT] = [44, 24];
/** A log's keys end in this less the number of the change, so that the latest comes first. */
const LAST_UPDATE = 2n ** 64n - 1n;

/** The records of a block that starts at `at`. Each key says how much of the one before it it repeats. */
function* recordsIn(block: Buffer, at: number): Generator<[key: ByteString, type: number, value: Cursor]> {
  const cursor = new Cursor(block.subarray(0, -2 - 3 * block.readUInt16BE(block.length - 2)), at);
  for (let key = ''; !cursor.isAtEnd;) {
    const [shared, lengthAndType] = [cursor.varint(), cursor.varint()];
    key = key.slice(0, shared) + cursor.text(Math.floor(lengthAndType / 8));
    yield [key, lengthAndType % 8, cursor];
  }
}

function readRef(cursor: Cursor, type: number, idBytes: number): Ref | null {
  cursor.varint();
  if (type === DELETED) return null;
  if (type === SYMBOLIC) return { value: `ref: ${cursor.text(cursor.varint())}` };
  if (type > SYMBOLIC) throw malformed('a ref is of an unknown type');
  return { value: cursor.hex(idBytes), peeled: type === ID_AND_PEELED ? cursor.hex(idBytes) : undefined };
}

function readEntry(cursor: Cursor, idBytes: number): LogEntry {
  const text = (): ByteString => cursor.text(cursor.varint());
  return {
    from: cursor.hex(idBytes),
    to: cursor.hex(idBytes),
    name: text(),
    email: text(),
    seconds: cursor.varint(),
    zone: cursor.bytes(2).readInt16BE(),
    message: text().replace(/\n$/, ''),
  };
}

export class Reftable {
  /** Null says that an earlier table's ref is gone. */
  readonly refs = new Map<ByteString, Ref | null>();
  readonly lastUpdate: number;
  readonly #headerBytes: number;
  readonly #footerAt: number;

  constructor(
    readonly data: Buffer,
    private readonly idBytes: number,
  ) {
    const [magic, version] = [data.toString('latin1', 0, 4), data[4]];
    if (magic !== 'REFT' || (version !== 1 && version !== 2))
      throw malformed('a reftable has an unknown format');
    this.#headerBytes = version === 1 ? 24 : 28;
    this.#footerAt = data.length - this.#headerBytes - FOOTER_BYTES;
    if (crc32(data.subarray(this.#footerAt, -4)) !== data.readUInt32BE(data.length - 4))
      throw malformed('a reftable is damaged');
    this.lastUpdate = Number(data.readBigUInt64BE(16));
    this.#readRefs();
  }

  /** By the name of the ref. */
  readLogs(): Map<ByteString, LogRecord[]> {
    const logs = new Map<ByteString, LogRecord[]>();
    for (const [key, type, cursor] of this.#logRecords()) {
      const [name, entry] = [key.slice(0, -9), type === DELETED ? null : readEntry(cursor, this.idBytes)];
      const record = { name, entry, update: Number(LAST_UPDATE - toBuffer(key.slice(-8)).readBigUInt64BE()) };
      if (!logs.get(name)?.push(record)) logs.set(name, [record]);
    }
    return logs;
  }

  /** The first block counts the file's header as its own. Zero bytes may pad a block. */
  #readRefs(): void {
    const { data } = this;
    for (
      let [start, at] = [0, this.#headerBytes];
      at < this.#footerAt && data[at] === REF_BLOCK;
      start = at
    ) {
      const end = start + data.readUIntBE(at + 1, 3);
      if (end <= at) throw malformed('a block of refs is damaged');
      for (const [name, type, cursor] of recordsIn(data.subarray(start, end), at - start + 4))
        this.refs.set(name, readRef(cursor, type, this.idBytes));
      for (at = end; data[at] === 0;) at++;
    }
  }

  *#logRecords(): ReturnType<typeof recordsIn> {
    const { data } = this;
    let at = Number(data.readBigUInt64BE(data.length - FOOTER_BYTES + LOG_POSITION_AT)) || this.#headerBytes;
    while (at < this.#footerAt && data[at] === LOG_BLOCK) {
      const options = { info: true, maxOutputLength: MAX_BLOCK_BYTES };
      const inflated: unknown = inflateSync(data.subarray(at + 4), options);
      const { buffer, engine } = inflated as { buffer: Buffer; engine: { bytesWritten: number } };
      yield* recordsIn(buffer, 0);
      at += 4 + engine.bytesWritten;
    }
  }
}

function counted(text: ByteString): Buffer[] {
  return [varint(text.length), toBuffer(text)];
}

function keyOf(key: ByteString, type: number): Buffer[] {
  return [varint(0), varint(key.length * 8 + type), toBuffer(key)];
}

function refRecord([name, ref]: [ByteString, Ref | null], sinceFirst: number): Buffer[] {
  const start = (type: number): Buffer[] => [...keyOf(name, type), varint(sinceFirst)];
  if (!ref) return start(DELETED);
  if (ref.value.startsWith('ref: ')) return [...start(SYMBOLIC), ...counted(ref.value.slice('ref: '.length))];
  return [...start(ref.peeled ? ID_AND_PEELED : ID), Buffer.from(ref.value + (ref.peeled ?? ''), 'hex')];
}

function logRecord({ name, update, entry }: LogRecord): Buffer[] {
  const [order, zone] = [Buffer.alloc(8), Buffer.alloc(2)];
  order.writeBigUInt64BE(LAST_UPDATE - BigInt(update));
  const key = keyOf(`${name}\0${order.toString('latin1')}`, entry ? 1 : DELETED);
  if (!entry) return key;
  zone.writeInt16BE(entry.zone);
  const who = [...counted(entry.name), ...counted(entry.email)];
  const when = [varint(entry.seconds), zone];
  return [
    ...key,
    Buffer.from(entry.from + entry.to, 'hex'),
    ...who,
    ...when,
    ...counted(`${entry.message}\n`),
  ];
}

/** One block for all the records, with `before` bytes of the file's header ahead of it. Only its first record is indexed. */
function blockOf(type: number, records: Buffer[], before: number): Buffer {
  if (records.length === 0) return Buffer.alloc(0);
  const body = Buffer.concat([...records, bigEndian(before + 4, 3), bigEndian(1, 2)]);
  const length = bigEndian(before + 4 + body.length, 3);
  return Buffer.concat([Buffer.of(type), length, type === LOG_BLOCK ? deflateSync(body) : body]);
}

/** A table for the changes numbered from `first` to `last`. The refs count as made by the last one. */
export function encodeTable(
  refs: [ByteString, Ref | null][],
  logs: LogRecord[],
  [first, last]: [number, number],
  idBytes: number,
): Buffer {
  const hash = idBytes === 32 ? 's256' : '';
  const headerBytes = 24 + hash.length;
  const sortedRefs = refs.toSorted(([a], [b]) => compareBytes(a, b));
  const sortedLogs = logs.toSorted((a, b) => compareBytes(a.name, b.name) || b.update - a.update);
  const refBlock = blockOf(
    REF_BLOCK,
    sortedRefs.flatMap((ref) => refRecord(ref, last - first)),
    headerBytes,
  );
  const logBlock = blockOf(LOG_BLOCK, sortedLogs.flatMap(logRecord), refs.length > 0 ? 0 : headerBytes);
  const header = Buffer.concat([
    toBuffer(hash ? 'REFT\x02' : 'REFT\x01'),
    bigEndian(Math.max(MIN_BLOCK_BYTES, headerBytes + refBlock.length, headerBytes + logBlock.length), 3),
    bigEndian(first, 8),
    bigEndian(last, 8),
    toBuffer(hash),
  ]);
  const logPosition = refs.length > 0 && logs.length > 0 ? headerBytes + refBlock.length : 0;
  const footer = Buffer.concat([
    header,
    Buffer.alloc(LOG_POSITION_AT),
    bigEndian(logPosition, 8),
    Buffer.alloc(8),
  ]);
  return Buffer.concat([header, refBlock, logBlock, footer, bigEndian(crc32(footer), 4)]);
}
