/** Narrows the changes of files that several wrote to one session's lines. */
import { isFile, type Reader, type SessionNumber } from '../../store/index.js';
import { Classifier } from '../classes.js';
import { bytesOf, sameContent } from '../diff/content.js';
import { type PathChange, pathOf, sidesOf } from '../diff/diff.js';
import { MAX_DIFF_BYTES, mergeOffThread, signalOf } from '../diff/lines/compare.js';
import type { Selection } from '../diff/selection.js';
import { Lineage } from '../lineage.js';
import { hasOwn, type Hop, hopAlong, joined } from './hops.js';
import { runsOf } from './runs.js';
import type { Run } from './three-way.js';
import { livePathOf, Tracks, type Version } from './tracks.js';

function hasLines(version: Version | undefined): version is Version {
  return version !== undefined && isFile(version.inode) && version.inode.size <= MAX_DIFF_BYTES;
}

/** `start` with each change from one version to another made in it, where they overlap too. */
async function withChanges(
  start: Version | undefined,
  changes: (Version | undefined)[][],
): Promise<Version | undefined> {
  let state = start;
  for (const [from, to] of changes) {
    const sides = [from, state, to];
    const [base, ours, theirs] = sides.every(hasLines)
      ? sides.map((side) => new Uint8Array(bytesOf(side)))
      : [];
    const data =
      base && (await mergeOffThread(base, ours!, theirs!, { onConflict: 'theirs' }, signalOf(sides))).data;
    state = data ? { ...state!, inode: { ...state!.inode, size: data.length }, data: Buffer.from(data) } : to;
  }
  return state;
}

/** A file that the session made is shown as it would be without others' lines. Any other is shown as the session left it. */
async function sidesOfRuns(runs: Run[]): Promise<(Version | undefined)[]> {
  const [first, last] = [runs[0]!, runs.at(-1)!];
  if (!first.before)
    return [
      undefined,
      await withChanges(
        first.after,
        runs.slice(1).map(({ before, after }) => [before, after]),
      ),
    ];
  const earlier = runs.slice(0, -1).reverse();
  return [
    await withChanges(
      last.before,
      earlier.map(({ before, after }) => [after, before]),
    ),
    last.after,
  ];
}

async function narrowed(change: PathChange, runs: Run[]): Promise<PathChange[]> {
  const [before, after] = await sidesOfRuns(runs);
  const contentDiffers = !before || !after || !(await sameContent(before, after));
  const [from, to] = [(change.before ?? change.after)!.path, pathOf(change)];
  return (before ?? after)
    ? [
        {
          before: before && { ...before, path: after ? from : to },
          after: after && { ...after, path: to },
          contentDiffers,
        },
      ]
    : [];
}

export async function withOwnLines(
  reader: Reader,
  root: string,
  selection: Selection,
  session: SessionNumber,
): Promise<PathChange[]> {
  const { from, to, changes, writers } = selection;
  const isShared = (change: PathChange): boolean =>
    writers.of(change).length > 1 && sidesOf(change).every(({ inode }) => isFile(inode));
  const shared = new Set(changes.filter(isShared));
  if (shared.size === 0 || !reader.epochs.sees(to.epoch, from.epoch)) return changes;
  const [lineage, hops] = [new Lineage(reader, to.epoch, from.epoch), [] as Hop[]];
  for (const span of lineage.spans.filter((span) => span.from >= from.epoch))
    hops.push(
      await hopAlong(
        reader,
        span,
        (epoch, writer) =>
          writer === session && !lineage.isApplication(epoch) && !lineage.isTakenBack(epoch, session),
      ),
    );
  const tracks = await Tracks.along(
    reader,
    new Classifier([to, from], root),
    joined(hops.filter(hasOwn), to.epoch),
  );
  const runsAt = new Map(
    [...tracks.changed]
      .filter(({ last }) => isFile(last.inode))
      .map((track) => [livePathOf(to, track), runsOf(track, '')]),
  );
  const result: PathChange[] = [];
  for (const change of changes) {
    const runs = shared.has(change) ? runsAt.get(pathOf(change)) : undefined;
    result.push(...(runs?.length ? await narrowed(change, runs) : [change]));
  }
  return result;
}
