import fs from 'node:fs';
import { codeOf } from '../../system/errors.js';
import { BACKGROUND, breathe } from '../../system/tasks.js';
import { framesIn, FrameType, SEGMENT_SPAN } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';
import { decodeRecord, payloadMatches } from '../journal/records.js';
import { type Ino, NO_INO } from '../types.js';

export interface Flaw {
  position: number;
  /** The inode that the record changed, or `NO_INO` if that is unknown. */
  ino: Ino;
}

async function* flawsInSegment(journal: Journal, segment: number, end: number): AsyncGenerator<Flaw> {
  const data = await fs.promises.readFile(journal.pathOf(segment)).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!data) return;
  let expected = segment * SEGMENT_SPAN;
  for (const frame of framesIn(data, expected, journal.salt)) {
    if (frame.position >= end) break;
    if (frame.position !== expected) yield { position: expected, ino: NO_INO };
    if (frame.type === FrameType.end) return;
    const record = frame.type === FrameType.record ? frame.body && decodeRecord(frame.body) : undefined;
    if (
      frame.type === FrameType.record &&
      !(record && payloadMatches(record, frame.payload, frame.payloadLength))
    )
      yield { position: frame.position, ino: frame.subject as Ino };
    expected = frame.next;
    await breathe();
  }
  if (expected < end) yield { position: expected, ino: NO_INO };
}

/** The records that fail a checksum, in the segments that exist. */
export async function* flawsIn(journal: Journal, requester = BACKGROUND): AsyncGenerator<Flaw> {
  const { end } = journal;
  for (const segment of journal.segments()) {
    requester.check();
    yield* flawsInSegment(journal, segment, end);
  }
}
