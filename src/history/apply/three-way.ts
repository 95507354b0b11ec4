/** Takes changes of one file back out of what it is now: its existence, its place, its attributes and its lines. */
import { constants } from 'node:fs';
import type { Choice, Overlap } from '../../api/results/index.js';
import { type Inode, isDirectory, isFile, sameTime, typeOf } from '../../store/index.js';
import { codeOf } from '../../system/errors.js';
import { bytesOf, sameContent } from '../diff/content.js';
import { sameAttributes, sameXattrs } from '../diff/diff.js';
import { MAX_DIFF_BYTES, mergeOffThread, signalOf } from '../diff/lines/compare.js';
import type { MergeOptions } from '../diff/lines/merge.js';
import { isSamePlace, type Version } from './tracks.js';

/** Changes in a row that are taken back as one. `after` is the base of the merge, and `before` the side to go to. */
export interface Run {
  before?: Version;
  after?: Version;
  /** Someone else's change is mixed up with it. */
  isShared: boolean;
  /** Its content goes back, and it stays where it is. */
  keepsPlace: boolean;
}

export interface Rules {
  /** Unless undefined, overlapping lines are written between markers with these labels. */
  markers: MergeOptions['labels'];
  /** For a build's output, a new mtime is a change. */
  countsMtime: boolean;
  /** In place of markers, each overlap is added to the list, and gets the choice of the same index. */
  choosing?: { choices: (Choice | null)[]; overlaps: Overlap[] };
}

export interface Merged {
  /** With `data`, its bytes are in no epoch. */
  version: Version | undefined;
  conflict?: 'open' | 'marked';
}

/** A file that cannot be read differs from all others, so that going back can replace it. */
export function sameBytes(a: Version, b: Version): Promise<boolean> {
  return sameContent(a, b).catch((error: unknown) => {
    if (codeOf(error) === 'STORE_DAMAGED') return false;
    throw error;
  });
}

export async function isSame(
  a: Version | undefined,
  b: Version | undefined,
  countsMtime = false,
): Promise<boolean> {
  if (!a || !b) return a === b;
  if (!isSamePlace(a, b) || !sameAttributes(a.inode, b.inode)) return false;
  return (!countsMtime || !isFile(a.inode) || sameTime(a.inode.mtime, b.inode.mtime)) && sameBytes(a, b);
}

/** The side that has changed, or undefined if both have, differently. */
function pick<T>(base: T, ours: T, theirs: T, same: (a: T, b: T) => boolean): T | undefined {
  return same(base, theirs) || same(ours, theirs) ? ours : same(base, ours) ? theirs : undefined;
}

function mergedAttributes(
  ...sides: [Inode, Inode, Inode]
): Pick<Inode, 'mode' | 'uid' | 'gid' | 'xattrs'> | undefined {
  const mode = pick(...sides, (a, b) => (a.mode & 0o7777) === (b.mode & 0o7777));
  const owner = pick(...sides, (a, b) => a.uid === b.uid && a.gid === b.gid);
  const xattrs = pick(...sides, sameXattrs);
  return (
    mode &&
    owner &&
    xattrs && { mode: mode.mode & 0o7777, uid: owner.uid, gid: owner.gid, xattrs: xattrs.xattrs }
  );
}

/** `base` is undefined where both sides have made the file. */
async function mergedLines(
  base: Version | undefined,
  ours: Version,
  theirs: Version,
  { markers, choosing }: Rules,
): Promise<Merged> {
  const sides = [base, ours, theirs].filter((side) => side !== undefined);
  if (!sides.every(({ inode }) => isFile(inode) && inode.size <= MAX_DIFF_BYTES))
    return { version: undefined };
  const [a, b, c] = [base, ours, theirs].map((side) => new Uint8Array(side ? bytesOf(side) : []));
  const {
    data,
    conflicts,
    overlaps = [],
  } = await mergeOffThread(
    a!,
    b!,
    c!,
    {
      onConflict: markers ? 'markers' : 'refuse',
      labels: markers,
      choices: choosing?.choices.slice(choosing.overlaps.length),
    },
    signalOf(sides),
  );
  choosing?.overlaps.push(...overlaps);
  const inode = { ...theirs.inode, size: data?.length ?? 0 };
  return {
    version: data && { ...theirs, inode, data: Buffer.from(data) },
    conflict: conflicts > 0 ? 'marked' : undefined,
  };
}

