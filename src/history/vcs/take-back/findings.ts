import { type ByteString, directoryOf, joinPath, toText } from '../../../system/bytes.js';
import type { Write } from '../refs/store.js';
import { malformed } from '../unreadable.js';
import type { Place } from './places.js';

interface Result {
  changed: string[];
  going: string[];
  conflicts: string[];
  stuck: string[];
  writes: Write[];
}

/** Collects what is found in one `.git`. The writes are those that force would make. */
export class Findings {
  readonly #changed = new Set<string>();
  readonly #conflicts = new Set<string>();
  readonly #stuck = new Set<string>();
  readonly #staying = new Set<string>();
  readonly #writes: Write[] = [];
  readonly #removed = new Set<ByteString>();
  readonly #locks = new Set<string>();

  constructor(readonly force: boolean) {}

  static ofUnreadable(root: ByteString): Result {
    const stuck = [`${toText(root)} (it cannot be read or rewritten)`];
    return { changed: [toText(root)], going: [], conflicts: stuck, stuck, writes: [] };
  }

  changed(name: string): void {
    this.#changed.add(name);
  }

  conflict(name: string, reason?: string): void {
    this.#conflicts.add(reason === undefined ? name : `${name} (${reason})`);
  }

  /** A conflict that force leaves as it is. */
  stuck(name: string, reason: string): void {
    this.#stuck.add(`${name} (${reason})`);
    this.#staying.add(name);
  }

  /** It cannot go back, since git no longer has the object that it named. */
  lost({ isRemade }: Place, name: string, what: 'commit' | 'content'): void {
    this.stuck(name, `its ${what} ${isRemade ? 'went when the repository was replaced' : 'has been pruned'}`);
  }

  /** For what has entries, such as an index. If any of them goes back, it does not stay as a whole. */
  entriesGoBack(name: string, any: boolean): void {
    if (any) this.#staying.delete(name);
    else this.#staying.add(name);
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
    if (this.#changed.size === 0) return { changed: [], going: [], conflicts: [], stuck: [], writes: [] };
    const locks = [...this.#locks].map((lock) => `${lock} (git holds this lock)`);
    const changed = [...this.#changed].sort();
    return {
      changed,
      going: changed.filter((name) => !this.#staying.has(name)),
      conflicts: [...this.#conflicts, ...this.#stuck, ...locks].sort(),
      stuck: [...this.#stuck].sort(),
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
