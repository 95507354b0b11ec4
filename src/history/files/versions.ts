/** The versions that a path has had, on every line that a branch has been on. */
import {
  type Branch,
  type Checkpoint,
  type Epoch,
  isDirectory,
  isFile,
  NO_EPOCH,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { compare, type PathChange } from '../diff/diff.js';
import { lineOf } from '../refs.js';
import type { States } from './states.js';
import { tracedTurningAt, type Turning, turningAt } from './trail.js';

export interface Version extends Turning {
  change: PathChange;
  /** The first checkpoint that has it. */
  checkpoint: Checkpoint | undefined;
  isPresent: boolean;
}

async function changeOf({ before, after }: Turning): Promise<PathChange | undefined> {
  if (!before || !after) return (before ?? after) && { before, after, contentDiffers: true };
  if (isDirectory(before.inode) !== isDirectory(after.inode) || (before.inode.dropped ?? after.inode.dropped))
    return { before, after, contentDiffers: true };
  // Under a directory that moved, the file keeps its place.
  return compare(
    String(before.link) === String(after.link) ? { ...before, path: after.path } : before,
    after,
  );
}

/** A moment may fall between the two halves of a save, when the file is empty. */
function isHalfSaved({ reader }: States, { before, after, earlier }: Turning): boolean {
  if (!before || !after || before.ino !== after.ino || !isFile(before.inode) || before.inode.size > 0)
    return false;
  const [[seconds], [later]] = [before.inode.ctime, after.inode.ctime];
  return later - seconds <= 1 && !reader.checkpoints.at(earlier.state);
}

async function walk(states: States, end: Epoch, path: ByteString, seen: Set<Epoch>): Promise<Version[]> {
  const versions: Version[] = [];
  let checkpoint: Checkpoint | undefined;
  for (let spot = { state: end, path }; spot.state !== NO_EPOCH; await breathe()) {
    let turning = await tracedTurningAt(states, spot);
    if (seen.size === seen.add(turning.state).size) break;
    while (isHalfSaved(states, turning)) {
      const { before, earlier } = turningAt(states, turning.earlier);
      turning = { ...turning, before, earlier };
    }
    for (const one of lineOf(states.reader, spot.state)) {
      if (one.epoch < turning.state) break;
      checkpoint = one;
    }
    const change = await changeOf(turning);
    const isPresent = end === states.present && versions.length === 0;
    if (change && !change.after?.inode.dropped) versions.push({ ...turning, change, checkpoint, isPresent });
    if (change) checkpoint = undefined;
    spot = turning.earlier;
  }
  return versions;
}

/** Oldest first. */
export async function versionsOf(states: States, branch: Branch, path: ByteString): Promise<Version[]> {
  const [versions, seen] = [[] as Version[][], new Set<Epoch>()];
  for (const end of states.ends(branch)) versions.push(await walk(states, end, path, seen));
  return versions.flat().sort((a, b) => a.state - b.state);
}
