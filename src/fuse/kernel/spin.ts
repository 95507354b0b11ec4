import fs from 'node:fs';
import { availableParallelism } from 'node:os';

const SPIN_MICROSECONDS = 100;
const SAMPLE_EVERY_MS = 2;
/** How many more crowded samples than free ones stop the spinning, and the most that are remembered. Our own syncs crowd it briefly. */
const [CROWDED, MEMORY] = [12, 16];
/** A crowded sample counts for this many if the caller has changed, since callers that work in parallel need every CPU. */
const PARALLEL_WEIGHT = 6;

/**
 * Waking a sleeping CPU costs more than most requests, so while they flow we wait for the next one awake.
 * That pays only if a CPU is spare. Otherwise it takes the time of the very callers that we wait for.
 */
export class Spin {
  readonly #cpus = availableParallelism();
  readonly #loadavg = fs.openSync('/proc/loadavg', 'r');
  readonly #text = Buffer.allocUnsafeSlow(128);
  #sampledAt = 0;
  #crowding = 0;
  #lastFd = -1;
  #lastCaller = 0;

  /** Waiting on one mount would keep the callers of another waiting. */
  microsecondsFor(fd: number): number {
    const isAlone = this.#lastFd === fd;
    this.#lastFd = fd;
    return isAlone && this.#cpus > 1 && this.#crowding < CROWDED ? SPIN_MICROSECONDS : 0;
  }

  /** Call this just after a reply, when its caller counts as running. */
  sample(now: number, caller: number): void {
    if (now - this.#sampledAt < SAMPLE_EVERY_MS) return;
    this.#sampledAt = now;
    const length = fs.readSync(this.#loadavg, this.#text, 0, this.#text.length, 0);
    const running = parseInt(this.#text.toString('latin1', 0, length).split(' ')[3]!);
    const weight = caller === this.#lastCaller ? 1 : PARALLEL_WEIGHT;
    this.#lastCaller = caller;
    this.#crowding = Math.min(Math.max(this.#crowding + (running > this.#cpus ? weight : -1), 0), MEMORY);
  }
}
