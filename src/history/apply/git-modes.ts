/** The modes that a step changed inside `.git`, which go back with its refs. What git has replaced since has git's own. */
import type { Ino, View } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import type { Draft, Outcome } from './draft.js';
import type { PlannedTree } from './planned-tree.js';

export interface ModeChange {
  /** The repository that it is in. */
  root: ByteString;
  ino: Ino;
  now: number;
  wanted: number;
}

export function isGit(root: ByteString): boolean {
  return /(^|\/)\.git$/.test(root);
}

/** Nothing where someone else may have had a hand in it. */
export function modeChangeOf({ runs }: Draft, { track, live }: Outcome, root: ByteString): ModeChange[] {
  if (!live || !isGit(root)) return [];
  const [{ ino }, now] = [live, live.inode.mode];
  let wanted = now;
  for (const { before, after, isShared } of runs.get(track)!.toReversed())
    if (!isShared && before?.ino === ino && after?.ino === ino && after.inode.mode === wanted)
      wanted = before.inode.mode;
  return wanted === now ? [] : [{ root, ino, now, wanted }];
}

export function namesOfModes(changes: ModeChange[]): string[] {
  return [...new Set(changes.map(({ root }) => root))].map((root) => `the modes in ${toText(root)}`);
}

export function restoreModes(tree: PlannedTree, live: View, changes: ModeChange[]): void {
  for (const { ino, now, wanted } of changes) {
    const inode = live.find(ino);
    if (inode?.mode === now && tree.links(ino).length > 0 && !tree.isRewritten(ino))
      tree.setAttributes(ino, { ...inode, mode: wanted }, 'keep');
  }
}
