import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { SEGMENT_SPAN, segmentOf } from '../../store/frames.js';
import type { Store } from '../../store/store.js';
import { tolerating } from '../../system/errors.js';

/** Nobody can write to a file and leave its ctime as it was. */
function stampOf(path: string): string | undefined {
  const stat = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return stat && `${stat.ino} ${stat.size} ${stat.ctimeNs}`;
}

async function checksumOf(path: string, start: number, end: number, checksum = 0): Promise<number> {
  if (end <= start) return checksum;
  for await (const data of fs.createReadStream(path, { start, end: end - 1, highWaterMark: 1 << 20 }))
    checksum = crc32(data as Buffer, checksum);
  return checksum;
}

/** The files that hold a store's data, at one moment. While they stay so, what was read from them would read the same. */
export class Footprint {
  private constructor(
    private readonly stamps: Map<string, string | undefined>,
    /** The segment that is still growing. Its stamp will change, but not these bytes. */
    private readonly tail: { path: string; length: number; checksum: number },
  ) {}

  /** An `earlier` one spares reading the growing segment twice. */
  static async of({ journal, state }: Store, earlier?: Footprint): Promise<Footprint> {
    const paths = [journal.directory, state.chunks.directory].flatMap((directory) =>
      (tolerating(['ENOENT'], () => fs.readdirSync(directory)) ?? []).map((name) => join(directory, name)),
    );
    const stamps = new Map(paths.map((path) => [path, stampOf(path)]));
    const [path, length] = [journal.pathOf(segmentOf(journal.end)), journal.end % SEGMENT_SPAN];
    const read = earlier?.tail.path === path ? earlier.tail : { length: 0, checksum: 0 };
    const checksum = await checksumOf(path, read.length, length, read.checksum);
    return new Footprint(stamps, { path, length, checksum });
  }

  async isIntact(): Promise<boolean> {
    const { path, length, checksum } = this.tail;
    const changed = [...this.stamps].filter(([file, stamp]) => stampOf(file) !== stamp);
    if (changed.length === 0) return true;
    if (changed.some(([file]) => file !== path) || !fs.existsSync(path)) return false;
    return (await checksumOf(path, 0, length)) === checksum;
  }
}
