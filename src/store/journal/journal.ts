import fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { checked, requireAddon } from '../../system/addon.js';
import { syncPath } from '../../system/durable.js';
import { FsError, tolerating } from '../../system/errors.js';
import { SharedTask } from '../../system/tasks.js';
import { encode, type Encoded } from '../encoder.js';
import { hex } from '../encoding.js';
import { OpenFiles } from '../open-files.js';
import { FrameType, type Header, HEADER_BYTES, SEGMENT_SPAN, segmentOf, writeHeader } from './frames.js';
import type { JournalRecord } from './records.js';

const MAX_FRAME_BYTES = 64 << 20;
const NOTHING = Buffer.alloc(0);
const fdatasync = promisify(fs.fdatasync);

/**
 * Append-only segment files. A record survives the death of this process as soon as `append` returns,
 * and a power cut once `sync` resolves.
 */
export class Journal {
  readonly files: OpenFiles;
  /** A segment is finished when it has reached this size. */
  segmentBytes = 32 << 20;
  #fd = -1;
  #end = 0;
  #recordsEnd = 0;
  /** These two count bytes; they are not positions. */
  #appended = 0;
  #synced = 0;
  /** Finished segments that are not yet known to be on the disk. */
  #finished: number[] = [];
  /** The last segment whose name is known to be on the disk. */
  #named = 0;
  /** After a failed sync the kernel may have dropped the pages, so no later one may report success. */
  #failure: Error | undefined;
  readonly #addon = requireAddon();
  readonly #syncing = new SharedTask(() => this.#sync());

  constructor(
    readonly directory: string,
    readonly salt: number,
  ) {
    this.files = new OpenFiles((segment) => this.pathOf(segment));
  }

  /** The position after the last frame. */
  get end(): number {
    return this.#end;
  }

  /** The position after the last record: all that `sync` promises to put on the disk. */
  get recordsEnd(): number {
    return this.#recordsEnd;
  }

  get unsyncedBytes(): number {
    return this.#appended - this.#synced;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  pathOf(segment: number): string {
    return join(this.directory, `${hex(segment)}.journal`);
  }

  segments(): number[] {
    const names = fs.readdirSync(this.directory).filter((name) => /^[0-9a-f]{10}\.journal$/.test(name));
    return names.map((name) => parseInt(name, 16)).sort((a, b) => a - b);
  }

  /** Whether the files go as far as this position. */
  reaches(position: number): boolean {
    const size = fs.statSync(this.pathOf(segmentOf(position)), { throwIfNoEntry: false })?.size;
    return size !== undefined && size >= position % SEGMENT_SPAN;
  }

  /** Starts appending at `position`, and discards what follows it. What precedes it must be on the disk. */
  resume(position: number): void {
    const segment = segmentOf(position);
    for (const later of this.segments()) if (later > segment) this.remove(later);
    this.#fd = fs.openSync(this.pathOf(segment), fs.constants.O_WRONLY | fs.constants.O_CREAT, 0o600);
    fs.ftruncateSync(this.#fd, position % SEGMENT_SPAN);
    fs.fdatasyncSync(this.#fd);
    syncPath(this.directory);
    this.#named = segment;
    this.#end = this.#recordsEnd = position;
  }

  /** Returns the position of the payload. If this throws, the journal is as it was. */
  append(record: JournalRecord, payload: Buffer = NOTHING): number {
    return this.appendFrame(
      encode(record, HEADER_BYTES),
      record[0] === 'edit' ? record[5][0]![1] : 0,
      payload,
    );
  }

  /** The frame has its body, and room for the header before that. */
  appendFrame(frame: Encoded, subject: number, payload: Buffer = NOTHING): number {
    const bodyLength = frame.end - HEADER_BYTES;
    if (this.#failure) throw this.#failure;
    if (bodyLength + payload.length > MAX_FRAME_BYTES) throw new FsError('E2BIG');
    if (this.#end % SEGMENT_SPAN >= this.segmentBytes) this.rotate();
    this.#write(
      { type: FrameType.record, bodyLength, payloadLength: payload.length, subject },
      frame,
      payload,
    );
    this.#recordsEnd = this.#end;
    this.#appended += HEADER_BYTES + bodyLength + payload.length;
    return this.#end - payload.length;
  }

  /** Finishes the current segment. */
  rotate(): void {
    const next = segmentOf(this.#end) + 1;
    // A power cut must leave no gap between segments, which would look as if collection had removed one.
    if (this.#named < next - 1) syncPath(this.directory);
    const fd = fs.openSync(this.pathOf(next), 'w', 0o600);
    try {
      this.#mark(FrameType.end, 0);
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
    this.#finished.push(this.#fd);
    this.#fd = fd;
    this.#end = this.#recordsEnd = next * SEGMENT_SPAN;
    this.#appended += HEADER_BYTES;
  }

  /** Resolves when every record appended so far is on the disk. Concurrent callers share one `fdatasync`. */
  sync(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    return this.unsyncedBytes === 0 ? Promise.resolve() : this.#syncing.run();
  }

  /** Starts writing what is not yet synced, so that a `sync` which soon follows has less to wait for. */
  prepareSync(): void {
    if (this.unsyncedBytes > 0) void this.#addon.startWriteback(this.#fd);
  }

  remove(segment: number): void {
    this.files.close(segment);
    fs.rmSync(this.pathOf(segment), { force: true });
  }

  close(): void {
    this.files.closeAll();
    for (const fd of [...this.#finished.splice(0), this.#fd]) if (fd >= 0) fs.closeSync(fd);
    this.#fd = -1;
  }

  async #sync(): Promise<void> {
    if (this.#failure) throw this.#failure;
    if (this.unsyncedBytes === 0) return;
    const [target, appended, current, finished] = [
      this.#end,
      this.#appended,
      this.#fd,
      this.#finished.splice(0),
    ];
    try {
      for (const fd of [...finished, current]) await fdatasync(fd);
      if (this.#named < segmentOf(target))
        await fs.promises.open(this.directory).then((dir) => dir.sync().finally(() => dir.close()));
    } catch (error) {
      throw (this.#failure = error as Error);
    } finally {
      for (const fd of finished) fs.closeSync(fd);
    }
    [this.#synced, this.#named] = [appended, segmentOf(target)];
    // The mark lets recovery tell damage from a torn tail. Without it nothing is lost.
    tolerating(['ENOSPC', 'EDQUOT'], () => this.#mark(FrameType.synced, target));
  }

  #mark(type: number, subject: number): void {
    const bytes = Buffer.alloc(HEADER_BYTES);
    const frame = { bytes, view: new DataView(bytes.buffer), end: HEADER_BYTES };
    this.#write({ type, bodyLength: 0, payloadLength: 0, subject }, frame, NOTHING);
  }

  #write(header: Header, { bytes, view, end }: Encoded, payload: Buffer): void {
    const total = end + payload.length;
    const offset = this.#end % SEGMENT_SPAN;
    writeHeader(bytes, view, header, this.#end, this.salt);
    try {
      if (total <= bytes.length) {
        if (total > end) bytes.set(payload, end);
        this.#writeAll(bytes, total, offset);
      } else {
        this.#writeAll(bytes, end, offset);
        this.#writeAll(payload, payload.length, offset + end);
      }
    } catch (error) {
      fs.ftruncateSync(this.#fd, offset);
      throw error;
    }
    this.#end += total;
  }

  #writeAll(data: Buffer, length: number, offset: number): void {
    const done = checked<number>(this.#addon.writeAt(this.#fd, data, length, offset), 'write');
    if (done < length) this.#writeAll(data.subarray(done), length - done, offset + done);
  }
}
