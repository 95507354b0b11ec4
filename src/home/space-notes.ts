/** What a server leaves in its folder about space, for commands that do not ask it. */
import fs from 'node:fs';
import type { CheckpointInfo, Thinned } from '../api/results/index.js';
import type { Folder } from './folder.js';
import { Registry } from './registry.js';

export function thinnedIn(folder: Folder): Thinned | null {
  const [, ...numbers] = /^(\d+) (\d+) (\d{1,15}) (\d{1,15})$/.exec(folder.spaceNote('thinned') ?? '') ?? [];
  if (numbers.length === 0) return null;
  const [checkpoints, safetyCheckpoints, through, lastAt] = numbers.map(Number) as [
    number,
    number,
    number,
    number,
  ];
  return {
    checkpoints,
    safetyCheckpoints,
    through: new Date(through).toISOString(),
    lastAt: new Date(lastAt).toISOString(),
  };
}

/** The note is short enough to be written on a full disk. */
export function noteThinned(
  folder: Folder,
  deleted: { kind: CheckpointInfo['kind']; createdAt: number }[],
): void {
  const before = thinnedIn(folder);
  const numbers = [
    (before?.checkpoints ?? 0) + deleted.length,
    (before?.safetyCheckpoints ?? 0) + deleted.filter(({ kind }) => kind === 'safety').length,
    deleted.reduce(
      (newest, { createdAt }) => Math.max(newest, createdAt),
      before ? Date.parse(before.through) : 0,
    ),
    Date.now(),
  ];
  folder.setSpaceNote('thinned', numbers.join(' '));
}

/** The notice holds while the disk has fewer than `whileBelow` bytes free. */
export function noteFullDisk(folder: Folder, notice?: { text: string; whileBelow: number }): void {
  folder.setSpaceNote('full', notice && `${Math.ceil(notice.whileBelow)} ${notice.text}`);
}

/** Says that checkpoints which may not be thinned fill the disk, and which command frees space. */
export function fullDiskNotice(folder: Folder): string | undefined {
  const [, whileBelow, text] = /^(\d+) (.*)$/s.exec(folder.spaceNote('full') ?? '') ?? [];
  if (text === undefined) return undefined;
  const { bavail, bsize } = fs.statfsSync(folder.path);
  return bavail * bsize < Number(whileBelow) ? text : undefined;
}

function orNone<T>(list: () => T[]): T[] {
  try {
    return list();
  } catch {
    return [];
  }
}

/** Those of all workspaces. It never throws, since it follows commands that have nothing to do with them. */
export function fullDiskNotices(): string[] {
  const noticesOf = (folder: Folder): string[] => orNone(() => [fullDiskNotice(folder) ?? []].flat());
  return orNone(() => new Registry().folders()).flatMap(noticesOf);
}
