/** The outcomes while they are being decided, with what the rules for each class need to ask. */
import type { Overlap } from '../../api/results/index.js';
import { isDirectory, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Classifier, PathClass } from '../classes.js';
import { sideOf } from '../diff/diff.js';
import { isSame, type Merged, type Run } from './three-way.js';
import { livePathOf, type Track, type Tracks, type Version } from './tracks.js';

export interface Outcome {
  track: Track;
  /** Where it is now, or where it would be. */
  path: ByteString;
  live: Version | undefined;
  wanted: Version | undefined;
  class: PathClass;
  /** `wanted` is then what force, or markers, make of it. */
  conflict?: Merged['conflict'];
  /** Set if markers, which were not asked for, could show its conflict. */
  isMarkable?: boolean;
  /** Where its lines are in conflict, if choices were asked for. */
  overlaps?: Overlap[];
  /** False if only its mtime goes back. */
  differs: boolean;
  contentDiffers: boolean;
}

export class Draft {
  readonly outcomes = new Map<Track, Outcome>();
  /** The changes that are taken back, oldest first. */
  readonly runs = new Map<Track, Run[]>();

  constructor(
    readonly tracks: Tracks,
    readonly live: View,
    readonly classes: Classifier,
  ) {}

  pathOf(track: Track): ByteString {
    return livePathOf(this.live, track);
  }

  /** The outcome in which it stays as it is. A file counts as source if it is that now or in its `first` version. */
  unchanged(track: Track, first = track.last): Outcome {
    const [{ current }, path, isTree] = [track, this.pathOf(track), isDirectory(track.last.inode)];
    const live = current && { ...sideOf(this.live, current.ino, current.link, path), parent: current.parent };
    const [now, then] = [this.classes.classify(path, isTree), this.classes.classify(first.path, isTree)];
    const found = now.kind === 'ignored' && then.kind === 'source' ? then : now;
    return { track, path, live, wanted: live, differs: false, contentDiffers: false, class: found };
  }

  /** Whether someone else has changed a track, which has no outcome if that is all that happened to it. */
  async isUsedByOthers(track: Track): Promise<boolean> {
    const runs = this.runs.get(track);
    if (runs?.some(({ isShared }) => isShared)) return true;
    if (!runs && track.revisions.every(({ author }) => author !== 'other')) return false;
    return !(await isSame(runs ? runs.at(-1)!.after : track.revisions[0]!.before, track.current));
  }
}
