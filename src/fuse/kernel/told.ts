import { isLive } from '../../vfs/control.js';
import type { NodeId } from '../../vfs/types.js';

/** Inodes whose numbers are this far apart share a bit. */
const MAX_BITS = 1 << 22;

function byteOf(node: NodeId): number {
  return (node & (MAX_BITS - 1)) >> 3;
}

function bitOf(node: NodeId): number {
  return 1 << (node & 7);
}

/**
 * The files whose attributes the kernel probably has. A listing leaves those out, and so need not read their inodes.
 * A wrong guess costs one request, and never a wrong answer.
 */
export class Told {
  #bits = new Uint8Array(0);

  has(node: NodeId): boolean {
    return (
      isLive(node) && byteOf(node) < this.#bits.length && (this.#bits[byteOf(node)]! & bitOf(node)) !== 0
    );
  }

  add(node: NodeId): void {
    if (!isLive(node)) return;
    if (byteOf(node) >= this.#bits.length) this.#grow(2 * (byteOf(node) + 1));
    this.#bits[byteOf(node)]! |= bitOf(node);
  }

  delete(node: NodeId): void {
    if (this.has(node)) this.#bits[byteOf(node)]! &= ~bitOf(node);
  }

  clear(): void {
    this.#bits = new Uint8Array(0);
  }

  #grow(bytes: number): void {
    const bits = new Uint8Array(bytes);
    bits.set(this.#bits);
    this.#bits = bits;
  }
}
