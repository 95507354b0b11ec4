import {
  hasLink,
  type Ino,
  isDirectory,
  isFile,
  type Link,
  linksMissingFrom,
  typeOf,
  type View,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { spareName } from '../../vfs/control.js';
import type { Echo } from '../../vfs/types.js';

/** No system call takes a longer path, so nothing can be done in such a directory to raise an event. */
export const MAX_PATH_BYTES = 4095;

/**
 * What file watchers should hear of a switch of epoch. A directory that comes or goes is one event in its
 * parent. A watch keeps its inode in the kernel, so nothing is said of names in a directory that is not held.
 */
class Echoes {
  readonly all: Echo[] = [];
  /** Of the directories that have gone, under their spare names. */
  readonly #paths = new Map<Ino, ByteString>();
  /** For a directory that has gone and is not held, the nearest one above it that stays or is held. */
  readonly #holders = new Map<Ino, Ino>();

  constructor(
    private readonly before: View,
    private readonly after: View,
    private readonly held: Set<Ino>,
  ) {}

  add(ino: Ino): void {
    const [old, now] = [this.before.find(ino), this.after.find(ino)];
    const type = typeOf((now ?? old)!);
    const say = (kind: Echo['kind'], link: Link): void => {
      const directory = this.#pathOf(link[0]);
      // A file that has gone is reached through the control directory.
      if (directory.length <= MAX_PATH_BYTES)
        this.all.push({ kind, ino, type, link, path: joinPath(directory, link[1]) });
      else if (kind === 'vanished' && !isDirectory(old!))
        this.all.push({ kind, ino, type, link, path: link[1] });
    };
    if (old?.links.length === 1 && now?.links.length === 1 && hasLink(old, now.links[0]!))
      return isDirectory(now) ? undefined : say('changed', now.links[0]!);
    const lost = linksMissingFrom(now?.links ?? [], old?.links ?? []);
    const gained = linksMissingFrom(old?.links ?? [], now?.links ?? []);
    for (const link of lost)
      if (this.#mayBeWatched(link) && !this.#isTaken(this.after, link)) say('removed', link);
    if (!now) return this.held.has(ino) ? say('vanished', this.#spareLink(ino)) : undefined;
    const moved = lost.length > 0 && !isDirectory(now) && this.held.has(ino);
    for (const link of gained) {
      if (moved || this.#mayBeWatched(link)) say(moved ? 'moved' : 'added', link);
      if (isFile(now) && this.#mayBeWatched(link) && this.#isTaken(this.before, link)) say('changed', link);
    }
    if (!isDirectory(now)) for (const link of linksMissingFrom(gained, now.links)) say('changed', link);
  }

  #mayBeWatched([directory]: Link): boolean {
    return this.held.has(directory) && !!this.before.find(directory) && !!this.after.find(directory);
  }

  #isTaken(view: View, [directory, name]: Link): boolean {
    return view.child(view.inode(directory), name) !== undefined;
  }

  /**
   * The kernel moves a directory to wherever it is looked up, and someone may stand in it. So it keeps its
   * parent. One that is not held has nobody below it, and is skipped.
   */
  #spareLink(ino: Ino): Link {
    let [parent] = this.before.inode(ino).links[0]!;
    const skipped: Ino[] = [];
    while (!this.after.find(parent) && !this.held.has(parent)) {
      skipped.push(parent);
      parent = this.#holders.get(parent) ?? this.before.inode(parent).links[0]![0];
    }
    for (const directory of skipped) this.#holders.set(directory, parent);
    return [parent, spareName(ino)];
  }

  #pathOf(directory: Ino): ByteString {
    const gone: Ino[] = [];
    let at = directory;
    for (; !this.#paths.has(at) && !this.after.find(at); [at] = this.#spareLink(at)) gone.push(at);
    let path = this.#paths.get(at) ?? this.after.pathOf(at);
    for (const ino of gone.reverse()) this.#paths.set(ino, (path = joinPath(path, spareName(ino))));
    return path;
  }
}

/** `held` are those of the `changed` inodes that the kernel still holds. */
export async function echoesOf(before: View, after: View, changed: Ino[], held: Set<Ino>): Promise<Echo[]> {
  const echoes = new Echoes(before, after, held);
  for (const ino of changed) {
    echoes.add(ino);
    await breathe();
  }
  return echoes.all;
}
