import { expect, test } from 'vitest';
import { ByteCache } from '../../src/store/index/byte-cache.js';
import { Random } from '../support/index.js';

const read = (cache: ByteCache, key: string) => cache.get(key)?.join();

test.for([8, 1024])('with %i slots, it gives the latest value or none, lap after lap', (slots) => {
  const [cache, latest, random] = [new ByteCache(2000, slots), new Map<string, string>(), new Random()];
  const keys = Array.from({ length: 40 }, (_, n) => `k${'0'.repeat(n % 5)}${n}`);
  const wrong: string[] = [];
  for (let step = 0; step < 5000; step++) {
    const key = keys[random.below(keys.length)]!;
    const value = step % 7 === 0 ? null : Uint8Array.from({ length: random.below(200) }, (_, n) => n + step);
    cache.set(key, value);
    if (value) latest.set(key, value.join());
    else latest.delete(key);
    if (read(cache, key) !== latest.get(key)) wrong.push(`${key} is not as it was set in step ${step}`);
    for (const other of keys)
      if (![undefined, latest.get(other)].includes(read(cache, other)))
        wrong.push(`${other} in step ${step}`);
  }
  expect(wrong).toEqual([]);
});

test('it holds nearly all that fits', () => {
  const cache = new ByteCache();
  const keys = Array.from({ length: 100_000 }, (_, n) => `i${n.toString(16).padStart(10, '0')}`);
  for (const key of keys) cache.set(key, Buffer.from(key));
  expect(keys.filter((key) => cache.get(key)).length).toBeGreaterThan(0.97 * keys.length);
});

test('a value that is too large to keep still replaces the one before', () => {
  const cache = new ByteCache();
  cache.set('key', Uint8Array.of(1));
  cache.set('key', new Uint8Array(70_000));
  expect(cache.get('key')).toBeUndefined();
});
