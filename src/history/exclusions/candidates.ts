import type { DiskUsage } from '../../api/results/index.js';
import type { View } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { Classifier } from '../classes.js';
import type { Excluded } from './excluded.js';

const [LEAST_BYTES, MOST] = [1e6, 5];

/** Finds the ignored paths whose history takes the most space. */
export class Candidates {
  readonly #classes: Classifier;
  readonly #bytes = new Map<string, number>();

  constructor(
    present: View,
    root: string,
    private readonly excluded: Excluded | undefined,
  ) {
    this.#classes = new Classifier([present], root);
  }

  add(path: ByteString, bytes: number): void {
    const found = this.#classes.classify(path, false);
    if (found.kind !== 'ignored' || this.excluded?.covers(path, false)) return;
    const pattern = `/${toText(found.root).replace(/[*?[\\]/g, '\\$&')}${found.root === path ? '' : '/'}`;
    this.#bytes.set(pattern, (this.#bytes.get(pattern) ?? 0) + bytes);
  }

  largest(): DiskUsage['candidates'] {
    const all = [...this.#bytes].filter(([, bytes]) => bytes >= LEAST_BYTES).sort((a, b) => b[1] - a[1]);
    return all.slice(0, MOST).map(([pattern, historyBytes]) => ({ pattern, historyBytes }));
  }
}
