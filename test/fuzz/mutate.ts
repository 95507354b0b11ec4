import type { Random } from '../support/index.js';

const MUTATIONS: ((data: Buffer, at: number, length: number, random: Random) => Buffer)[] = [
  (data, at, _, random) => data.fill(data[at] ^ (1 << random.below(8)), at, at + 1),
  (data, at, length) => data.fill(0, at, at + length),
  (data, at, length) => data.fill(0xff, at, at + length),
  (data, at, length, random) => data.fill(random.bytes(length), at, at + length),
  (data, at, length, random) => (data.copy(data, random.below(data.length), at, at + length), data),
  (data, at) => data.subarray(0, at),
  (data, at, length) => Buffer.concat([data.subarray(0, at), data.subarray(at + length)]),
  (data, at, length) => Buffer.concat([data.subarray(0, at + length), data.subarray(at)]),
  (data, at, length) => Buffer.concat([data, data.subarray(at, at + length)]),
];

/** A copy with a few bytes flipped, overwritten, moved, cut out or repeated. */
export function mutated(original: Uint8Array, random: Random): Buffer {
  let data: Buffer = Buffer.from(original);
  for (let times = random.pick([1, 1, 1, 2, 5]); times > 0 && data.length > 0; times--) {
    const at = random.below(data.length);
    const length = 1 + random.below(Math.min(random.pick([1, 8, 100, 4096]), data.length - at));
    data = random.pick(MUTATIONS)(data, at, length, random);
  }
  return data;
}
