import type { State } from '../state.js';
import { type Epoch, NO_EPOCH } from '../types.js';
import type { Versioned } from '../versioned.js';

/** The epochs whose trees must stay whole: checkpoints, and what branches stand on. All others are dead. */
export class Roots {
  #revision = -1;
  #ofBranches = new Set<Epoch>();
  #nearest = new Map<Epoch, readonly Epoch[]>();

  constructor(private readonly state: State) {}

  has(epoch: Epoch): boolean {
    this.#refresh();
    return this.#ofBranches.has(epoch) || this.state.checkpoints.at(epoch) !== undefined;
  }

  /** The topmost roots at or below an epoch. Whatever a lower root sees of that epoch, one of these sees too. */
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

  /** A root that sees the version of `id` that `epoch` wrote. If there is none, that version is garbage. */
  seerOf<T>(records: Versioned<T>, epoch: Epoch, id: number): Epoch | undefined {
    return this.nearest(epoch).find((root) => root === epoch || records.sourceOf(root, id) === epoch);
  }

  #refresh(): void {
    const { revision, branches, epochs } = this.state;
    if (this.#revision === revision) return;
    this.#revision = revision;
    this.#nearest = new Map();
    this.#ofBranches = new Set(
      [...branches.values()].flatMap(({ head, limbo, former, fork }) => [
        head,
        limbo,
        ...(former === NO_EPOCH ? [] : [former, epochs.parentOf(head)]),
        ...(fork ? [fork.base, ...fork.merged.map(({ state }) => state)] : []),
      ]),
    );
  }
}
