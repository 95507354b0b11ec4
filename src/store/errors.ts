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
