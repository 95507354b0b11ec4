/** Which changes a path filter, or the rule that spares `.git`, lets through. */
import { isDirectory, NO_INO, type View } from '../../store/index.js';
import { type ByteString, isAtOrBelow } from '../../system/bytes.js';
import { isRename, type PathChange, sidesOf, type Splits } from './diff.js';

/** Null is the whole tree. */
export type Paths = readonly ByteString[] | null;

/** Each list is searched once for every change, and both may be long. */
const byLength = new WeakMap<readonly ByteString[], Map<number, Set<ByteString>>>();

function indexOf(paths: readonly ByteString[]): Map<number, Set<ByteString>> {
  const index = new Map<number, Set<ByteString>>();
  for (const path of paths)
    index.set(path.length, (index.get(path.length) ?? new Set<ByteString>()).add(path));
  byLength.set(paths, index);
  return index;
}

export function covers(paths: Paths, path: ByteString): boolean {
  if (!paths) return true;
  for (const [length, directories] of byLength.get(paths) ?? indexOf(paths)) {
    const endsName = length === 0 || length === path.length || path[length] === '/';
    if (endsName && directories.has(path.slice(0, length))) return true;
  }
  return false;
}

/** A move splits if the filter takes only one end of it, or only something inside it. */
function splitsAt(paths: Paths): Splits {
  return (from, to) => {
    if (covers(paths, from) && covers(paths, to)) return false;
    return [from, to].some((end) => covers(paths, end) || paths!.some((path) => isAtOrBelow(end, path)));
  };
}

/** A file's rename whose two ends `kindOf` tells apart becomes a removal and an addition. */
function splitRenames(changes: PathChange[], kindOf: (path: ByteString) => unknown): PathChange[] {
  return changes.flatMap((change): PathChange[] => {
    const { before, after } = change;
    if (!isRename(change) || isDirectory(before!.inode) || kindOf(before!.path) === kindOf(after!.path))
      return [change];
    return [
      { before, contentDiffers: true },
      { after, contentDiffers: true },
    ];
  });
}

function isDirectoryAt(view: View, path: ByteString): boolean {
  const inode = view.find(view.resolve(path) ?? NO_INO);
  return !!inode && isDirectory(inode);
}

/**
 * The paths that a diff or a revert is limited to. One that the earlier state lacks may have come from another by a move, and
 * then means that: a revert gives it its earlier content, and leaves it where it is. But a file whose earlier path is taken
 * again counts as new. Given the `later` state, that holds for the files of a moved directory too.
 */
export class PathFilter {
  readonly #followed: ByteString[];
  readonly #splits: Splits;

  constructor(
    private readonly paths: readonly ByteString[],
    earlier: View,
    private readonly later?: View,
  ) {
    this.#followed = paths.filter((path) => earlier.resolve(path) === undefined);
    this.#splits = splitsAt(paths.filter((path) => earlier.resolve(path) !== undefined));
  }

  readonly splits: Splits = (from, to) =>
    !this.takesMove(from, to) && (this.#splits(from, to) || this.#hasSuccessor(from, to));

  takesMove(from: ByteString, to: ByteString): boolean {
    return covers(this.paths, from) && covers(this.paths, to);
  }

  /** A file's rename with one end outside the paths shows as the end that is inside. */
  within(changes: PathChange[]): PathChange[] {
    const isSplit = (change: PathChange): boolean =>
      isRename(change) && this.splits(change.before!.path, change.after!.path);
    return changes
      .flatMap((change) => (isSplit(change) ? splitRenames([change], (path) => path) : [change]))
      .filter((change) => sidesOf(change).some(({ path }) => covers(this.paths, path)));
  }

  selects(before: ByteString | undefined, after: ByteString | undefined, now: ByteString): boolean {
    return (
      [before, after].some((path) => path !== undefined && covers(this.paths, path)) ||
      covers(this.#followed, now)
    );
  }

  /** Whether a directory that is followed, whole or in part, has another in its earlier place. */
  #hasSuccessor(from: ByteString, to: ByteString): boolean {
    const { later } = this;
    if (!later || ![from, to].every((path) => isDirectoryAt(later, path))) return false;
    return covers(this.#followed, to) || this.#followed.some((path) => isAtOrBelow(to, path));
  }
}
