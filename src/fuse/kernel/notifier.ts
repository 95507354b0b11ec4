import { constants } from 'node:os';
import { checked, requireAddon } from '../../system/addon.js';
import type { ByteString } from '../../system/bytes.js';
import type { NodeId } from '../../vfs/types.js';
import { Notification } from './abi.js';
import { Reply } from './reply.js';

const EXPIRE_ONLY = 1;
/** A header, a fixed part and the longest name. */
const MAX_MESSAGE_BYTES = 16 + 24 + 256;

const attributesOnly = new Reply(24);

/** This one takes no lock that a caller holds, so the thread that serves can send it. */
export function expireAttributes(fd: number, node: NodeId): void {
  attributesOnly.length = 0;
  attributesOnly.u32(40).u32(Notification.invalidateInode).u64(0).u64(node).u64(-1).u64(0);
  // It fails only if the kernel lacks the inode, or the mount has ended.
  requireAddon().send(fd, attributesOnly.buffer, attributesOnly.length);
}

/** A batch of messages that tell the kernel to drop what it has cached. */
export class Notifications<Node extends NodeId> {
  readonly #messages: Reply;
  readonly #nodes: (Node | undefined)[] = [];

  constructor(capacity: number) {
    this.#messages = new Reply(capacity * MAX_MESSAGE_BYTES);
    this.#messages.length = 0;
  }

  entry(directory: NodeId, name: ByteString, expireOnly: boolean): void {
    this.#start(Notification.invalidateEntry, 16 + name.length + 1, undefined);
    this.#messages
      .u64(directory)
      .u32(name.length)
      .u32(expireOnly ? EXPIRE_ONLY : 0)
      .text(`${name}\0`);
  }

  /** Drops the attributes and, if asked, the data. Dirty pages are written to us first. */
  inode(node: Node, withData: boolean): void {
    this.#start(Notification.invalidateInode, 24, node);
    this.#messages
      .u64(node)
      .u64(withData ? 0 : -1)
      .u64(0);
  }

  /** Stores no bytes in its cache, which shows whether the kernel has the inode and costs it nothing. */
  presence(node: Node): void {
    this.#start(Notification.store, 24, node);
    this.#messages.u64(node).zeros(16);
  }

  /** An older kernel refuses it. */
  expireNames(): void {
    this.#start(Notification.expireNames, 0, undefined);
  }

  /** Asks for the requests that were read and never answered. */
  resend(): void {
    this.#start(Notification.resend, 0, undefined);
  }

  /**
   * Sends from another thread, because the kernel takes locks that callers hold while they wait for us.
   * Resolves to the inodes that the kernel has.
   */
  async send(fd: number): Promise<Set<Node>> {
    if (this.#nodes.length === 0) return new Set();
    const messages = this.#messages.buffer.subarray(0, this.#messages.length);
    const errnos = checked(await requireAddon().writeEach(fd, messages, this.#nodes.length), 'notify');
    return new Set(
      this.#nodes.filter(
        (node, i): node is Node => node !== undefined && errnos[i] !== constants.errno.ENOENT,
      ),
    );
  }

  #start(code: number, bodyLength: number, node: Node | undefined): void {
    this.#messages
      .u32(16 + bodyLength)
      .u32(code)
      .u64(0);
    this.#nodes.push(node);
  }
}
