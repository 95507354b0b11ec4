import type { Time } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Caller, NodeId } from '../../vfs/types.js';
import { MAX_TRANSFER_BYTES, Opcode, REQUEST_HEADER_BYTES } from './abi.js';

const RESENT = 0x80000000;
/** The requests whose handlers read nothing after their change but its inode. */
const REPLIES_FIRST: boolean[] = [];
for (const name of [
  'write',
  'setattr',
  'create',
  'mknod',
  'mkdir',
  'symlink',
  'link',
  'unlink',
  'rmdir',
] as const)
  REPLIES_FIRST[Opcode[name]] = true;

/** A product would be a float, and V8 would then box every size and inode number that the store holds. */
function joined(high: number, low: number): number {
  return high === 0 ? low : high * 2 ** 32 + low;
}

/** The request being served. Its buffer is used again for the next, so nothing may keep a view of it. */
export class Request implements Caller {
  readonly buffer: Buffer;
  readonly #view: DataView;
  opcode = 0;
  node: NodeId = 0;
  uid = 0;
  gid = 0;
  pid = 0;
  request = 0;
  repliesFirst = false;
  /** Whether it is being served again, now that data has been fetched. */
  isRetry = false;
  /** The two halves of the id, as the reply must repeat them. */
  idLow = 0;
  idHigh = 0;

  constructor(capacity = MAX_TRANSFER_BYTES + 8192) {
    this.buffer = Buffer.allocUnsafeSlow(capacity);
    this.#view = new DataView(this.buffer.buffer);
  }

  /** Whether the kernel gave this request to an earlier server too, or this one has begun it before. */
  get resent(): boolean {
    return this.idHigh >= RESENT || this.isRetry;
  }

  parseHeader(): void {
    const view = this.#view;
    this.opcode = view.getUint32(4, true);
    this.repliesFirst = REPLIES_FIRST[this.opcode] === true;
    this.idLow = view.getUint32(8, true);
    this.idHigh = view.getUint32(12, true);
    this.request = joined(this.idHigh & ~RESENT, this.idLow);
    this.node = this.u64(16 - REQUEST_HEADER_BYTES);
    this.uid = view.getUint32(24, true);
    this.gid = view.getUint32(28, true);
    this.pid = view.getUint32(32, true);
  }

  /** This and the following take offsets from the end of the header. */
  u32(at: number): number {
    return this.#view.getUint32(REQUEST_HEADER_BYTES + at, true);
  }

  u64(at: number): number {
    return joined(this.u32(at + 4), this.u32(at));
  }

  time(secondsAt: number, nanosecondsAt: number): Time {
    const seconds = joined(this.u32(secondsAt + 4) | 0, this.u32(secondsAt));
    const isSafe = Number.isSafeInteger(seconds);
    return [isSafe ? seconds : Math.sign(seconds) * Number.MAX_SAFE_INTEGER, this.u32(nanosecondsAt)];
  }

  name(at: number): ByteString {
    const start = REQUEST_HEADER_BYTES + at;
    let end = start;
    while (this.buffer[end]) end++;
    return this.buffer.toString('latin1', start, end);
  }

  bytes(at: number, length: number): Buffer {
    return this.buffer.subarray(REQUEST_HEADER_BYTES + at, REQUEST_HEADER_BYTES + at + length);
  }
}
