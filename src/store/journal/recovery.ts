import fs from 'node:fs';
import { withFile } from '../../system/durable.js';
import { tolerating } from '../../system/errors.js';
import { type Ino, NO_INO } from '../types.js';
import { type Frame, framesIn, FrameType, SEGMENT_SPAN, segmentOf } from './frames.js';
import type { Journal } from './journal.js';
import { decodeRecord, type JournalRecord, payloadMatches } from './records.js';

/** A record to apply, or a stretch of the journal that had reached the disk and cannot be read. */
export type Recovered = { position: number; next: number; subject: Ino } & (
  { record: JournalRecord; payloadPosition: number } | { record?: undefined }
);

function readSegment(journal: Journal, start: number, sync: boolean): Buffer {
  const read = (fd: number): Buffer => {
    // What a killed server wrote may be in the page cache only, and the index is about to depend on it.
    if (sync) fs.fdatasyncSync(fd);
    const offset = start % SEGMENT_SPAN;
    const data = Buffer.allocUnsafe(Math.max(fs.fstatSync(fd).size - offset, 0));
    return data.subarray(0, fs.readSync(fd, data, 0, data.length, offset));
  };
  return (
    tolerating(['ENOENT'], () => withFile(journal.pathOf(segmentOf(start)), 'r', read)) ?? Buffer.alloc(0)
  );
}

function* framesFrom(journal: Journal, from: number, sync: boolean): Generator<Frame> {
  for (const segment of journal.segments().filter((segment) => segment >= segmentOf(from))) {
    const start = Math.max(from, segment * SEGMENT_SPAN);
    yield* framesIn(readSegment(journal, start, sync), start, journal.salt);
  }
}

function syncedUpTo(journal: Journal, from: number): number {
  let synced = from;
  for (const frame of framesFrom(journal, from, true)) {
    if (frame.type === FrameType.synced) synced = Math.max(synced, frame.subject);
  }
  return synced;
}

/**
 * Reads the journal from `from` on, and returns the position at which it ends.
 *
 * A bad frame that had never been synced is a torn tail: the journal ends there, which keeps what
 * survives a prefix of what was done. One that had been synced is damage, and reading goes on past it.
 * A record whose payload alone is damaged is applied, so that reading those bytes fails.
 */
export function* recover(journal: Journal, from: number): Generator<Recovered, number> {
  const synced = syncedUpTo(journal, from);
  let expected = from;
  for (const frame of framesFrom(journal, from, false)) {
    const [{ position }, subject] = [frame, frame.subject as Ino];
    if (position !== expected) {
      if (expected >= synced) break;
      yield { position: expected, next: position, subject: NO_INO };
    }
    const next = frame.type === FrameType.end ? (segmentOf(position) + 1) * SEGMENT_SPAN : frame.next;
    if (frame.type === FrameType.record) {
      const record = frame.body && decodeRecord(frame.body);
      if (position >= synced && !(record && payloadMatches(record, frame.payload, frame.payloadLength)))
        return position;
      if (record) yield { position, next, subject, record, payloadPosition: next - frame.payloadLength };
      else yield { position, next, subject };
    }
    expected = next;
  }
  return expected;
}
