import type { Store } from '../store/store.js';
import { type Epoch, type Ino, NO_SESSION, type SessionNumber, UNKNOWN_SESSION } from '../store/types.js';
import { breathe } from '../system/tasks.js';
import { type PathChange, sidesOf } from './diff.js';

/** Who changed what between two epochs, by inode and by name, since saving a file often replaces its inode. */
export class Writers {
  readonly #found = new Map<Ino | string, Set<SessionNumber>>();

  static async between(store: Store, a: Epoch, b: Epoch): Promise<Writers> {
    const { epochs, inodes, sessions } = store.state;
    const writers = new Writers();
    for (const epoch of sessions.count > 0
      ? epochs.between(a, b).filter((epoch) => epochs.hasChanges(epoch))
      : []) {
      for await (const inos of inodes.changedIn(epoch)) {
        for (const ino of inos) {
          if (inodes.sourceOf(epoch, ino) === epoch) writers.#add(store, epoch, ino);
          await breathe();
        }
      }
    }
    return writers;
  }

  /** Stores to a shared mapping are taken for those of whoever else wrote the file. */
  of(change: PathChange): SessionNumber[] {
    const keys = sidesOf(change).flatMap(({ ino, link, carrier = ino }) => [ino, carrier, link.join('/')]);
    const sessions = new Set(keys.flatMap((key) => [...(this.#found.get(key) ?? [])]));
    sessions.delete(UNKNOWN_SESSION);
    return sessions.size > 0 ? [...sessions].sort((a, b) => a - b) : [NO_SESSION];
  }

  #add({ state: { epochs, inodes } }: Store, epoch: Epoch, ino: Ino): void {
    const { value, writers } = inodes.version(epoch, ino);
    if (writers.length === 0) return;
    const links = [...(value?.links ?? []), ...(inodes.get(epochs.parentOf(epoch), ino)?.links ?? [])];
    for (const key of [ino, ...links.map((link) => link.join('/'))]) {
      this.#found.set(key, new Set([...(this.#found.get(key) ?? []), ...writers]));
    }
  }
}
