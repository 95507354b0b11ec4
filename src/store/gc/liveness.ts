import type { Extent } from '../data/extents.js';
import { type Range, union } from '../data/ranges.js';
import { pairKey } from '../index/layout.js';
import type { Epoch, Ino, Page } from '../types.js';
import type { Job } from './job.js';

export interface Liveness {
  /** The parts of the stream that some version uses. */
  ranges: Range[];
  /** The stream's length at that moment. Nothing is said of what came later. */
  length: number;
}

/** The parts of its stream that an inode's tree uses, without the pages in `seen`, which it adds to. */
export function* rangesOf(
  { state, engine }: Pick<Job, 'state' | 'engine'>,
  epoch: Epoch,
  page: Page,
  seen?: Set<string>,
): Generator<Range> {
  for (const row of page.rows) {
    if (page.height === 0) {
      const [, length, address] = row as Extent;
      yield [address, address + length];
      continue;
    }
    const id = row[1] as number;
    // A page above the leaves can stay the same while those below it change.
    if (
      seen &&
      page.height === 1 &&
      seen.size === seen.add(pairKey(state.pages.sourceOf(epoch, id), id)).size
    )
      continue;
    yield* rangesOf({ state, engine }, epoch, engine.treeAt(epoch).read(id), seen);
  }
}

/**
 * Sealed versions never change, so they can be read a few at a time. The open ones are read last and
 * at once: whatever is written after that derives from a version that has been counted.
 */
export async function livenessOf(job: Job, ino: Ino): Promise<Liveness> {
  const { state, survivors } = job;
  const [counted, seen] = [new Set<Epoch>(), new Set<string>()];
  let [ranges, limit] = [[] as Range[], 100_000];
  const count = (epoch: Epoch, shared?: Set<string>): void => {
    const holder =
      state.inodes.sourceOf(epoch, ino) === epoch
        ? survivors.survivorSeeing(state.inodes, epoch, ino)
        : undefined;
    const inode = holder === undefined ? null : state.inodes.version(epoch, ino).value;
    for (const range of inode && !inode.dropped ? rangesOf(job, holder!, inode.root, shared) : [])
      ranges.push(range);
    if (ranges.length > limit) limit = 2 * Math.max((ranges = union(ranges)).length, 50_000);
  };
  await job.pace();
  for (;;) {
    const pending = state.inodes.epochsOf(ino).filter((epoch) => !counted.has(epoch));
    const sealed = pending.filter((epoch) => !state.isOpen(epoch));
    if (sealed.length <= 2) {
      for (const epoch of pending) count(epoch, seen);
      return { ranges: union(ranges), length: state.streams.lengthOf(ino) };
    }
    for (const epoch of sealed) {
      count(epoch, seen);
      counted.add(epoch);
      await job.pace();
    }
  }
}
