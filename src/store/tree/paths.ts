import { type ByteString, joinPath } from '../../system/bytes.js';
import { type Ino, type Link, ROOT } from '../types.js';
import type { View } from '../view.js';

/**
 * Goes between inodes and paths in a tree that stays as it is. It remembers the directories that it has passed, since
 * a walk to or from the root for each of a deep tree's files would cost the square of the depth.
 */
export class Paths {
  readonly #directories = new Map<Ino, ByteString>();
  /** The way that was last taken down from the root. */
  readonly #way: [name: ByteString, ino: Ino][] = [];

  constructor(private readonly view: View) {}

  ofLink([directory, name]: Link): ByteString {
    const unknown: [Ino, ByteString][] = [];
    let [at, path] = [directory, this.#directories.get(directory)];
    while (path === undefined) {
      const [above] = this.view.inode(at).links;
      if (above) unknown.push([at, above[1]]);
      [at, path] = above ? [above[0], this.#directories.get(above[0])] : [at, ''];
    }
    for (const [ino, own] of unknown.reverse()) this.#directories.set(ino, (path = joinPath(path, own)));
    return joinPath(path, name);
  }

  resolve(path: ByteString): Ino | undefined {
    const [way, { view }] = [this.#way, this];
    let [ino, depth] = [ROOT, 0];
    for (const name of path.split('/')) {
      if (name === '') continue;
      if (way[depth]?.[0] !== name) {
        const child = view.child(view.inode(ino), name);
        if (child === undefined) return undefined;
        way.splice(depth, Infinity, [name, child]);
      }
      ino = way[depth++]![1];
    }
    return ino;
  }
}
