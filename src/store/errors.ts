import { EpochfsError } from '../system/errors.js';

export function damaged(what: string): EpochfsError {
  return new EpochfsError('STORE_DAMAGED', what, 'run `epochfs fsck --deep` to see what is affected');
}
