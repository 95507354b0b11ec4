/** The framing of journal records. docs/store-format.md has the layout. */
import { crc32 } from 'node:zlib';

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
  return crc32(
    frame.subarray(at + 4, at + HEADER_BYTES),
    ((position % 2 ** 32) ^ segmentOf(position) ^ salt) >>> 0,
  );
}

export function writeFrame(
  frame: Buffer,
  header: Header,
  body: Uint8Array,
  position: number,
  salt: number,
): void {
  frame.writeUInt32LE(body.length > 0 ? crc32(body) : 0, 4);
  frame.writeUInt32LE(header.bodyLength, 8);
  frame.writeUIntLE(header.payloadLength, 12, 3);
  frame.writeUInt8(header.type, 15);
  frame.writeDoubleLE(header.subject, 16);
  frame.writeUInt32LE(headerChecksum(frame, 0, position, salt), 0);
  frame.set(body, HEADER_BYTES);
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
export function readFrame(data: Buffer, start: number, position: number, salt: number): Frame | undefined {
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
