import { LRUCache } from 'lru-cache';
import type { FileNode } from './files.js';

/** Keeps what was made of a file for as long as the file keeps its version, and `maxBytes` have room for it. */
export class ParsedFiles<T extends object> {
  readonly #cache: LRUCache<string, T>;

  constructor(
    maxBytes: number,
    /** About how much memory one takes. */
    bytesOf: (parsed: T) => number,
  ) {
    // One that is too large pushes out all others, since parsing it again would cost the most.
    const sizeCalculation = (parsed: T): number => Math.min(bytesOf(parsed) + 1024, maxBytes);
    this.#cache = new LRUCache({ maxSize: maxBytes, sizeCalculation });
  }

  /** `variant` is whatever else the result depends on. */
  get(file: FileNode, parse: () => T, variant: unknown = ''): T {
    const key = `${file.status.version} ${String(variant)}`;
    const known = this.#cache.get(key);
    if (known) return known;
    const parsed = parse();
    this.#cache.set(key, parsed);
    return parsed;
  }
}
