/** Who wrote each line of a file. Lines are handed back from version to version until one has brought them. */
import { isDeepStrictEqual } from 'node:util';
import type { Author } from '../../api/results/index.js';
import { type Epoch, isFile, NO_EPOCH, type Time } from '../../store/index.js';
import { breathe } from '../../system/tasks.js';
import { bytesOf, sameContent } from '../diff/content.js';
import { type Side, sideOf } from '../diff/diff.js';
import { MAX_DIFF_BYTES, originsOffThread } from '../diff/lines/compare.js';
import type { Authors } from './authors.js';
import type { States } from './states.js';
import { pathIn, sideAt, type Spot, tracedTurningAt, type Turning, turningAt } from './trail.js';

/** A line's number in the file that is asked about, and in the version at hand. */
type Line = [final: number, here: number];

export interface Blamed {
  author: Author;
  /** The first state that has these lines, and when they were written. */
  state: Epoch;
  time: Time;
  lines: number[];
}

function hasLines(side: Side | undefined): side is Side {
  return !!side && isFile(side.inode) && !side.inode.dropped && side.inode.size <= MAX_DIFF_BYTES;
}

class Blamer {
  readonly blamed: Blamed[] = [];
  readonly #waiting = new Map<string, Spot & { lines: Line[] }>();

  constructor(
    private readonly states: States,
    private readonly authors: Authors,
  ) {}

  hand({ state, path }: Spot, lines: Line[]): void {
    const key = `${state}/${path}`;
    if (lines.length > 0)
      this.#waiting.set(key, { state, path, lines: lines.concat(this.#waiting.get(key)?.lines ?? []) });
  }

  /** The latest first, so that lines which came by different ways go on together. */
  async run(): Promise<void> {
    for (; this.#waiting.size > 0; await breathe()) {
      const [key, spot] = [...this.#waiting].reduce((a, b) => (a[1].state > b[1].state ? a : b));
      this.#waiting.delete(key);
      const turning = this.#wholeSave(await tracedTurningAt(this.states, spot));
      const after = turning.after!;
      let lines = spot.lines;
      for (const earlier of [turning.before, this.#movedOver(turning), this.#modelOf(turning)].filter(
        hasLines,
      ))
        lines = await this.#pass(lines, earlier, after);
      if (lines.length > 0)
        this.blamed.push({
          author: this.authors.of(turning),
          state: turning.state,
          time: after.inode.ctime,
          lines: lines.map(([final]) => final),
        });
    }
  }

  /** Returns those that `earlier` lacks. */
  async #pass(lines: Line[], earlier: Side, after: Side): Promise<Line[]> {
    const origins =
      lines.length === 0 || (await sameContent(earlier, after))
        ? undefined
        : await originsOffThread(earlier, after);
    const traced = lines.map(([final, here]): Line => [final, origins ? origins[here]! : here]);
    this.hand(
      { state: earlier.view.epoch, path: earlier.path },
      traced.filter(([, here]) => here >= 0),
    );
    return lines.filter((_, at) => traced[at]![1] < 0);
  }

  /** A moment may fall in the middle of a save, when the file is missing or has only its start. Its writer did not write all the rest anew. */
  #wholeSave(turning: Turning): Turning {
    const { before, after, earlier } = turning;
    const { moments, checkpoints } = this.states.reader;
    if (!moments.at(earlier.state) || checkpoints.at(earlier.state) || !hasLines(after)) return turning;
    const isStart =
      !before ||
      (hasLines(before) &&
        before.inode.size < after.inode.size &&
        bytesOf(after).subarray(0, before.inode.size).equals(bytesOf(before)));
    const previous = isStart ? turningAt(this.states, earlier) : undefined;
    if (!previous?.before || previous.state !== earlier.state) return turning;
    const wasCut = previous.before.inode.size > (before?.inode.size ?? -1);
    return wasCut && isDeepStrictEqual(this.authors.of(previous), this.authors.of(turning))
      ? { ...turning, before: previous.before, earlier: previous.earlier }
      : turning;
  }

  /** For a file that has replaced another: itself, under the name that it had. */
  #movedOver({ before, after }: Turning): Side | undefined {
    const link = before?.ino === after!.ino ? undefined : before?.view.find(after!.ino)?.links[0];
    return link && sideOf(before!.view, after!.ino, link);
  }

  /** For an undo, a merge or a recovery: the version that it took its lines from, if that is still kept. */
  #modelOf({ source, after }: Turning): Side | undefined {
    const { states } = this;
    const { epochs } = states.reader;
    const from = epochs.madeFrom(source) ?? epochs.takenBackAt(source)?.epoch;
    const state = from === undefined || states.has(from) ? from : states.before(from);
    if (!state || state < (states.reader.floor ?? NO_EPOCH)) return undefined;
    const view = states.reader.view(state);
    const link = view.find(after!.ino)?.links[0];
    return link ? sideOf(view, after!.ino, link) : sideAt(view, pathIn(view, after!.view, after!.path));
  }
}

export async function blame(
  states: States,
  authors: Authors,
  spot: Spot,
  lineCount: number,
): Promise<Blamed[]> {
  const blamer = new Blamer(states, authors);
  blamer.hand(
    spot,
    Array.from({ length: lineCount }, (_, line) => [line, line]),
  );
  await blamer.run();
  return blamer.blamed;
}
