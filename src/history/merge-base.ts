/** What two lines have in common, as ancestors or through merges, wherever those were made. */
import type { Checkpoint, Epoch, Store } from '../store/index.js';
import { type Mark, walkBack } from './lineage.js';
import { lineOf } from './refs.js';

type History = Pick<Store, 'checkpoints' | 'epochs'>;

export function sharedIn({ checkpoints }: Pick<Store, 'checkpoints'>): Map<string, Checkpoint> {
  return new Map(checkpoints.all().flatMap((one) => (one.shared ? [[one.shared.id, one]] : [])));
}

/** It remembers what it has found, so after the history has changed, make a new one. */
export class Ancestry {
  readonly #shared: Map<string, Checkpoint>;
  readonly #sources = new Map<Epoch, Epoch[]>();

  constructor(private readonly history: History) {
    this.#shared = sharedIn(history);
  }

  /** The states off its own line whose changes a state has, the latest merge first. */
  mergedInto(state: Epoch): Epoch[] {
    const found = new Set([state]);
    for (const one of found) for (const source of this.#sourcesOf(one)) found.add(source);
    return [...found].slice(1);
  }

  /** The latest checkpoint that both have. */
  baseOf(ours: Epoch, theirs: Epoch): Checkpoint | undefined {
    const [{ epochs }, had] = [this.history, [ours, ...this.mergedInto(ours)]];
    const common = [theirs, ...this.mergedInto(theirs)].flatMap((tip) => {
      for (const one of lineOf(this.history, tip))
        if (had.some((state) => epochs.sees(state, one.epoch))) return one;
      return [];
    });
    const has = ({ epoch }: Checkpoint, other: Checkpoint): boolean =>
      [epoch, ...this.mergedInto(epoch)].some((state) => epochs.sees(state, other.epoch));
    return common.reduce<Checkpoint | undefined>(
      (best, one) => (!best || has(one, best) ? one : best),
      undefined,
    );
  }

  /** A pulled checkpoint names all the merges that stand in it, so those above it are not asked. */
  #sourcesOf(state: Epoch): Epoch[] {
    if (this.#sources.has(state)) return this.#sources.get(state)!;
    const [{ epochs, checkpoints }, marks] = [this.history, [] as Mark[]];
    const [found, ids] = [[] as Epoch[], [] as string[]];
    let told: string[] | undefined;
    for (const at of walkBack(this.history, state, marks)) {
      const shared = checkpoints.at(at)?.shared;
      const isStanding = epochs.boundaryAt(at) === 'merge' && !marks.some((mark) => mark.reverses === at);
      const source = isStanding && !told ? epochs.madeFrom(at) : undefined;
      if (source !== undefined && epochs.has(source)) found.push(source);
      if (shared?.follows) ids.push(shared.follows);
      told ??= shared?.merged;
    }
    found.push(...[...(told ?? []), ...ids].flatMap((id) => this.#shared.get(id)?.epoch ?? []));
    this.#sources.set(state, found);
    return found;
  }
}
