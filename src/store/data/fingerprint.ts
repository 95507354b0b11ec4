import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { codeOf, tolerating } from '../../system/errors.js';
import { SEGMENT_SPAN, segmentOf } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';
import type { Chunks } from './chunks.js';

/** Nobody can write to a file and leave its ctime as it was. */
function stampOf(path: string): string | undefined {
  const stat = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return stat && `${stat.ino} ${stat.size} ${stat.ctimeNs}`;
}

/** Not a number, and so equal to none, if collection has removed the file. */
async function checksumOf(path: string, start: number, end: number, checksum = 0): Promise<number> {
  if (end <= start) return checksum;
  try {
    for await (const data of fs.createReadStream(path, { start, end: end - 1, highWaterMark: 1 << 20 }))
      checksum = crc32(data as Buffer, checksum);
    return checksum;
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    return NaN;
  }
}

/** The files that hold a store's data, at one moment. While they stay so, what was read from them would read the same. */
export class Fingerprint {
  private constructor(
    private readonly stamps: Map<string, string | undefined>,
    /** The segment that is still growing. Its stamp will change, but not these bytes. */
    private readonly tail: { path: string; length: number; checksum: number },
  ) {}

  /** An `earlier` one spares reading the growing segment twice. */
  static async of(journal: Journal, chunks: Chunks, earlier?: Fingerprint): Promise<Fingerprint> {
    const paths = [journal.directory, chunks.directory].flatMap((directory) =>
      (tolerating(['ENOENT'], () => fs.readdirSync(directory)) ?? []).map((name) => join(directory, name)),
    );
    const stamps = new Map(paths.map((path) => [path, stampOf(path)]));
    const [path, length] = [journal.pathOf(segmentOf(journal.end)), journal.end % SEGMENT_SPAN];
    const read = earlier?.tail.path === path ? earlier.tail : { length: 0, checksum: 0 };
    const checksum = await checksumOf(path, read.length, length, read.checksum);
    return new Fingerprint(stamps, { path, length, checksum });
  }

  async isIntact(): Promise<boolean> {
    const { path, length, checksum } = this.tail;
    const changed = [...this.stamps].filter(([file, stamp]) => stampOf(file) !== stamp);
    if (changed.length === 0) return true;
    if (changed.some(([file]) => file !== path)) return false;
    return (await checksumOf(path, 0, length)) === checksum;
  }
}
