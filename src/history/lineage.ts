/** The history that a tree still has: its epochs, less what revert, undo and redo have taken back. */
import {
  type Checkpoint,
  type Epoch,
  NO_EPOCH,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  type TakenBack,
} from '../store/index.js';

type History = Pick<Reader, 'epochs' | 'checkpoints'>;

/** What the application at an epoch took back. */
export interface Mark extends TakenBack {
  at: Epoch;
}

/** From one whole tree that the store keeps to the next. */
export interface Span {
  from: Epoch;
  to: Epoch;
  /** Those between the two that have changes, oldest first. */
  epochs: Epoch[];
}

/** Whether the store keeps all of this epoch's tree for as long as the checkpoints around it. */
export function isWholeTree({ epochs, checkpoints }: History, epoch: Epoch): boolean {
  return (checkpoints.at(epoch) ?? epochs.boundaryAt(epoch)) !== undefined;
}

/** Everything went back, so the history goes on at the mark's epoch. */
export function isJump({ session, until, reverses }: TakenBack): boolean {
  return session === NO_SESSION && until === undefined && reverses === undefined;
}

/** Whether it took back what this writer's processes did in this epoch. */
export function takesBack(mark: Mark, epoch: number, writer: SessionNumber): boolean {
  const isInRange = mark.reverses === undefined && mark.epoch < epoch && epoch <= (mark.until ?? mark.at);
  return isInRange && (mark.session === NO_SESSION || mark.session === writer);
}

/** Whether it took back an application. The undo of a turn does not: it covers only what processes wrote. */
export function reverses(mark: Mark, { at, session }: Pick<Mark, 'at' | 'session'>): boolean {
  return mark.reverses === at || (mark.until === undefined && takesBack(mark, at, session));
}

/** The epochs that a tree has, newest first. Each mark that still holds is added to `marks` as its epoch is reached. */
export function* walkBack(
  { epochs, checkpoints }: History,
  head: Epoch,
  marks: Mark[] = [],
): Generator<Epoch> {
  const floors = checkpoints.floors();
  for (let at = head; at !== NO_EPOCH;) {
    const takenBack = epochs.takenBackAt(at);
    const mark = takenBack && { ...takenBack, at };
    const holds = mark !== undefined && !marks.some((later) => reverses(later, mark));
    if (holds) marks.push(mark);
    yield at;
    if (floors.includes(at)) return;
    at = holds && isJump(mark) ? mark.epoch : epochs.parentOf(at);
  }
}

/** Whether the tree no longer has the changes that a checkpoint of its line was taken for. */
export function isUndone(
  { epochs }: History,
  marks: Mark[],
  { epoch, session, edge, kind }: Checkpoint,
): boolean {
  const covers = (at: number): boolean => marks.some((mark) => takesBack(mark, at, session!));
  if (session) return covers(epoch) && (edge !== 'start' || covers(epoch + 1));
  const savedFor = (mark: Mark): boolean => mark.reverses === undefined && epochs.parentOf(mark.at) === epoch;
  return kind === 'safety' && marks.some(savedFor);
}

export class Lineage {
  /** Oldest first. */
  readonly spans: Span[] = [];
  readonly marks: Mark[] = [];

  /** `head` is a whole tree, and so is `stop`, at which a span ends too. */
  constructor(
    private readonly history: History,
    readonly head: Epoch,
    stop?: Epoch,
  ) {
    let open = { to: head, epochs: [] as Epoch[] };
    for (const epoch of walkBack(history, head, this.marks)) {
      if (epoch !== head && (epoch === stop || isWholeTree(history, epoch))) {
        this.spans.push({ from: epoch, to: open.to, epochs: open.epochs.reverse() });
        open = { to: epoch, epochs: [] };
      }
      if (history.epochs.hasChanges(epoch)) open.epochs.push(epoch);
    }
    this.spans.reverse();
  }

  /** Oldest first. */
  checkpoints(): Checkpoint[] {
    return [...this.spans.map(({ from }) => from), this.head].flatMap(
      (epoch) => this.history.checkpoints.at(epoch) ?? [],
    );
  }

  /** Whether epochfs made this epoch's changes, and no process did. */
  isApplication(epoch: Epoch): boolean {
    const { epochs } = this.history;
    return epochs.takenBackAt(epoch) !== undefined || (epochs.boundaryAt(epoch) ?? 'writers') !== 'writers';
  }

  /** With `git`, only if what it did to git went back too. */
  isTakenBack(epoch: number, writer: SessionNumber, git = false): boolean {
    return this.marks.some(
      (mark) => (mark.git === true || !git) && !isJump(mark) && takesBack(mark, epoch, writer),
    );
  }

  /** Whether these changes were taken back, or took others back, and all of that happened after `start`. */
  cancelsOut(epoch: Epoch, writer: SessionNumber, start: Epoch): boolean {
    const isApplication = this.isApplication(epoch);
    const cancels = (mark: Mark): boolean =>
      mark.at === epoch ||
      (isApplication ? reverses(mark, { at: epoch, session: writer }) : takesBack(mark, epoch, writer));
    return this.marks.some(
      (mark) => !isJump(mark) && (mark.reverses ?? mark.epoch + 1) > start && cancels(mark),
    );
  }

  /** Whether it lies between an undo and its redo. */
  isDetour(epoch: Epoch): boolean {
    return this.marks.some(
      (mark) => mark.reverses !== undefined && mark.reverses <= epoch && epoch < mark.at,
    );
  }

  isReversed(application: Epoch): boolean {
    return this.marks.some((mark) => mark.reverses === application);
  }
}
