import {
  type Epoch,
  type Ino,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  UNKNOWN_SESSION,
} from '../../store/index.js';
import { type Mark, reverses, takesBack } from '../lineage.js';
import { type PathChange, type Side, sidesOf } from './diff.js';

/** An inode or a name, since saving a file often replaces its inode. */
type Key = Ino | string;

const FEW_SIDES = 32;

interface Write {
  epoch: Epoch;
  writers: readonly SessionNumber[];
  /** Set if it took back earlier writes on the same way, and so is nobody's work. */
  mark?: Mark;
}

/** Who changed each key along one line of history. */
class Line {
  readonly #writes = new Map<Key, Write[]>();

  /** `path` is oldest first, and lies below `start`. */
  static async along(reader: Reader, path: Epoch[], start: Epoch): Promise<Line> {
    const { epochs, checkpoints } = reader;
    const line = new Line();
    for (const epoch of path.filter((epoch) => epochs.hasChanges(epoch))) {
      const takenBack = epochs.takenBackAt(epoch);
      // Once a checkpoint is deleted, collection may pass its writers on to later epochs.
      const target = checkpoints.at(takenBack?.epoch)?.epoch;
      const isOnLine = target !== undefined && target >= start && epochs.sees(epoch, target);
      const mark = isOnLine ? { ...takenBack!, at: epoch } : undefined;
      await reader.visitRevisions(epoch, ({ ino, writers, links }) => {
        for (const key of [ino, ...links.map((link) => link.join('/'))])
          line.#add(key, { epoch, writers, mark });
      });
    }
    return line;
  }

  /** A change that has been undone does not count, and one that has been redone does again. */
  of(key: Key): SessionNumber[] {
    const marks: Mark[] = [];
    return (this.#writes.get(key) ?? []).toReversed().flatMap(({ epoch, writers, mark }) => {
      if (marks.some((later) => (mark ? reverses(later, mark) : later.reverses === epoch))) return [];
      if (mark) marks.push(mark);
      return mark ? [] : writers.filter((writer) => !marks.some((later) => takesBack(later, epoch, writer)));
    });
  }

  #add(key: Key, write: Write): void {
    if (!this.#writes.get(key)?.push(write)) this.#writes.set(key, [write]);
  }
}

/** Who changed what between two epochs. */
export class Writers {
  private constructor(private readonly lines: Line[]) {}

  /** If the `sides` that it will be asked about are given and few, it reads only the epochs that concern them. */
  static async between(reader: Reader, a: Epoch, b: Epoch, sides?: Side[]): Promise<Writers> {
    const { epochs, sessions } = reader;
    if (sessions.count === 0) return new Writers([]);
    const start = epochs.commonTo(reader.pin(a), reader.pin(b));
    const concerned =
      sides && sides.length <= FEW_SIDES && Math.max(a, b) - start > FEW_SIDES
        ? reader.epochsTouching(
            sides.flatMap(({ ino, carrier = ino }) => [ino, carrier]),
            sides.map(({ link }) => link),
          )
        : epochs.between(a, b);
    const path = [...concerned].filter((epoch) => epoch > start).sort((one, other) => one - other);
    const lineTo = (end: Epoch): Promise<Line> =>
      Line.along(
        reader,
        path.filter((epoch) => epochs.sees(end, epoch)),
        start,
      );
    return new Writers([await lineTo(a), await lineTo(b)]);
  }

  /** Stores to a shared mapping are taken for those of whoever else wrote the file. */
  of(change: PathChange): SessionNumber[] {
    const keys = sidesOf(change).flatMap(({ ino, link, carrier = ino }) => [ino, carrier, link.join('/')]);
    const sessions = new Set(this.lines.flatMap((line) => keys.flatMap((key) => line.of(key))));
    sessions.delete(UNKNOWN_SESSION);
    return sessions.size > 0 ? [...sessions].sort((a, b) => a - b) : [NO_SESSION];
  }
}
