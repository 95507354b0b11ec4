/** The numbers and checksums of LevelDB's own files. */
import { crc32c } from '@node-rs/crc32';

export function checksumOf(bytes: Buffer): number {
  const crc = crc32c(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** Reading past the end throws a RangeError. */
export class Varints {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  next(): number {
    for (let [value, weight] = [0, 1]; ; weight *= 0x80) {
      const byte = this.bytes.readUInt8(this.at++);
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
  }
}
