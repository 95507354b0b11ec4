import { isLive } from '../../vfs/control.js';
import type { NodeId } from '../../vfs/types.js';

const BITS = 1 << 22;

/**
 * The files whose attributes the kernel probably has. A listing leaves those out, and so need not read their inodes.
 * A wrong guess costs one request, and never a wrong answer.
 */
export class Told {
  #bits: Uint8Array | undefined;

  has(node: NodeId): boolean {
    return isLive(node) && ((this.#bits?.[(node & (BITS - 1)) >> 3] ?? 0) & (1 << (node & 7))) !== 0;
  }

  add(node: NodeId): void {
    if (isLive(node)) (this.#bits ??= new Uint8Array(BITS / 8))[(node & (BITS - 1)) >> 3]! |= 1 << (node & 7);
  }

  delete(node: NodeId): void {
    if (this.has(node)) this.#bits![(node & (BITS - 1)) >> 3]! &= ~(1 << (node & 7));
  }

  clear(): void {
    this.#bits = undefined;
  }
}
