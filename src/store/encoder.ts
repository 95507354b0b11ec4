import { Encoder } from '@msgpack/msgpack';

/** The store holds no extension types, and offering every array and object to the default ones takes time. */
export const encoder = new Encoder({
  ignoreUndefined: true,
  extensionCodec: { tryToEncode: (): null => null, decode: (): null => null },
});
