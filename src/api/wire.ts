/** Messages on the control socket: MessagePack, each after its length as four little-endian bytes. */
import { Decoder, Encoder, ExtensionCodec } from '@msgpack/msgpack';
import { EpochfsError, messageOf } from '../system/errors.js';
import { answerTooLarge, isNestedTooDeeply, MAX_ANSWER_BYTES, NESTED_TOO_DEEPLY } from './limits.js';
import type { Failure } from './results/index.js';

/**
 * Raise this when an operation changes its input or its meaning. A client replaces a server that speaks an
 * earlier version, so `ping` and `restart` must stay the same in all.
 */
export const PROTOCOL = 2;

const MAX_REQUEST_BYTES = 4 << 20;

export interface Request {
  id: number;
  method: string;
  /** Left out for the workspace itself. */
  branch?: number;
  /** The tag of the caller's session. */
  tag?: number;
  /** The client's `TZ`, in which it means a local time. */
  zone?: string;
  /** Set if the client wants to hear what the request waits for, and which moment a time means. */
  tellWaits?: boolean;
  params: object;
}

/** A request gets any number of events, then one result or failure. `again` means that it was not begun. */
export type Response = { id: number } & (
  | { event: unknown }
  | { waitingFor: string }
  | { note: string }
  | { result: unknown }
  | { failure: Failure }
  | { again: true }
);

/** JSON text, which arrives as the value that it stands for. MessagePack alone cannot carry every such value. */
export class JsonText {
  constructor(readonly text: string) {}
}

const extensionCodec = new ExtensionCodec();
extensionCodec.register({
  type: 1,
  encode: (value) => (value instanceof JsonText ? Buffer.from(value.text) : null),
  decode: (bytes): unknown => JSON.parse(Buffer.from(bytes).toString()),
});

const ENCODING = { extensionCodec, ignoreUndefined: true };
/** An encoder keeps the largest buffer that it has needed, so it is replaced after a message of this size. */
const KEPT_BYTES = 1 << 20;
let encoder = new Encoder(ENCODING);

const READING = {
  // The decoder allocates an array as soon as it reads its length, so a few nested ones could fill the memory.
  request: { maxBytes: MAX_REQUEST_BYTES, decoder: new Decoder({ extensionCodec, maxArrayLength: 0 }) },
  response: { maxBytes: MAX_ANSWER_BYTES, decoder: new Decoder({ extensionCodec }) },
};

export function toFailure({ code, message, hint }: EpochfsError): Failure {
  return { code, message, hint };
}

export function fromFailure({ code, message, hint }: Failure): EpochfsError {
  return new EpochfsError(code, message, hint);
}

function checkSize(bytes: number, limit: number): void {
  if (bytes > limit)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `a message of ${bytes} bytes is over the limit of ${limit}`,
      'send less',
    );
}

export function encodeMessage(message: unknown): Buffer {
  const body = encoder.encodeSharedRef(message);
  if (body.length > KEPT_BYTES) encoder = new Encoder(ENCODING);
  if (body.length > MAX_ANSWER_BYTES) throw answerTooLarge();
  const frame = Buffer.allocUnsafe(4 + body.length);
  frame.writeUInt32LE(body.length, 0);
  frame.set(body, 4);
  return frame;
}

/** A request holds no MessagePack array, so lists and objects go as JSON. */
function encodeParam([name, value]: [string, unknown]): [string, unknown] {
  if (isNestedTooDeeply(value))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `${name}: ${NESTED_TOO_DEEPLY}`,
      'give the inner part as a string',
    );
  try {
    const isPlain = ['undefined', 'boolean', 'number', 'string'].includes(typeof value);
    const text = isPlain ? undefined : JSON.stringify(value);
    if (isPlain || text !== undefined) return [name, isPlain ? value : new JsonText(text!)];
    throw new TypeError(`it is a ${typeof value}`);
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `${name}: ${messageOf(error)}`,
      'give a value that JSON can hold',
    );
  }
}

export function encodeRequest({ params, ...request }: Request): Buffer {
  const frame = encodeMessage({
    ...request,
    params: Object.fromEntries(Object.entries(params).map(encodeParam)),
  });
  checkSize(frame.length, MAX_REQUEST_BYTES);
  return frame;
}

/** Cuts a stream into messages. */
export class MessageReader {
  #chunks: Buffer[] = [];
  #length = 0;
  #needed = 4;

  constructor(private readonly kind: keyof typeof READING) {}

  /** The messages that `chunk` completes. After it has thrown, the stream is beyond use. */
  push(chunk: Buffer): unknown[] {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    if (this.#length < this.#needed) return [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const messages: unknown[] = [];
    for (; rest.length >= (this.#needed = this.#sizeOfNext(rest)); rest = rest.subarray(this.#needed)) {
      messages.push(this.#decode(rest.subarray(4, this.#needed)));
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#length = rest.length;
    return messages;
  }

  #sizeOfNext(data: Buffer): number {
    const size = data.length < 4 ? 0 : data.readUInt32LE(0);
    checkSize(size, READING[this.kind].maxBytes);
    return 4 + size;
  }

  #decode(body: Buffer): unknown {
    try {
      return READING[this.kind].decoder.decode(body);
    } catch (error) {
      throw new EpochfsError('INVALID_ARGUMENT', `a message cannot be decoded: ${messageOf(error)}`);
    }
  }
}
