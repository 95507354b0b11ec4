/** Lets go of the old versions of the paths that have no history. */
import {
  type Epoch,
  type Ino,
  NO_EPOCH,
  type OldVersion,
  type Reader,
  ROOT,
  type Store,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { Excluded } from './excluded.js';

const MAX_PATHS = 64;

/** Every path that a directory has had in the states that follow an epoch. Undefined if they are too many to tell. */
class Places {
  readonly #moves = new Map<Ino, [Epoch, link: [Ino, ByteString]][]>();

  constructor(
    private readonly store: Store,
    private readonly reader: Reader,
  ) {}

  pathsOf(directory: Ino, since: Epoch, depth = 0): ByteString[] | undefined {
    if (directory === ROOT) return [''];
    const [moves, paths] = [this.#movesOf(directory), new Set<ByteString>()];
    for (const [at, [, [parent, name]]] of moves.entries()) {
      if ((moves[at + 1]?.[0] ?? Infinity) <= since && this.store.epochs.sees(since, moves[at + 1]![0]))
        continue;
      const above = depth < MAX_PATHS && this.pathsOf(parent, since, depth + 1);
      if (!above) return undefined;
      for (const path of above) paths.add(joinPath(path, name));
    }
    return paths.size > 0 && paths.size <= MAX_PATHS ? [...paths] : undefined;
  }

  #movesOf(directory: Ino): [Epoch, [Ino, ByteString]][] {
    if (!this.#moves.has(directory)) {
      const moves: [Epoch, [Ino, ByteString]][] = [];
      for (const epoch of this.reader.changesOf(directory)) {
        const link = this.store.view(epoch).find(directory)?.links[0];
        if (link && String(link) !== String(moves.at(-1)?.[1])) moves.push([epoch, [...link]]);
      }
      this.#moves.set(directory, moves);
    }
    return this.#moves.get(directory)!;
  }
}

/** With `since`, it looks only at files that have changed from that epoch on. */
export async function shedExcluded(store: Store, since?: Epoch): Promise<void> {
  const excluded = Excluded.of(store);
  if (!excluded) return;
  const starts = [...new Set(store.exclusions.all.map((rule) => rule.since))].sort((a, b) => a - b);
  const rules = starts.map((start) => [start, excluded.asOf(start)] as const);
  const versions: Pick<OldVersion, 'ino' | 'epoch'>[] = [];
  await store.withReader((reader) => {
    const places = new Places(store, reader);
    const query = {
      spare: 'history',
      since: since ?? starts[0] ?? NO_EPOCH,
      isQuick: since !== undefined,
    } as const;
    return store.upkeep.visitOldVersions(query, ({ ino, epoch, view }) => {
      const then = rules.findLast(([start]) => start <= epoch)?.[1];
      // A later state may have this same version in a directory that has moved.
      const isExcluded = ([directory, name]: readonly [Ino, ByteString]): boolean =>
        places
          .pathsOf(directory, epoch)
          ?.every((path) => [excluded, then!].every((some) => some.covers(joinPath(path, name), false))) ===
        true;
      if (then && view.inode(ino).links.every(isExcluded)) versions.push({ ino, epoch });
    });
  });
  if (Excluded.of(store) === excluded) await store.upkeep.dropVersions('history', versions);
}
