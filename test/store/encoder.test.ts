import { decode, encode as byLibrary } from '@msgpack/msgpack';
import { expect, test } from 'vitest';
import { encode } from '../../src/store/encoder.js';

const fields = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${n}`, n]));
const around = (...edges: number[]) => edges.flatMap((edge) => [edge - 1, edge, edge + 1]);

test('the library reads back what the store encodes, as it would its own encoding', () => {
  const values = [
    ...around(0, 2 ** 7, 2 ** 16, 2 ** 31, 2 ** 32, 2 ** 53 - 2, -(2 ** 31)),
    ...[0.5, Infinity, NaN, null, undefined, true, false, new Uint8Array(), Buffer.alloc(200_000, 7)],
    ...around(1, 32, 256, 70_000).flatMap((length) =>
      ['a', '\xff', '\ud800'].map((last) => last.padStart(length, 'a')),
    ),
    ...around(1, 16, 2 ** 16).map((length) => Array.from({ length }, (_, n) => n * 1e6)),
    ...around(1, 16).map(fields),
    { gone: undefined, nested: { list: [undefined, { bytes: Uint8Array.of(1) }], é: '日本' } },
  ];
  for (const value of [...values, values]) {
    const { bytes, end } = encode(value, 24);
    expect(decode(new Uint8Array(bytes.subarray(24, end)))).toEqual(
      decode(byLibrary(value, { ignoreUndefined: true })),
    );
  }
});
