/**
 * Content-defined chunking with a gear hash. A cut depends only on the 32 bytes before it, so an insertion
 * moves the cuts around it and no others. Changing these constants would stop new data matching old.
 */
export const MAX_CHUNK_BYTES = 128 << 10;
const MIN_CHUNK_BYTES = 8 << 10;
const USUAL_CHUNK_BYTES = 32 << 10;
/** Cuts are rare before the usual size and likely after it, which keeps sizes close to it. */
const [STRICT_MASK, LOOSE_MASK] = [~0 << 16, ~0 << 19];

/** From xorshift32. */
const GEAR = new Int32Array(256);
for (let i = 0, x = 0x2545f491; i < GEAR.length; i++) {
  x ^= x << 13;
  x ^= x >>> 17;
  GEAR[i] = x ^= x << 5;
}

/** The length of the chunk at the start of `data`. */
export function nextCut(data: Uint8Array): number {
  const end = Math.min(data.length, MAX_CHUNK_BYTES);
  let hash = 0;
  for (let at = MIN_CHUNK_BYTES; at < end; at++) {
    hash = ((hash << 1) + GEAR[data[at]!]!) | 0;
    if ((hash & (at < USUAL_CHUNK_BYTES ? STRICT_MASK : LOOSE_MASK)) === 0) return at + 1;
  }
  return end;
}
