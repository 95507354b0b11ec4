import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { checksum, textChecksum } from '../../src/store/checksum.js';

test("the checksums are zlib's", () => {
  const bytes = Buffer.from(Array.from({ length: 300 }, (_, n) => n * 37));
  for (const end of [4, 5, 260, 261, 300])
    expect(checksum(bytes, 4, end, 0xfedcba98)).toBe(crc32(bytes.subarray(4, end), 0xfedcba98));
  for (const text of ['', 'I00000000010000000002', 'h\x80\xff', '日本'])
    expect(textChecksum(text)).toBe(crc32(text));
});
