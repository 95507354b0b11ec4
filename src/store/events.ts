/** What observers are told. Each event comes just after the change, before anything else has happened. */
import type { JournalRecord, Naming, RecordOf } from './journal/records.js';
import type { State } from './tree/state.js';
import {
  type BranchId,
  type Checkpoint,
  type Epoch,
  type Ino,
  type Link,
  NO_EPOCH,
  type Session,
} from './types.js';

/** One edit of a live tree. */
export class EditEvent {
  readonly type = 'edit';
  readonly #state: State;
  readonly #record: RecordOf<'edit'>;

  constructor(state: State, record: RecordOf<'edit'>) {
    this.#state = state;
    this.#record = record;
  }

  get branch(): BranchId {
    return this.#record[1];
  }

  /** Visits each inode that changed, with the name that it lost if it did. Unlike `links`, it looks nothing up. */
  forEachChanged(visit: (ino: Ino, lost?: Link) => void): void {
    for (const mutation of this.#record[5]) {
      if (mutation[0] === 'unlink') visit(mutation[1], [mutation[2], mutation[3]]);
      else if (mutation[0] !== 'adopt' && mutation[0] !== 'release') visit(mutation[1]);
    }
  }

  /** The names that came or went, and those of the inodes that changed. Ask before the observer returns. */
  links(): Link[] {
    const { head } = this.#state.branch(this.branch);
    return this.#record[5].flatMap((mutation): readonly Link[] => {
      if (mutation[0] === 'link' || mutation[0] === 'unlink') return [[mutation[2], mutation[3]]];
      if (mutation[0] === 'adopt' || mutation[0] === 'release') return [];
      return this.#state.inodes.get(head, mutation[1])?.links ?? [];
    });
  }
}

export type StoreEvent =
  | EditEvent
  | { type: 'seal' | 'moment' | 'settled' | 'connect' | 'fork' | 'close'; branch: BranchId }
  | { type: 'rollback'; branch: BranchId; target: Epoch }
  /** A revert, undo, redo or merge. `target` is where undo now resumes, if that has changed. */
  | { type: 'apply'; branch: BranchId; target: Epoch | undefined; isMerge: boolean }
  /** A checkpoint that is taken for a rollback, say, comes before that. */
  | { type: 'checkpoint' | 'handoff' | 'pin'; checkpoint: Checkpoint }
  | { type: 'session'; session: Session }
  | { type: 'delete' | 'delete-moments' | 'purge' | 'exclusions' }
  /** A reader has let go of a state that nothing else keeps. */
  | { type: 'abandoned' };

export type Observer = (event: StoreEvent) => void;

export function eventsOf(state: State, record: Exclude<JournalRecord, RecordOf<'edit'>>): StoreEvent[] {
  const about = (type: 'checkpoint' | 'handoff' | 'pin', epoch = NO_EPOCH): StoreEvent[] => {
    const checkpoint = state.checkpoints.at(epoch);
    return checkpoint ? [{ type, checkpoint }] : [];
  };
  const taken = (naming: Naming | null): StoreEvent[] => about('checkpoint', naming?.[0].epoch);
  switch (record[0]) {
    case 'seal':
      return [...taken(record[3]), { type: 'seal', branch: record[1] }];
    case 'rollback':
      return [...taken(record[3]), { type: 'rollback', branch: record[1], target: record[4] }];
    case 'apply': {
      const [, branch, , naming, { resumes, merged }] = record;
      return [...taken(naming), { type: 'apply', branch, target: resumes?.epoch, isMerge: !!merged }];
    }
    case 'name':
      return taken(record[1]);
    case 'moment':
    case 'settled':
    case 'connect':
    case 'fork':
    case 'close':
      return [{ type: record[0], branch: record[1] }];
    case 'handoff':
    case 'pin':
      return about(record[0], record[1]);
    case 'mirrors':
    case 'graft':
    case 'extend':
    case 'fetched':
    case 'shared':
    case 'partial-moments':
    case 'set-up':
    case 'rules':
    case 'refusal':
      return [];
    case 'session':
      return [{ type: 'session', session: record[1] }];
    case 'delete':
    case 'delete-moments':
    case 'exclusions':
    case 'purge':
      return [{ type: record[0] }];
  }
}
