/** Bounds the memory that they take. */
export const CHANGED_KEYS_LIMIT = 250_000;

/** As the index keeps them while it is closed. */
export type SavedKeys = [since: number, keys: string[]];

/** The keys that have been written since a manifest. After a crash, or past the limit, they are not known. */
export class ChangedKeys {
  /** That manifest's batch. */
  #since: number | undefined;
  #keys: Set<string> | undefined;
  /** Those of the latest batch, which may not yet be in a snapshot. */
  #latest: string[] = [];

  constructor(saved?: SavedKeys) {
    if (saved) [this.#since, this.#keys] = [saved[0], new Set(saved[1])];
  }

  /** Called as a batch begins to be written, and with none when it has ended. */
  writing(keys: string[]): void {
    this.#latest = keys;
    if ((this.#keys?.size ?? 0) + keys.length > CHANGED_KEYS_LIMIT) this.#keys = undefined;
    for (const key of this.#keys ? keys : []) this.#keys!.add(key);
  }

  /** Those since that batch, if they are known. The count begins again, and holds once `countFrom` has been called. */
  take(since: number | undefined): Set<string> | undefined {
    const keys = since !== undefined && since === this.#since ? this.#keys : undefined;
    [this.#since, this.#keys] = [undefined, new Set(this.#latest)];
    return keys;
  }

  countFrom(batch: number): void {
    this.#since = batch;
  }

  saved(): SavedKeys | undefined {
    return this.#since === undefined || !this.#keys ? undefined : [this.#since, [...this.#keys]];
  }
}
