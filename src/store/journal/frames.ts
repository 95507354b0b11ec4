/** The framing of journal records. docs/store-format.md has the layout. */
import { crc32 } from 'node:zlib';
import { checksum } from '../checksum.js';

export const HEADER_BYTES = 24;
/** A position is `segment * SEGMENT_SPAN + offset`. No segment grows as large as this. */
export const SEGMENT_SPAN = 2 ** 27;

export const FrameType = {
  record: 1,
  /** Everything before the position in `subject` had reached the disk when this was written. */
  synced: 2,
  /** The journal goes on in the next segment. */
  end: 3,
} as const;

export interface Header {
  type: number;
  bodyLength: number;
  payloadLength: number;
  /** For a record, the inode that it changes, so that one with a damaged body can still be placed. */
  subject: number;
}

export function segmentOf(position: number): number {
  return Math.floor(position / SEGMENT_SPAN);
}

/**
 * The header's checksum is seeded with the store's salt and the position, so a frame that lies in a
 * payload, or in a stale disk block, is never taken for one of ours.
 */
export function headerChecksum(frame: Buffer, at: number, position: number, salt: number): number {
  return checksum(frame, at + 4, at + HEADER_BYTES, (position ^ segmentOf(position) ^ salt) >>> 0);
}

/** The body must be in its place. `view` is of the same bytes as `frame`. */
export function writeHeader(
  frame: Buffer,
  view: DataView,
  header: Header,
  position: number,
  salt: number,
): void {
  view.setUint32(4, checksum(frame, HEADER_BYTES, HEADER_BYTES + header.bodyLength, 0), true);
  view.setUint32(8, header.bodyLength, true);
  view.setUint32(12, header.payloadLength | (header.type << 24), true);
  view.setFloat64(16, header.subject, true);
  view.setUint32(0, headerChecksum(frame, 0, position, salt), true);
}

export interface Frame extends Header {
  position: number;
  /** The position after this frame. */
  next: number;
  /** Undefined if it is cut short or fails its checksum. */
  body: Buffer | undefined;
  payload: Buffer;
}

/** The frame at `position`, if an intact header is there. `data` holds the segment from `start` on. */
function readFrame(data: Buffer, start: number, position: number, salt: number): Frame | undefined {
  const at = position - start;
  if (at + HEADER_BYTES > data.length) return undefined;
  const type = data[at + 15]!;
  if (type < FrameType.record || type > FrameType.end) return undefined;
  if (data.readUInt32LE(at) !== headerChecksum(data, at, position, salt)) return undefined;
  const bodyLength = data.readUInt32LE(at + 8);
  const payloadLength = data.readUIntLE(at + 12, 3);
  const payloadAt = at + HEADER_BYTES + bodyLength;
  const body = data.subarray(at + HEADER_BYTES, payloadAt);
  const intact =
    body.length === bodyLength && (bodyLength === 0 || crc32(body) === data.readUInt32LE(at + 4));
  return {
    type,
    bodyLength,
    payloadLength,
    subject: data.readDoubleLE(at + 16),
    position,
    next: start + payloadAt + payloadLength,
    body: intact ? body : undefined,
    payload: data.subarray(payloadAt, payloadAt + payloadLength),
  };
}

/** Every frame with an intact header, in order. What lies between two of them is stepped over. */
export function* framesIn(data: Buffer, start: number, salt: number): Generator<Frame> {
  for (let position = start; position < start + data.length;) {
    const frame = readFrame(data, start, position, salt);
    if (frame) yield frame;
    position = frame ? frame.next : position + 1;
  }
}
