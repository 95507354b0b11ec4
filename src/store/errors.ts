import { codeOf, EpochfsError } from '../system/errors.js';

export function damaged(what: string): EpochfsError {
  return new EpochfsError('STORE_DAMAGED', what, 'run `epochfs fsck --deep` to see what is affected');
}

export function unlessDamaged<T>(action: Promise<T>): Promise<T | undefined> {
  return action.catch((error: unknown) => {
    if (codeOf(error) === 'STORE_DAMAGED') return undefined;
    throw error;
  });
}

/** A read met data that is still on a remote. It works once that has been fetched. */
export class NotFetched extends EpochfsError {
  constructor(readonly chunk: string) {
    super(
      'REMOTE_UNAVAILABLE',
      'some data has yet to be fetched from the remote',
      'run `epochfs pull --data`',
    );
  }
}
