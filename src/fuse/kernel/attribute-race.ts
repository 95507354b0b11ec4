import type { NodeId } from '../../vfs/types.js';
import { Opcode } from './abi.js';
import { expireAttributes } from './notifier.js';
import type { Request } from './request.js';

const { symlink, mknod, mkdir, unlink, rmdir, link, create, rename, rename2 } = Opcode;
const CHANGES_DIRECTORY = new Set<number>([
  symlink,
  mknod,
  mkdir,
  unlink,
  rmdir,
  link,
  create,
  rename,
  rename2,
]);
/** How long a caller may take to wake up to our answer. */
const WAKING_MS = 5000;

/**
 * A change to a directory can overtake another caller who has been sent its attributes and has yet to wake.
 * The kernel would then cache the old mtime and link count for good. After a notification it discards such an answer.
 */
export class AttributeRace {
  #pid = 0;
  #sharedUntil = 0;
  /** The directories that have had their notification since another caller was answered. */
  readonly #expired = new Set<NodeId>();

  constructor(private readonly fd: number) {}

  /** Call this for every request, before its answer is sent. A lone caller costs no system call. */
  prevent(request: Request): void {
    const { pid, opcode } = request;
    if (pid !== 0 && pid !== this.#pid) {
      [this.#pid, this.#sharedUntil] = [pid, performance.now() + WAKING_MS];
      if (this.#expired.size > 0) this.#expired.clear();
    }
    if (!CHANGES_DIRECTORY.has(opcode)) return;
    this.#expire(request.node);
    if (opcode === rename || opcode === rename2) this.#expire(request.u64(0));
  }

  #expire(directory: NodeId): void {
    if (this.#expired.has(directory) || performance.now() > this.#sharedUntil) return;
    this.#expired.add(directory);
    expireAttributes(this.fd, directory);
  }
}
