import type { Ino, Link, View } from '../../../store/index.js';
import type { ByteString } from '../../../system/bytes.js';
import type { Pace } from '../host-files.js';

/** A set of names, each in a directory of the live tree. */
export class Names {
  size = 0;
  readonly #byDirectory = new Map<Ino, Set<ByteString>>();

  add([directory, name]: Link): void {
    const names = this.#byDirectory.get(directory) ?? new Set();
    if (names.size === 0) this.#byDirectory.set(directory, names);
    if (!names.has(name)) this.size++;
    names.add(name);
  }

  in(directory: Ino): Iterable<ByteString> {
    return this.#byDirectory.get(directory) ?? [];
  }

  hasAll(others: Names): boolean {
    return [...others].every(([directory, name]) => this.#byDirectory.get(directory)?.has(name));
  }

  *[Symbol.iterator](): Generator<Link> {
    for (const [directory, names] of this.#byDirectory) for (const name of names) yield [directory, name];
  }

  /** What a walk from the root must visit to meet these names, and every other name of their files. */
  async withWays(view: View, pace: Pace): Promise<Names> {
    const ways = new Names();
    const linked = new Set<Ino>();
    for (const link of this) {
      const directory = view.find(link[0]);
      if (directory) ways.#addWay(view, link);
      const ino = directory && view.child(directory, link[1]);
      const links = ino === undefined || linked.has(ino) ? [] : view.inode(ino).links;
      if (links.length > 1) linked.add(ino!);
      for (const other of links) ways.#addWay(view, other);
      await pace();
    }
    return ways;
  }

  #addWay(view: View, last: Link): void {
    for (let link: Link | undefined = last; link; link = view.inode(link[0]).links[0]) {
      const isReached = this.#byDirectory.has(link[0]);
      this.add(link);
      if (isReached) return;
    }
  }
}

/** What has changed in the live tree. Noting an inode costs a writer less than finding its names would. */
export class Changes {
  readonly inos = new Set<Ino>();
  readonly names = new Names();

  get size(): number {
    return this.inos.size + this.names.size;
  }

  /** What a walk from the root must visit to meet all of it. */
  async withWays(view: View, pace: Pace): Promise<Names> {
    for (const ino of this.inos) {
      for (const link of view.find(ino)?.links ?? []) this.names.add(link);
      await pace();
    }
    return this.names.withWays(view, pace);
  }
}