async function mergedContent(base: Version, ours: Version, theirs: Version, rules: Rules): Promise<Merged> {
  const isUntouched = !rules.countsMtime || sameTime(base.inode.mtime, ours.inode.mtime);
  if (await sameBytes(base, theirs))
    return { version: rules.countsMtime && isUntouched && (await sameBytes(base, ours)) ? theirs : ours };
  if (await sameBytes(ours, theirs)) return { version: ours };
  if (isUntouched && (await sameBytes(base, ours))) return { version: theirs };
  return mergedLines(base, ours, theirs, rules);
}

/** Undefined for a conflict that markers cannot show. */
async function mergedVersion(
  base: Version,
  ours: Version,
  theirs: Version,
  run: Run,
  rules: Rules,
): Promise<Merged | undefined> {
  const place = run.keepsPlace ? ours : pick(base, ours, theirs, isSamePlace);
  const attributes = mergedAttributes(base.inode, ours.inode, theirs.inode);
  if (!place || !attributes) return undefined;
  const { version, conflict } = isDirectory(ours.inode)
    ? { version: ours }
    : await mergedContent(base, ours, theirs, rules);
  if (!version) return undefined;
  const inode = {
    ...version.inode,
    ...attributes,
    mode: (version.inode.mode & constants.S_IFMT) | attributes.mode,
  };
  return {
    version: { ...version, inode, parent: place.parent, link: place.link, path: place.path },
    conflict,
  };
}

/** Someone has edited a file that is to go. Markers show all of it, against nothing. */
async function markedForRemoval(made: Version, now: Version, rules: Rules): Promise<Merged | undefined> {
  const { version, conflict } = rules.markers
    ? await mergedLines(made, now, { ...now, data: Buffer.alloc(0) }, rules)
    : { version: undefined };
  return conflict && version && { version, conflict };
}

async function merged(run: Run, now: Version | undefined, rules: Rules): Promise<Merged | undefined> {
  const { before, after } = run;
  const isTree = isDirectory((before ?? after)!.inode);
  if (await isSame(now, before))
    return { version: rules.countsMtime && (await isSame(now, after, true)) ? before : now };
  // Bringing a file back costs nobody anything.
  if (!after && !now) return { version: before };
  if (isTree && !(before && after && now)) return { version: after ? undefined : now };
  if (!now || (run.isShared && !isTree)) return undefined;
  if (!before)
    return (await isSame(now, after, rules.countsMtime))
      ? { version: undefined }
      : markedForRemoval(after!, now, rules);
  if (after) return mergedVersion(after, now, before, run, rules);
  if (typeOf(now.inode) === typeOf(before.inode) && (await sameBytes(now, before))) return { version: now };
  const { version, conflict } = rules.markers
    ? await mergedLines(undefined, now, before, rules)
    : { version: undefined };
  return (
    version && {
      version: { ...now, inode: { ...now.inode, size: version.inode.size }, data: version.data },
      conflict,
    }
  );
}

/** Takes the runs back, the latest first. In a conflict that markers do not show, the file goes back whole. */
export async function takeBack(runs: Run[], live: Version | undefined, rules: Rules): Promise<Merged> {
  let state: Merged = { version: live };
  for (const run of runs.toReversed()) {
    const place = run.keepsPlace && state.version;
    const whole =
      run.before && place ? { ...run.before, parent: place.parent, link: place.link } : run.before;
    const found = await merged(run, state.version, rules);
    // The changes made the file and then removed it, with someone else's edit. Nothing stands in the way of that edit.
    if (!live && !run.before && state.version && !state.conflict && (!found || found.conflict)) return state;
    const { version, conflict } = found ?? {
      version: whole,
      conflict: 'open',
    };
    state = { version, conflict: state.conflict === 'open' ? 'open' : (conflict ?? state.conflict) };
  }
  return state;
}
