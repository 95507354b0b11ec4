import { toEpochfsError } from '../system/errors.js';

/** Runs an action of the public API, which rejects with an `EpochfsError` and never throws. */
export function promised<T>(action: () => T | Promise<T>): Promise<T> {
  return new Promise<T>((resolve) => resolve(action())).catch((error: unknown) =>
    Promise.reject(toEpochfsError(error)),
  );
}
