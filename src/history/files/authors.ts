/** Who made a change, and in which turn. */
import {
  type Checkpoint,
  type Epoch,
  NO_EPOCH,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  UNKNOWN_SESSION,
} from '../../store/index.js';
import type { Author } from '../../api/results/index.js';
import type { Turning } from './trail.js';

const NOBODY = { session: null, turn: null, prompt: null };

export class Authors {
  /** Each session's checkpoints that belong to a turn, oldest first. */
  readonly #marks = new Map<SessionNumber, Checkpoint[]>();

  constructor(private readonly reader: Reader) {
    for (const checkpoint of reader.checkpoints.all().sort((a, b) => a.epoch - b.epoch)) {
      const { session, turn } = checkpoint;
      if (session && turn && !this.#marks.get(session)?.push(checkpoint))
        this.#marks.set(session, [checkpoint]);
    }
  }

  of({ source, state, before, after, earlier }: Turning): Author {
    const { epochs, sessions, floor = NO_EPOCH } = this.reader;
    // A fork that hides paths knows nothing of the turns before it, whose prompts may quote what is hidden.
    if (source <= floor) return { kind: 'mount', ...NOBODY };
    if (epochs.madeFrom(source) ?? epochs.takenBackAt(source))
      return { kind: epochs.boundaryAt(source) === 'merge' ? 'merge' : 'restore', ...NOBODY };
    const writers = this.reader
      .writersBetween(earlier.state, state, (after ?? before)!.ino)
      .filter((writer) => writer !== UNKNOWN_SESSION);
    const ids = writers.sort((a, b) => a - b).map((writer) => sessions.numbered(writer)?.id ?? null);
    if (writers.length > 1) return { kind: 'several', ...NOBODY, sessions: ids };
    const [writer = NO_SESSION] = writers;
    if (writer !== NO_SESSION) return { kind: 'session', session: ids[0]!, ...this.#turnAt(writer, source) };
    return { kind: this.#isImport(source) ? 'mount' : 'person', ...NOBODY };
  }

  #isImport(epoch: Epoch): boolean {
    const { epochs, checkpoints } = this.reader;
    const checkpoint = checkpoints.at(epoch);
    return (
      epochs.parentOf(epoch) === NO_EPOCH ||
      (checkpoint?.kind === 'safety' && checkpoint.name.startsWith('mount-'))
    );
  }

  /** A turn holds what its session writes until the next begins. Where checkpoints are missing, it may not be known. */
  #turnAt(session: SessionNumber, epoch: Epoch): Pick<Author, 'turn' | 'prompt'> {
    const marks = this.#marks.get(session) ?? [];
    const at = marks.findLastIndex((mark) => mark.epoch < epoch);
    const [last, next] = [marks[at], marks[at + 1]];
    const nextTurn = next?.turn ?? this.reader.sessions.numbered(session)!.turns + 1;
    const isUnbroken =
      !next || next.edge === 'start' ? nextTurn <= (last?.turn ?? 0) + 1 : nextTurn === last?.turn;
    const isInNext = !isUnbroken && next?.edge !== 'start' && nextTurn === (last?.turn ?? 0) + 1;
    const turn = isUnbroken ? last?.turn : isInNext ? nextTurn : undefined;
    const first = marks.find((mark) => mark.turn === turn);
    return {
      turn: turn ?? null,
      prompt: (first && this.reader.checkpoints.detailsOf(first).message) ?? null,
    };
  }
}
