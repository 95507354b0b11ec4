/**
 * `fuse-native` passes on too little of a request: no caller, no node, xattr names as UTF-8, the atime
 * in place of the mtime, and nothing at all when one time is set alone. The whole request lies in the buffer
 * of the libfuse thread that waits for our answer, so we read it there. Nothing is written to that memory.
 * The layouts are those of the libfuse 2.9.9 and the binding in `fuse-native` 2.2.6, on a 64-bit machine.
 */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerating } from '../../system/errors.js';
import { UNREADABLE } from '../../system/processes.js';
import { Request } from '../kernel/request.js';
import type { Worker } from './binding.js';

/** The header, the fixed arguments and two names. */
const REQUEST_BYTES = 1024;
/** A worker's memory ends in a `uv_async_t`, whose first field points at that memory. */
const UV_ASYNC_BYTES = 128;
/** libfuse's `struct fuse_worker`. */
const [THREAD_AT, BUFFER_SIZE_AT, BUFFER_AT, STRUCT_BYTES] = [16, 24, 32, 40];
const BUFFER_SIZE = 0x21000;
/** More than libfuse's frames take. The thread's own record lies just above them. */
const STACK_BYTES = 16 << 10;
const [ATTEMPTS, PAUSE_MS] = [3000, 1];

function word(bytes: Buffer, at: number): number {
  return Number(bytes.readBigUInt64LE(at));
}

/** The stack pointer of the thread that sleeps on a semaphore inside `worker`. */
function stackOf(worker: Worker): number | undefined {
  const start = word(worker, worker.length - UV_ASYNC_BYTES);
  for (const thread of fs.readdirSync('/proc/self/task').reverse()) {
    const call = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/self/task/${thread}/syscall`, 'latin1'));
    const [, futex = 0, ...rest] = call?.split(' ').map(Number) ?? [];
    if (futex >= start && futex < start + worker.length) return rest.at(-2);
  }
  return undefined;
}

export class Requests {
  static #shared: Requests | undefined;
  readonly #memory = fs.openSync('/proc/self/mem', 'r');
  readonly #buffers = new WeakMap<Worker, number>();
  readonly #requests = new WeakMap<Worker, Request>();

  static open(): Requests {
    return (this.#shared ??= new Requests());
  }

  knows(worker: Worker): boolean {
    return this.#buffers.has(worker);
  }

  /** Finds a new thread's buffer, which is possible once the thread has gone to sleep. */
  async locate(worker: Worker): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const stack = stackOf(worker);
      const buffer = stack && this.#bufferFrom(stack);
      if (buffer) {
        this.#requests.set(worker, new Request(REQUEST_BYTES));
        return void this.#buffers.set(worker, buffer);
      }
      await sleep(PAUSE_MS);
    }
    throw new Error("cannot find the request in libfuse's thread");
  }

  /** Valid until the worker is answered. */
  of(worker: Worker): Request {
    const request = this.#requests.get(worker)!;
    fs.readSync(this.#memory, request.buffer, 0, REQUEST_BYTES, this.#buffers.get(worker)!);
    request.parseHeader();
    request.request = 0;
    request.repliesFirst = false;
    return request;
  }

  /** Some frame points at the thread's `fuse_worker`, which is told by its buffer size and by naming this stack. */
  #bufferFrom(stack: number): number | undefined {
    const frames = this.#read(stack, STACK_BYTES);
    for (let at = 0; at < STACK_BYTES; at += 8) {
      const pointer = word(frames, at);
      if (pointer < 2 ** 16 || pointer >= 2 ** 48 || pointer % 16 !== 0) continue;
      const struct = this.#read(pointer, STRUCT_BYTES);
      const above = word(struct, THREAD_AT) - stack;
      if (word(struct, BUFFER_SIZE_AT) === BUFFER_SIZE && above > 0 && above < 4 * STACK_BYTES)
        return word(struct, BUFFER_AT);
    }
    return undefined;
  }

  /** What is not mapped reads as zeros. */
  #read(address: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    tolerating(['EIO'], () => fs.readSync(this.#memory, bytes, 0, length, address));
    return bytes;
  }
}
