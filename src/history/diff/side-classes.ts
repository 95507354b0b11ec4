import { isDirectory } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { Classifier, type PathClass } from '../classes.js';
import { type Difference, type PathChange, type Side, sideOf, sidesOf } from './diff.js';

/** The classes of a difference's sides. Each is judged by its own state's rules, and then by the other's. */
export class SideClasses {
  readonly #earlier: Classifier;
  readonly #later: Classifier;

  constructor(
    private readonly difference: Difference,
    root: string,
  ) {
    const { from, to } = difference;
    [this.#earlier, this.#later] = [new Classifier([from, to], root), new Classifier([to, from], root)];
  }

  of({ view, path, inode }: Side): PathClass {
    return (view === this.difference.to ? this.#later : this.#earlier).classify(path, isDirectory(inode));
  }

  /** By the later state's rules. */
  ofDirectory(path: ByteString): PathClass {
    return this.#later.classify(path, true);
  }

  /** The name that a file had among the ignored ones, if it is a source now. */
  ignoredOrigin({ before, after }: PathChange): Side | undefined {
    if (!after || isDirectory(after.inode) || this.of(after).kind !== 'source') return undefined;
    const { from } = this.difference;
    const names = (from.find(after.ino)?.links ?? []).map((link) => sideOf(from, after.ino, link));
    const origins = before && before.path !== after.path ? [before, ...names] : names;
    const isSource = (side: Side): boolean => this.of(side).kind === 'source';
    return names.some(isSource) ? undefined : origins.find((side) => this.of(side).kind === 'ignored');
  }

  /** The name that a source has among the ignored files, if it has left its own path empty. */
  ignoredDestination({ before, after }: PathChange): Side | undefined {
    if (!before || isDirectory(before.inode) || this.of(before).kind !== 'source') return undefined;
    if (after) return after.path !== before.path && this.of(after).kind === 'ignored' ? after : undefined;
    const { to } = this.difference;
    const names = (to.find(before.ino)?.links ?? []).map((link) => sideOf(to, before.ino, link));
    return names.find((side) => this.of(side).kind === 'ignored');
  }

  /** For each side that is ignored, the ignored directory that it lies in, or else its own path. */
  ignoredRoots(change: PathChange): ByteString[] {
    return sidesOf(change).flatMap((side) => {
      const found = this.of(side);
      return found.kind === 'ignored' ? found.root : [];
    });
  }
}
