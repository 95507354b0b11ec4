/** Finds what has been written to the covered directory, for `status`. It only reads. */
import { join } from 'node:path';
import { ORIGINALS_NAME } from '../../api/names.js';
import { FILES } from '../../home/originals.js';
import { type Ino, isDirectory, ROOT, type Store } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { occupantsOf } from '../../system/occupants.js';
import { shellQuote } from '../../system/shell.js';
import { breathe, SharedTask, within } from '../../system/tasks.js';
import type { Follower } from './follower.js';
import type { HostDirectory } from './host.js';
import { Mirrors } from './mirrors.js';
import { straysIn } from './originals.js';

const NAMED = 10;
/** A longer search goes on, and the next `status` has its result. */
const WAIT_MS = 1000;

/** It stops at one more than can be named. */
async function search(
  mirrors: Mirrors,
  directory: HostDirectory,
  inos: Ino[],
  found: ByteString[],
): Promise<void> {
  for (const name of directory.names()) {
    await breathe();
    if (found.length > NAMED) return;
    const stat = directory.stat(name);
    const file = stat && { directory, name, stat };
    if (file && isDirectory(file.stat)) {
      // An update may be moving it, or its mode may shut us out.
      await directory
        .enter(name, (below) => search(mirrors, below, mirrors.ancestryOf(file, inos), found))
        .catch(() => {});
    } else if (file && !(await mirrors.isKnown(file, inos)) && directory.stat(name)?.id === file.stat.id) {
      found.push(directory.nameOf(name));
    }
  }
}

export class Bypasses {
  /** Only a process that is among the originals writes to them, and a search takes as long as the tree is large. */
  #needsSearch = true;
  #amongOriginals: ByteString[] = [];
  readonly #search = new SharedTask(() => this.#searchOriginals());

  constructor(
    private readonly store: Store,
    private readonly path: string,
    private readonly follower: Follower,
  ) {}

  /** Call it when a plain directory has been covered. */
  reset(): void {
    this.#amongOriginals = [];
    this.#needsSearch = this.#areOriginalsInUse();
  }

  async problem(): Promise<string | undefined> {
    if (this.#needsSearch) await within(WAIT_MS, this.#search.run()).catch(() => {});
    const strays = await this.follower.underneath(straysIn).catch(() => []);
    const paths = [...(strays ?? []), ...this.#amongOriginals].map(toText);
    if (paths.length === 0) return undefined;
    const names = paths.slice(0, NAMED).sort().join(', ') + (paths.length > NAMED ? ' and more' : '');
    const where = shellQuote(this.path);
    return `writes bypassed the mount, and no checkpoint has them: ${names}; to bring them in, run \`epochfs unmount ${where} && epochfs mount ${where}\``;
  }

  #areOriginalsInUse(): boolean {
    return occupantsOf(join(this.path, ORIGINALS_NAME), 'written').length > 0;
  }

  async #searchOriginals(): Promise<void> {
    if (!this.#needsSearch) return;
    const [wereInUse, found] = [this.#areOriginalsInUse(), [] as ByteString[]];
    await this.follower.underneath((top) =>
      top.enter(ORIGINALS_NAME, (holder) =>
        holder.enterAsTop(FILES, (files) => search(new Mirrors(this.store), files, [ROOT], found)),
      ),
    );
    this.#amongOriginals = found;
    this.#needsSearch = wereInUse || found.length > 0;
  }
}
