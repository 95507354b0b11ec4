import { EpochfsError } from '../system/errors.js';

/** For a method that changes files or history, where a misspelt `preview` or `paths` would make it do more than was meant. */
export function checkOptions<T extends object>(options: T, known: (keyof T & string)[]): T {
  const refuse = (message: string): never => {
    throw new EpochfsError('INVALID_ARGUMENT', message, `the options are ${known.join(', ')}`);
  };
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    refuse('the options must be an object');
  const unknown = Object.keys(options).find((key) => !known.some((name) => name === key));
  return unknown === undefined ? options : refuse(`unknown option '${unknown}'`);
}
