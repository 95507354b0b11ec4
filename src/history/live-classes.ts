import type { ByteString } from '../system/bytes.js';
import type { Live } from '../vfs/live.js';
import { Classifier, type PathClass } from './classes.js';

const RULES_LAST_MS = 1000;

/** The classes of a live tree's paths while a caller waits. The rules may be a second old. */
export class LiveClasses {
  #classifier: Classifier | undefined;
  #until = 0;

  constructor(
    private readonly live: Live,
    private readonly root: string,
  ) {}

  classify(path: ByteString, isDirectory: boolean): PathClass {
    const now = performance.now();
    if (!this.#classifier || now > this.#until)
      [this.#classifier, this.#until] = [new Classifier([this.live.head], this.root), now + RULES_LAST_MS];
    return this.#classifier.classifyAtOnce(path, isDirectory);
  }

  forget(): void {
    this.#classifier = undefined;
  }
}
