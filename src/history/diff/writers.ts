import {
  type Epoch,
  type Ino,
  NO_SESSION,
  type Reader,
  type Revision,
  type SessionNumber,
  UNKNOWN_SESSION,
} from '../../store/index.js';
import { type PathChange, sidesOf } from './diff.js';

/** An inode or a name, since saving a file often replaces its inode. */
type Key = Ino | string;

/** Who had changed each key by each epoch, along one line of history. */
class Line {
  readonly #marks = new Map<Key, [Epoch, SessionNumber[]][]>();

  /** `path` is oldest first. */
  static async along(reader: Reader, path: Epoch[]): Promise<Line> {
    const { epochs, checkpoints } = reader;
    const line = new Line();
    for (const epoch of path.filter((epoch) => epochs.hasChanges(epoch))) {
      // Once a checkpoint is deleted, collection may pass its writers on to later epochs.
      const target = checkpoints.at(epochs.resumptionAt(epoch)?.epoch)?.epoch;
      const isOnLine =
        target !== undefined && target >= epochs.parentOf(path[0]!) && epochs.sees(epoch, target);
      await reader.visitRevisions(epoch, (revision) =>
        line.#add(epoch, revision, isOnLine ? target : undefined),
      );
    }
    return line;
  }

  of(key: Key, until = Infinity): SessionNumber[] {
    return this.#marks.get(key)?.findLast(([epoch]) => epoch <= until)?.[1] ?? [];
  }

  /** What an undo or a redo restored is the work of whoever had written it by then, and of nobody since. */
  #add(epoch: Epoch, { ino, writers, links }: Revision, restoredTo: Epoch | undefined): void {
    for (const key of [ino, ...links.map((link) => link.join('/'))]) {
      const sessions = restoredTo ? this.of(key, restoredTo) : [...new Set([...this.of(key), ...writers])];
      if (!this.#marks.get(key)?.push([epoch, sessions])) this.#marks.set(key, [[epoch, sessions]]);
    }
  }
}

/** Who changed what between two epochs. */
export class Writers {
  private constructor(private readonly lines: Line[]) {}

  static async between(reader: Reader, a: Epoch, b: Epoch): Promise<Writers> {
    const { epochs, sessions } = reader;
    const path = sessions.count > 0 ? epochs.between(reader.pin(a), reader.pin(b)).reverse() : [];
    const upTo = (end: Epoch): Epoch[] => path.filter((epoch) => epochs.sees(end, epoch));
    return new Writers([await Line.along(reader, upTo(a)), await Line.along(reader, upTo(b))]);
  }

  /** Stores to a shared mapping are taken for those of whoever else wrote the file. */
  of(change: PathChange): SessionNumber[] {
    const keys = sidesOf(change).flatMap(({ ino, link, carrier = ino }) => [ino, carrier, link.join('/')]);
    const sessions = new Set(this.lines.flatMap((line) => keys.flatMap((key) => line.of(key))));
    sessions.delete(UNKNOWN_SESSION);
    return sessions.size > 0 ? [...sessions].sort((a, b) => a - b) : [NO_SESSION];
  }
}
