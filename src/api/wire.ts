/** Messages on the control socket: MessagePack, each after its length as four little-endian bytes. */
import { Decoder, Encoder } from '@msgpack/msgpack';
import { EpochfsError, type ErrorCode, messageOf } from '../system/errors.js';

export const MAX_REQUEST_BYTES = 4 << 20;
export const MAX_RESPONSE_BYTES = 2 ** 31;

export interface Failure {
  code: ErrorCode;
  message: string;
  hint?: string;
}

/** A request gets any number of events, then one result or failure. `again` means that it was not begun. */
export type Response = { id: number } & (
  { event: unknown } | { result: unknown } | { failure: Failure } | { again: true }
);

const encoder = new Encoder({ ignoreUndefined: true });

export function toFailure({ code, message, hint }: EpochfsError): Failure {
  return { code, message, hint };
}

export function fromFailure({ code, message, hint }: Failure): EpochfsError {
  return new EpochfsError(code, message, hint);
}

export function tooLarge(bytes: number, limit: number): EpochfsError {
  return new EpochfsError(
    'INVALID_ARGUMENT',
    `a message of ${bytes} bytes is over the limit of ${limit}`,
    'send less',
  );
}

export function encodeMessage(message: unknown): Buffer {
  const body = encoder.encodeSharedRef(message);
  const frame = Buffer.allocUnsafe(4 + body.length);
  frame.writeUInt32LE(body.length, 0);
  frame.set(body, 4);
  return frame;
}

/** Cuts a stream into messages. */
export class MessageReader {
  #chunks: Buffer[] = [];
  #length = 0;
  #needed = 4;

  constructor(private readonly limit: number) {}

  /** The messages that `chunk` completes. After it has thrown, the stream is beyond use. */
  push(chunk: Buffer): unknown[] {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    if (this.#length < this.#needed) return [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const messages: unknown[] = [];
    for (; rest.length >= (this.#needed = this.#sizeOfNext(rest)); rest = rest.subarray(this.#needed)) {
      messages.push(decode(rest.subarray(4, this.#needed)));
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#length = rest.length;
    return messages;
  }

  #sizeOfNext(data: Buffer): number {
    const size = data.length < 4 ? 0 : data.readUInt32LE(0);
    if (size > this.limit) throw tooLarge(size, this.limit);
    return 4 + size;
  }
}

/**
 * The library allocates an array as soon as it reads the length, and its own limit is for each array alone.
 * Nested ones could fill the memory, so together they may have no more elements than the message has bytes.
 */
let elementsLeft = 0;
const decoder = Object.defineProperty(new Decoder(), 'pushArrayState', {
  value(this: Decoder, size: number): void {
    if ((elementsLeft -= size) < 0) throw new RangeError('its arrays are longer than it is');
    (Decoder.prototype as unknown as { pushArrayState(size: number): void }).pushArrayState.call(this, size);
  },
});

function decode(body: Buffer): unknown {
  try {
    elementsLeft = body.length;
    return decoder.decode(body);
  } catch (error) {
    throw new EpochfsError('INVALID_ARGUMENT', `a message cannot be decoded: ${messageOf(error)}`);
  }
}
