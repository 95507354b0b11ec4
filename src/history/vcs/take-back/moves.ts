import type { ByteString } from '../../../system/bytes.js';
import type { GitDirectory } from '../git-directory.js';
import type { Author } from './places.js';

/** What a whole step did to one thing, such as a ref or an index entry. */
export interface Move<T> {
  before: T;
  after: T;
  /** The state that `before` comes from. */
  source: GitDirectory | undefined;
  /** Whether others had a hand in it, in a stretch or between two. */
  isShared: boolean;
}

/** Joins what each stretch did, oldest first. Two values are the same if their `identityOf` is. */
export class Moves<T> {
  readonly #moves = new Map<ByteString, Move<T>>();

  constructor(private readonly identityOf: (value: T) => unknown) {}

  /** `authorOf` is asked only about a real change. */
  add(key: ByteString, before: T, after: T, source: GitDirectory | undefined, authorOf: () => Author): void {
    const author = this.same(before, after) ? 'other' : authorOf();
    if (author === 'other') return;
    const earlier = this.#moves.get(key);
    const isShared = author === 'shared';
    if (!earlier || this.same(earlier.before, before))
      this.#moves.set(key, { before, after, source, isShared });
    else
      this.#moves.set(key, {
        ...earlier,
        after,
        isShared: isShared || earlier.isShared || !this.same(earlier.after, before),
      });
  }

  /** Those that came to something. */
  all(): Map<ByteString, Move<T>> {
    return new Map([...this.#moves].filter(([, { before, after }]) => !this.same(before, after)));
  }

  same(a: T, b: T): boolean {
    return this.identityOf(a) === this.identityOf(b);
  }

  /** Whether going back from `live` would undo someone else's change. */
  clashes({ after, isShared }: Move<T>, live: T): boolean {
    return isShared || !this.same(after, live);
  }
}
