/** Which changes a path filter, or the rule that spares `.git`, lets through. */
import { gitRootOf } from '../../api/names.js';
import { isDirectory } from '../../store/index.js';
import { type ByteString, isAtOrBelow } from '../../system/bytes.js';
import { isRename, type PathChange, sidesOf, type Splits } from './diff.js';

/** Null is the whole tree. */
export type Paths = readonly ByteString[] | null;

export function covers(paths: Paths, path: ByteString): boolean {
  return paths?.some((directory) => isAtOrBelow(directory, path)) ?? true;
}

/** A move splits if the filter takes only one end of it, or only something inside it. */
export function splitsAt(paths: Paths): Splits {
  return (from, to) => {
    if (covers(paths, from) && covers(paths, to)) return false;
    return [from, to].some((end) => covers(paths, end) || paths!.some((path) => isAtOrBelow(end, path)));
  };
}

/** A file's rename whose two ends `kindOf` tells apart becomes a removal and an addition. */
export function splitRenames(changes: PathChange[], kindOf: (path: ByteString) => unknown): PathChange[] {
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

export function within(paths: Paths, changes: PathChange[]): PathChange[] {
  if (!paths) return changes;
  return splitRenames(changes, (path) => covers(paths, path)).filter((change) =>
    covers(paths, sidesOf(change)[0]!.path),
  );
}

/** Leaves every `.git` that exists as it is, and brings back whole one that does not. */
export function sparingGit(changes: PathChange[]): PathChange[] {
  const split = splitRenames(changes, gitRootOf);
  const replaced = new Set(split.flatMap(({ before }) => before?.path ?? []));
  const added = split.flatMap(({ before, after }) =>
    !before && gitRootOf(after!.path) === after!.path ? after!.path : [],
  );
  const returning = new Set(added.filter((root) => !replaced.has(root)));
  return split.filter(({ before, after }) => {
    const root = gitRootOf((before ?? after)!.path);
    return root === undefined || (!before && returning.has(root));
  });
}

/** A repository moves with the directory that holds it, but nothing moves into, out of or as a `.git`. */
export const splitsGit: Splits = (from, to) => gitRootOf(from) !== gitRootOf(to);
