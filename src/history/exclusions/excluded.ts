/** Which paths have no history. */
import { type Epoch, type Exclusion, type Inode, isDirectory, type Store } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { Protection } from '../guards/protection.js';
import { databaseOf } from '../locks.js';

const compiled = new WeakMap<readonly Exclusion[], Excluded>();

export class Excluded {
  readonly #rules: Protection;

  /** `more` covers paths besides those of the rules. */
  constructor(
    private readonly exclusions: readonly Exclusion[],
    private readonly more?: (path: ByteString, isDirectory: boolean) => boolean,
  ) {
    this.#rules = new Protection([exclusions.map(({ pattern }) => pattern)]);
  }

  /** Undefined if there is no rule. */
  static of({ exclusions: { all } }: Pick<Store, 'exclusions'>): Excluded | undefined {
    if (all.length > 0 && !compiled.has(all)) compiled.set(all, new Excluded(all));
    return compiled.get(all);
  }

  /** A database's logs go with it: old ones beside the live file would damage it. */
  covers(path: ByteString, isDirectory: boolean): boolean {
    if (path === '') return false;
    if (this.more?.(path, isDirectory)) return true;
    const database = isDirectory ? path : databaseOf(path);
    return (
      this.#rules.covers(path, isDirectory) || (database !== path && this.#rules.covers(database, false))
    );
  }

  /** The rules as they apply to what was written in this epoch. */
  asOf(epoch: Epoch): Excluded {
    return new Excluded(
      this.exclusions.filter(({ pattern, since }) => since <= epoch || pattern.startsWith('!')),
    );
  }
}

/** Whether an entry has no history: by a rule, or because its bytes went while there was one. */
export function lacksHistory(excluded: Excluded | undefined, path: ByteString, inode: Inode): boolean {
  return inode.dropped === true || excluded?.covers(path, isDirectory(inode)) === true;
}
