/** AES-256-GCM over blocks, so that a part of an object can be read and authenticated by itself. */
import { createCipheriv, createDecipheriv } from 'node:crypto';
import type { ByteRange } from './backend.js';

const [BLOCK_BYTES, TAG_BYTES] = [64 << 10, 16];
const SEALED_BYTES = BLOCK_BYTES + TAG_BYTES;

/** Each object has a key of its own, so a block's number can be its nonce. */
function nonceOf(block: number): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUInt32BE(block, 8);
  return nonce;
}

export function sealedLength(length: number): number {
  return length + Math.ceil(length / BLOCK_BYTES) * TAG_BYTES;
}

export function encrypt(key: Buffer, plain: Uint8Array): Buffer {
  const sealed = Buffer.allocUnsafe(sealedLength(plain.length));
  for (let block = 0; block * BLOCK_BYTES < plain.length; block++) {
    const cipher = createCipheriv('aes-256-gcm', key, nonceOf(block));
    const at = block * SEALED_BYTES;
    const length = cipher
      .update(plain.subarray(block * BLOCK_BYTES, (block + 1) * BLOCK_BYTES))
      .copy(sealed, at);
    cipher.final();
    cipher.getAuthTag().copy(sealed, at + length);
  }
  return sealed;
}

/** The whole blocks that hold a range of the content. */
export function sealedRange([start, end]: ByteRange): ByteRange {
  return [Math.floor(start / BLOCK_BYTES) * SEALED_BYTES, Math.ceil(end / BLOCK_BYTES) * SEALED_BYTES];
}

/** Takes the whole object, or the `sealedRange`. Undefined if that has been altered or cut short, or the key is wrong. */
export function decrypt(key: Buffer, sealed: Buffer, range?: ByteRange): Buffer | undefined {
  const [first, plain] = [Math.floor((range?.[0] ?? 0) / BLOCK_BYTES), Buffer.allocUnsafe(sealed.length)];
  let length = 0;
  try {
    for (let at = 0; at < sealed.length; at += SEALED_BYTES) {
      const block = sealed.subarray(at, at + SEALED_BYTES);
      const decipher = createDecipheriv('aes-256-gcm', key, nonceOf(first + at / SEALED_BYTES), {
        authTagLength: TAG_BYTES,
      });
      length += decipher
        .setAuthTag(block.subarray(-TAG_BYTES))
        .update(block.subarray(0, -TAG_BYTES))
        .copy(plain, length);
      decipher.final();
    }
  } catch {
    return undefined;
  }
  const [start, end] = range?.map((offset) => offset - first * BLOCK_BYTES) ?? [0, length];
  return length > 0 && end! <= length ? plain.subarray(start, end) : undefined;
}
