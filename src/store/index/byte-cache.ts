const RING_BYTES = 32 << 20;
/** Two neighbouring slots serve each hash. */
const SLOTS = 1 << 20;
/** A record starts with its key's hash, the length of its value, and its key's. */
const [VALUE_LENGTH, KEY_LENGTH, HEADER_BYTES] = [4, 6, 7];
const MAX_VALUE_BYTES = 8 << 10;

function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return hash ^ (hash >>> 15);
}

/**
 * The latest encoded records, in a ring outside V8's heap. One takes less memory than it would as objects, and
 * costs the collector nothing. Keys are short and ASCII. It may forget any record, but never gives an outdated one.
 */
export class ByteCache {
  readonly #ring: Uint8Array;
  readonly #view: DataView;
  /** One more than a record's offset, or 0. A slot is cleared before its record is overwritten. */
  readonly #slots: Int32Array;
  /** The records are those before `#end`, and those of the lap before, from `#oldest` to `#lapEnd`. */
  #end = 0;
  #oldest = 0;
  #lapEnd = 0;

  constructor(bytes = RING_BYTES, slots = SLOTS) {
    this.#ring = new Uint8Array(bytes);
    this.#view = new DataView(this.#ring.buffer);
    this.#slots = new Int32Array(slots);
  }

  /** The value without its first `skip` bytes. It is valid until the next `set`. */
  get(key: string, skip = 0): Uint8Array | undefined {
    const slot = this.#find(key, hashOf(key));
    if (slot < 0) return undefined;
    const at = this.#slots[slot]! - 1;
    const length = this.#view.getUint16(at + VALUE_LENGTH);
    return new Uint8Array(this.#ring.buffer, at + HEADER_BYTES + key.length + skip, length - skip);
  }

  /** Null removes it. */
  set(key: string, value: Uint8Array | null): void {
    const [hash, ring, slots] = [hashOf(key), this.#ring, this.#slots];
    const former = this.#find(key, hash);
    if (former >= 0) slots[former] = 0;
    if (!value || value.length > MAX_VALUE_BYTES) return;
    const at = this.#allocate(HEADER_BYTES + key.length + value.length);
    this.#view.setInt32(at, hash);
    this.#view.setUint16(at + VALUE_LENGTH, value.length);
    ring[at + KEY_LENGTH] = key.length;
    for (let i = 0; i < key.length; i++) ring[at + HEADER_BYTES + i] = key.charCodeAt(i);
    ring.set(value, at + HEADER_BYTES + key.length);
    const slot = hash & (slots.length - 1);
    slots[slots[slot] === 0 ? slot : slot ^ 1] = at + 1;
  }

  #find(key: string, hash: number): number {
    const slot = hash & (this.#slots.length - 1);
    return this.#holds(slot, key, hash) ? slot : this.#holds(slot ^ 1, key, hash) ? slot ^ 1 : -1;
  }

  #holds(slot: number, key: string, hash: number): boolean {
    const at = this.#slots[slot]! - 1;
    if (at < 0 || this.#view.getInt32(at) !== hash || this.#ring[at + KEY_LENGTH] !== key.length)
      return false;
    for (let i = 0; i < key.length; i++)
      if (this.#ring[at + HEADER_BYTES + i] !== key.charCodeAt(i)) return false;
    return true;
  }

  #allocate(length: number): number {
    if (this.#end + length > this.#ring.length) {
      this.#evictBefore(this.#ring.length);
      [this.#lapEnd, this.#oldest, this.#end] = [this.#end, 0, 0];
    }
    this.#evictBefore((this.#end += length));
    return this.#end - length;
  }

  #evictBefore(limit: number): void {
    const slots = this.#slots;
    for (let at = this.#oldest; at < limit && at < this.#lapEnd; this.#oldest = at) {
      const slot = this.#view.getInt32(at) & (slots.length - 1);
      if (slots[slot] === at + 1) slots[slot] = 0;
      else if (slots[slot ^ 1] === at + 1) slots[slot ^ 1] = 0;
      at += HEADER_BYTES + this.#ring[at + KEY_LENGTH]! + this.#view.getUint16(at + VALUE_LENGTH);
    }
  }
}
