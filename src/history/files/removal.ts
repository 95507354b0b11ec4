/** What a directory held before it was emptied. That may have taken many steps, with pauses between them. */
import {
  type Epoch,
  type Ino,
  isDirectory,
  linksMissingFrom,
  NO_EPOCH,
  type View,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { type Side, sideOf } from '../diff/diff.js';
import { stateAt } from '../refs.js';
import type { States } from './states.js';

/** Steps that are this close together are one removal, even if a program writes to the directory meanwhile. */
const SAME_REMOVAL_MS = 1500;

/** By their paths in the live tree, each directory before its entries. */
export type Sides = Map<ByteString, Side>;

function hasMoved({ ino, inode }: Side, later: View | undefined): boolean {
  return linksMissingFrom(inode.links, later?.find(ino)?.links ?? []).length > 0;
}

function childrenOf(path: ByteString, { view, ino, inode, path: former }: Side): [ByteString, Side][] {
  return view
    .entries(inode)
    .map(({ name, ino: child }) => [
      joinPath(path, name),
      sideOf(view, child, [ino, name], joinPath(former, name)),
    ]);
}

export class Removal {
  /** The latest at each path. */
  readonly sides: Sides = new Map();
  /** Some of what was deleted from it before, with work in it since. */
  earlier: ByteString[] = [];
  /** The last state that has all of `sides`, if a step of the removal has been found. */
  whole: View | undefined;
  /** The directories whose entries count, each with the epoch that last changed it, as far as the search has come. */
  readonly #directories = new Map<Ino, { path: ByteString; changedIn: Epoch }>();

  /** `matters` is asked about what went before the last state. */
  constructor(
    private readonly states: States,
    private readonly matters: (path: ByteString, side: Side) => boolean,
  ) {}

  /**
   * `gone` is the first state that lacks the directory. Without it, the directory is still there. Returns the last
   * state before the directory was made, if the search gets there. It may then go on with one that had the path earlier.
   */
  async search(path: ByteString, top: Side, gone?: Epoch): Promise<Epoch> {
    const { states } = this;
    const [isFormer, held] = [this.sides.size > 0, await this.#unknownAmong([[path, top]])];
    const isStep = gone !== undefined && held.some(([at]) => !this.sides.has(at));
    let [state, next] = [top.view.epoch, isStep ? { before: top.view, state: gone } : undefined];
    if (isFormer && isStep) this.whole = top.view;
    for (this.#take(held); this.#directories.size > 0; await breathe()) {
      const source = [...this.#directories.values()].reduce((a, b) => (a.changedIn > b.changedIn ? a : b));
      const after = states.reader.view(states.first(source.changedIn, state));
      state = states.before(after.epoch);
      if (state === NO_EPOCH) break;
      const before = states.reader.view(state);
      const found = await this.#unknownAmong(this.#stepBack(before, after), after);
      const lost = found.filter(([at]) => !this.sides.has(at)).map(([at]) => at);
      if (lost.length > 0 && next && this.#isApart(before, after, next)) {
        this.earlier = lost;
        return NO_EPOCH;
      }
      this.#take(found);
      if (lost.length > 0) [next, this.whole] = [{ before, state: after.epoch }, before];
    }
    return state;
  }

  /** The entries that the directories lost in one step. */
  #stepBack(before: View, after: View): [ByteString, Side][] {
    const lost: [ByteString, Side][][] = [];
    for (const [ino, known] of this.#directories) {
      if (known.changedIn <= before.epoch) continue;
      const [link, later] = [before.find(ino)?.links[0], after.find(ino)];
      if (!link) {
        this.#directories.delete(ino);
        continue;
      }
      known.changedIn = this.states.reader.lastChangeOf(before.epoch, ino);
      const isLost = ([, side]: [ByteString, Side]): boolean => {
        const successor = later && after.child(later, side.link[1]);
        return successor === undefined || (successor !== side.ino && isDirectory(side.inode));
      };
      lost.push(childrenOf(known.path, sideOf(before, ino, link)).filter(isLost));
    }
    return lost.flat();
  }

  /** With all below them. What has another name in `later` was moved, and not deleted. */
  async #unknownAmong(entries: [ByteString, Side][], later?: View): Promise<[ByteString, Side][]> {
    const found: [ByteString, Side][] = [];
    for (const [path, side] of entries) {
      const known = this.sides.get(path);
      if (known && !(isDirectory(known.inode) && isDirectory(side.inode))) continue;
      if (later && (hasMoved(side, later) || !this.matters(path, side))) continue;
      found.push([path, side]);
      if (isDirectory(side.inode)) for (const child of childrenOf(path, side)) entries.push(child);
      await breathe();
    }
    return found;
  }

  #take(found: [ByteString, Side][]): void {
    for (const [path, side] of found) {
      if (!this.sides.has(path)) this.sides.set(path, side);
      if (!isDirectory(side.inode)) continue;
      const changedIn = this.states.reader.lastChangeOf(side.view.epoch, side.ino);
      this.#directories.set(side.ino, { path, changedIn });
    }
  }

  /** Whether a pause and some work in the directory lie between a step and the next one. */
  #isApart(before: View, after: View, next: { before: View; state: Epoch }): boolean {
    const { reader } = this.states;
    const [then, later] = [stateAt(reader, after.epoch), stateAt(reader, next.state)];
    if (then && later && later.createdAt - then.createdAt <= SAME_REMOVAL_MS) return false;
    return [...this.sides.values()].some(
      ({ ino, inode }) =>
        !isDirectory(inode) &&
        !!next.before.find(ino) &&
        reader.lastChangeOf(next.before.epoch, ino) > before.epoch,
    );
  }
}
