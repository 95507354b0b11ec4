import { type ByteString, directoryOf, joinPath, toText } from '../../../system/bytes.js';
import type { Write } from '../refs/store.js';
import { malformed } from '../unreadable.js';
import type { Place } from './places.js';

interface Result {
  changed: string[];
  conflicts: string[];
  writes: Write[];
}

/** Collects what is found in one `.git`. The writes are those that force would make. */
export class Findings {
  readonly #changed = new Set<string>();
  readonly #conflicts = new Set<string>();
  readonly #writes: Write[] = [];
  readonly #removed = new Set<ByteString>();
  readonly #locks = new Set<string>();

  constructor(readonly force: boolean) {}

  static ofUnreadable(root: ByteString): Result {
    return {
      changed: [toText(root)],
      conflicts: [`${toText(root)} (it cannot be read or rewritten)`],
      writes: [],
    };
  }

  changed(name: string): void {
    this.#changed.add(name);
  }

  conflict(name: string, reason?: string): void {
    this.#conflicts.add(reason === undefined ? name : `${name} (${reason})`);
  }

  /** A git that holds one of these would write over what is taken back. */
  needsLocks({ live, path }: Place, locks: ByteString[]): void {
    for (const lock of locks) if (live.node.at(lock)) this.#locks.add(toText(joinPath(path, lock)));
  }

  /** The paths start at the git directory. Removals go first, since they may make room. */
  write(place: Place, writes: Write[]): void {
    if (writes.length > 0) this.needsLocks(place, ['index.lock']);
    const rooted = writes.map((write) => ({ ...write, path: joinPath(place.path, write.path) }));
    for (const { path } of rooted.filter(({ data }) => !data)) this.remove(place, path);
    for (const write of rooted.filter(({ data }) => data)) this.#writes.push(this.#checked(place, write));
  }

  /** The path starts at the workspace's root. */
  remove(place: Place, path: ByteString): void {
    if (!place.live.node.files.root.at(path)) return;
    this.#writes.push(this.#checked(place, { path, data: null }));
    this.#removed.add(path);
  }

  /** What only accompanies a change, such as ORIG_HEAD, does not go back by itself. */
  result(): Result {
    if (this.#changed.size === 0) return { changed: [], conflicts: [], writes: [] };
    const locks = [...this.#locks].map((lock) => `${lock} (git holds this lock)`);
    return {
      changed: [...this.#changed].sort(),
      conflicts: [...this.#conflicts, ...locks].sort(),
      writes: this.#writes,
    };
  }

  /** Whoever applies a write follows no link, and takes all that is above it for directories. */
  #checked({ live }: Place, write: Write): Write {
    const { files } = live.node;
    for (let above = directoryOf(write.path); above !== ''; above = directoryOf(above)) {
      const node = files.root.at(directoryOf(above))?.child(above.slice(above.lastIndexOf('/') + 1));
      if (node && !node.isDirectory && !this.#removed.has(above)) throw malformed(`${above} is no directory`);
    }
    return write;
  }
}
