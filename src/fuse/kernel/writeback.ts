import type { NodeId } from '../../vfs/types.js';
import { Opcode, Valid, WriteFlag } from './abi.js';
import type { Request } from './request.js';

/** How long a writeback may go on after a page of it, and how long a caller may take to wake up to our answer. */
const LINGER_MS = 5000;

/** Tells from the requests whether the kernel may be holding back pages of shared mappings that it has begun to write. */
export class Writeback {
  #busyUntil = 0;
  /** A truncation holds back its file's pages until its caller has woken, which the file's next write shows. */
  readonly #truncated = new Set<NodeId>();
  #truncatedUntil = 0;

  get mayBeUnderWay(): boolean {
    return performance.now() < Math.max(this.#busyUntil, this.#truncated.size > 0 ? this.#truncatedUntil : 0);
  }

  observe(request: Request): void {
    const { opcode, node } = request;
    if (opcode === Opcode.write) {
      if (request.u32(20) & WriteFlag.mapped) this.#busyUntil = performance.now() + LINGER_MS;
      else if (this.#truncated.size > 0) this.#truncated.delete(node);
    } else if (opcode === Opcode.setattr && request.u32(0) & Valid.size) {
      const now = performance.now();
      if (now > this.#truncatedUntil) this.#truncated.clear();
      this.#truncated.add(node);
      this.#truncatedUntil = now + LINGER_MS;
    }
  }
}
