/** The old versions of files that only a part of the history keeps, and letting go of their bytes. */
import { breathe } from '../../system/tasks.js';
import { type Range, sizeOf, subtract, union } from '../data/ranges.js';
import type { Engine } from '../engine.js';
import { type Epoch, type Ino, isFile, MAIN, NO_EPOCH } from '../types.js';
import type { View } from '../view.js';
import { rangesOf } from './liveness.js';
import type { Pins } from './pins.js';
import { isLasting, Survivors } from './survivors.js';

/** The states that do not count as needing a version. A checkpoint with a handoff always does, since its digest covers all. */
export type Spare = 'moments' | 'partial moments' | 'history';

export interface OldVersion {
  ino: Ino;
  /** The epoch that wrote it, and the next one that changed the file, or else the same. */
  epoch: Epoch;
  until: Epoch;
  /** A state that has it. It is for use within one tick. */
  view: View;
  /** Those that no later version has, and no state that counts. */
  bytes: number;
}

export interface OldVersionQuery {
  spare: Spare;
  /** Only files that have changed in this epoch or a later one. */
  since: Epoch;
  /** Stop at a file's newest version that has been dropped. */
  isQuick?: boolean;
}

function keepersFor({ state }: Engine, pins: Pins | undefined, spare: Spare): Survivors {
  const isWholeMoment = (epoch: Epoch): boolean =>
    !!state.moments.at(epoch) && !state.moments.at(epoch)!.partial;
  return new Survivors(state, pins, (epoch) =>
    spare === 'history'
      ? state.checkpoints.at(epoch)?.label !== undefined
      : isLasting(state, epoch) || (spare === 'partial moments' && isWholeMoment(epoch)),
  );
}

/** Collection must be paused. */
export async function visitOldVersions(
  engine: Engine,
  { spare, since, isQuick }: OldVersionQuery,
  visit: (version: OldVersion) => void,
): Promise<void> {
  const { state } = engine;
  const { inodes, epochs } = state;
  const [all, keepers] = [new Survivors(state), keepersFor(engine, undefined, spare)];
  const rangesIn = (epoch: Epoch, ino: Ino): Range[] => {
    const inode = inodes.get(epoch, ino);
    return inode && isFile(inode) && !inode.dropped
      ? union([...rangesOf({ state, engine }, epoch, inode.root)])
      : [];
  };
  const isLimbo = (epoch: Epoch): boolean =>
    epochs.parentOf(epoch) === NO_EPOCH && !epochs.sees(state.branch(MAIN).head, epoch);
  const inspect = async (ino: Ino): Promise<void> => {
    const versions = inodes.epochsOf(ino).filter((epoch) => !isLimbo(epoch));
    const holders = versions.map((epoch) => keepers.survivorSeeing(inodes, epoch, ino));
    if (holders.every((holder) => holder !== undefined)) return;
    let counted = union(holders.flatMap((holder) => (holder === undefined ? [] : rangesIn(holder, ino))));
    for (let at = versions.length - 1; at >= 0; at--) {
      await breathe();
      const epoch = versions[at]!;
      const holder = holders[at] === undefined ? all.survivorSeeing(inodes, epoch, ino) : undefined;
      if (holder === undefined) continue;
      if (isQuick && inodes.get(holder, ino)?.dropped) return;
      const ranges = rangesIn(holder, ino);
      if (ranges.length === 0) continue;
      const bytes = sizeOf(subtract(ranges, counted));
      visit({ ino, epoch, until: versions[at + 1] ?? epoch, view: engine.treeAt(holder), bytes });
      counted = union([...counted, ...ranges]);
    }
  };
  const seen = new Set<Ino>();
  for await (const inos of inodes.changedInAny(
    epochs.all().filter((epoch) => epoch >= since && epochs.hasChanges(epoch)),
  )) {
    for (const ino of [...inos]) {
      if (seen.size < seen.add(ino).size) await inspect(ino);
      await breathe();
    }
  }
}

/**
 * Marks those of the versions that no state which counts sees, so that collection frees their bytes. Like collection, it
 * is not journalled. Returns how many it marked.
 */
export async function dropVersions(
  engine: Engine,
  pins: Pins,
  spare: Spare,
  versions: readonly Pick<OldVersion, 'ino' | 'epoch'>[],
): Promise<number> {
  const [{ inodes, streams, counters, epochs }, keepers] = [engine.state, keepersFor(engine, pins, spare)];
  let count = 0;
  for (const { ino, epoch } of versions) {
    await (engine.flusher.drain() ?? breathe());
    const isThere = epochs.has(epoch) && inodes.sourceOf(epoch, ino) === epoch && inodes.get(epoch, ino);
    if (!isThere || keepers.survivorSeeing(inodes, epoch, ino) !== undefined) continue;
    const inode = inodes.edit(epoch, ino);
    inode.dropped = counters.hasDropped = true;
    streams.review(ino, inode.allocated);
    count++;
  }
  return count;
}
