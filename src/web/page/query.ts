import { useEffect, useMemo, useReducer } from 'preact/hooks';
import { type ApiError, toApiError } from './api.js';
import { connected } from './feed.js';

export interface Query<T> {
  data?: T;
  error?: ApiError;
  reload: () => void;
}

/** One load at a time. What is asked for meanwhile is loaded afterwards, once. */
class Loader<T> implements Query<T> {
  data?: T;
  error?: ApiError;
  load!: (signal: AbortSignal) => Promise<T>;
  readonly stop = new AbortController();
  #running = false;
  #wanted = false;

  constructor(private readonly onChange: () => void) {}

  reload = (): void => {
    this.#wanted = true;
    if (!this.#running) void this.#run();
  };

  async #run(): Promise<void> {
    this.#running = true;
    while (this.#wanted && !this.stop.signal.aborted) {
      this.#wanted = false;
      const started = performance.now();
      try {
        [this.data, this.error] = [await this.load(this.stop.signal), undefined];
      } catch (error) {
        this.error = toApiError(error);
      }
      if (!this.stop.signal.aborted) this.onChange();
      // The server also serves the agent's files, so it is never kept comparing all the time.
      if (this.#wanted) await new Promise((resolve) => setTimeout(resolve, performance.now() - started));
    }
    this.#running = false;
  }
}

/** Starts afresh when `subject` changes. When `version` does, the old data stays until the new has come. */
export function useQuery<T>(
  subject: unknown,
  version: unknown,
  load: (signal: AbortSignal) => Promise<T>,
): Query<T> {
  const [, render] = useReducer<number, void>((n) => n + 1, 0);
  const loader = useMemo(() => new Loader<T>(render), [JSON.stringify(subject)]);
  const isConnected = connected.value;
  loader.load = load;
  useEffect(() => () => loader.stop.abort(), [loader]);
  useEffect(loader.reload, [loader, JSON.stringify(version)]);
  useEffect(() => {
    if (isConnected && loader.error) loader.reload();
  }, [isConnected]);
  return loader;
}
