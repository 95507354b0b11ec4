import type { State } from '../tree/state.js';
import type { Versioned } from '../tree/versioned.js';
import { type Branch, type Epoch, NO_EPOCH, epochsKeptBy } from '../types.js';
import { Pins } from './pins.js';

export function isLasting({ checkpoints, epochs }: State, epoch: Epoch): boolean {
  return (checkpoints.at(epoch) ?? epochs.boundaryAt(epoch)) !== undefined;
}

/** The epochs whose trees must stay whole: checkpoints, moments, boundaries, what branches stand on, and what readers have pinned. All others are dead. */
export class Survivors {
  #revision = -1;
  #ofBranches = new Set<Epoch>();
  #nearest = new Map<Epoch, readonly Epoch[]>();

  /** `counts` may leave out some checkpoints, moments and boundaries, to ask what the others keep. */
  constructor(
    private readonly state: State,
    readonly pins = new Pins(),
    private readonly counts: (epoch: Epoch) => boolean = (epoch) =>
      isLasting(state, epoch) || !!state.moments.at(epoch),
  ) {}

  /** As if there were no moments and no readers. */
  static lasting(state: State): Survivors {
    return new Survivors(state, new Pins(), (epoch) => isLasting(state, epoch));
  }

  has(epoch: Epoch): boolean {
    return this.pins.has(epoch) || this.#isDurable(epoch);
  }

  /** Whether its tree stays whole with no pin. An open epoch that has no changes sees all of its parent's. */
  isKept(epoch: Epoch): boolean {
    const { epochs, branches } = this.state;
    const standsOnIt = ({ head }: Branch): boolean =>
      epochs.parentOf(head) === epoch && !epochs.hasChanges(head);
    return this.#isDurable(epoch) || [...branches.values()].some(standsOnIt);
  }

  /** The pinned epochs and their ancestors. Readers walk along these, so even an empty one stays. */
  pinnedLineages(): Set<Epoch> {
    const found = new Set<Epoch>();
    for (const pinned of this.pins.epochs()) {
      for (const epoch of this.state.epochs.lineage(pinned)) {
        if (found.has(epoch)) break;
        found.add(epoch);
      }
    }
    return found;
  }

  /** The topmost survivors at or below an epoch. Whatever a lower survivor sees of that epoch, one of these sees too. */
  nearest(epoch: Epoch): readonly Epoch[] {
    this.#refresh();
    const { epochs } = this.state;
    const known = this.#nearest;
    for (const stack = [epoch]; !known.has(epoch);) {
      const at = stack.at(-1)!;
      const children = this.has(at) ? undefined : epochs.childrenOf(at);
      const unknown = children?.filter((child) => !known.has(child)) ?? [];
      for (const child of unknown) stack.push(child);
      if (unknown.length > 0) continue;
      known.set(
        stack.pop()!,
        !children
          ? [at]
          : children.length === 1
            ? known.get(children[0]!)!
            : children.flatMap((child) => known.get(child)!),
      );
    }
    return known.get(epoch)!;
  }

  /** A survivor that sees the version of `id` that `epoch` wrote. If there is none, that version is garbage. */
  survivorSeeing<Id extends number, T>(records: Versioned<Id, T>, epoch: Epoch, id: Id): Epoch | undefined {
    return this.nearest(epoch).find(
      (survivor) => survivor === epoch || records.sourceOf(survivor, id) === epoch,
    );
  }

  #isDurable(epoch: Epoch): boolean {
    this.#refresh();
    return this.#ofBranches.has(epoch) || this.counts(epoch);
  }

  #refresh(): void {
    const { branches, epochs } = this.state;
    const revision = this.state.revision + this.pins.revision;
    if (this.#revision === revision) return;
    this.#revision = revision;
    this.#nearest = new Map();
    this.#ofBranches = new Set(
      [...branches.values()].flatMap(({ head, limbo, former, fork, redo }) => [
        head,
        limbo,
        ...redo.flatMap(({ applied }) => applied ?? []),
        ...(former === NO_EPOCH ? [] : [former, epochs.parentOf(head)]),
        ...epochsKeptBy(fork),
      ]),
    );
  }
}
