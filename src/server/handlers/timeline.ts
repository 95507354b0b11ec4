/** What the server does for the review page. */
import type { Params } from '../../api/operations/index.js';
import type { Timeline, TimelineDirectory, TimelineEntry } from '../../api/results/index.js';
import { isUndone, type Mark, walkBack } from '../../history/lineage.js';
import { idOf } from '../../history/refs.js';
import { isBeforeWork, sessionsAtWork } from '../../history/sessions.js';
import {
  type Checkpoint,
  type Epoch,
  NO_SESSION,
  type SessionNumber,
  type Store,
} from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Call, Handlers } from './call.js';
import { describeCheckpoint } from './describe.js';

const MESSAGE_LENGTH = 1000;
const LISTED_SESSIONS = 200;

type Test = (checkpoint: Checkpoint) => boolean;

/** The checkpoints whose changes a tree still has, newest first. */
function* keptBy(store: Store, head: Epoch): Generator<Checkpoint> {
  const marks: Mark[] = [];
  for (const epoch of walkBack(store, head, marks)) {
    const checkpoint = store.checkpoints.at(epoch);
    if (checkpoint && !isUndone(store, marks, checkpoint)) yield checkpoint;
  }
}

function followedBy(store: Store, epoch: Epoch, counts: Test = () => true): Checkpoint | undefined {
  for (const checkpoint of keptBy(store, epoch))
    if (checkpoint.epoch !== epoch && counts(checkpoint)) return checkpoint;
  return undefined;
}

function standings({
  workspace: { store, mounts },
  mount,
}: Call): (checkpoint: Checkpoint) => TimelineEntry['standing'] {
  const kept = new Map(mounts.map((one) => [one, new Set(keptBy(store, one.live.branch.head))]));
  return (checkpoint) => {
    if (kept.get(mount)!.has(checkpoint)) return 'current';
    if (store.epochs.sees(mount.live.branch.head, checkpoint.epoch)) return 'undone';
    return [...kept.values()].some((set) => set.has(checkpoint)) ? 'elsewhere' : 'abandoned';
  };
}

/** All checkpoints, with where each session and each turn begins. */
class Index {
  readonly newestFirst: Checkpoint[];
  /** In the order of their latest checkpoints. */
  readonly #sessionStarts = new Map<SessionNumber, Checkpoint>();
  readonly #firstTurns = new Map<SessionNumber, Checkpoint>();
  readonly #turnStarts = new Map<string, Checkpoint>();

  constructor(
    private readonly store: Store,
    private readonly standingOf: (checkpoint: Checkpoint) => TimelineEntry['standing'],
    private readonly isListed: Test,
  ) {
    this.newestFirst = store.checkpoints.all().toSorted((a, b) => b.epoch - a.epoch);
    for (const checkpoint of this.newestFirst) {
      const { session, turn, edge } = checkpoint;
      if (session) this.#sessionStarts.set(session, checkpoint);
      if (session && turn) this.#firstTurns.set(session, checkpoint);
      if (edge === 'start') this.#turnStarts.set(`${session}/${turn}`, checkpoint);
    }
  }

  startOf(session: SessionNumber | undefined, turn: number | undefined): Checkpoint | undefined {
    return this.#turnStarts.get(`${session}/${turn}`);
  }

  sessions(): Timeline['sessions'] {
    return [...this.#sessionStarts.keys()].slice(0, LISTED_SESSIONS).map((number) => ({
      id: this.store.sessions.numbered(number)!.id,
      message: this.#messageOf(this.#firstTurns.get(number)),
    }));
  }

  describe(checkpoint: Checkpoint | undefined): TimelineEntry | null {
    if (!checkpoint) return null;
    const { store } = this;
    const { metadata, parent, only, ...info } = describeCheckpoint(store, checkpoint);
    const [follows, base] = [followedBy(store, checkpoint.epoch, this.isListed), this.#baseOf(checkpoint)];
    return {
      id: idOf(checkpoint),
      ...info,
      message: this.#messageOf(checkpoint),
      follows: follows ? idOf(follows) : null,
      base: base ? idOf(base) : null,
      sessionStart: idOf(this.#sessionStartOf(checkpoint)),
      fork: store.branches.find(checkpoint.branch)?.fork?.path ?? null,
      standing: this.standingOf(checkpoint),
    };
  }

  #baseOf({ session, turn, edge, epoch }: Checkpoint): Checkpoint | undefined {
    return (edge === 'end' ? this.startOf(session, turn) : undefined) ?? followedBy(this.store, epoch);
  }

  #sessionStartOf({ session }: Checkpoint): Checkpoint {
    const first = this.#sessionStarts.get(session ?? NO_SESSION);
    if (!first) return this.newestFirst.at(-1)!;
    return isBeforeWork(first) ? first : (this.#baseOf(first) ?? first);
  }

  #messageOf(checkpoint: Checkpoint | undefined): string | null {
    const message = checkpoint && this.store.checkpoints.detailsOf(checkpoint).message;
    return message?.slice(0, MESSAGE_LENGTH) ?? null;
  }
}

function rewound({ mount: { live } }: Call, index: Index): Timeline['rewound'] {
  const step = live.branch.redo.at(-1);
  const [from, to] = [step?.state, step?.target].map((epoch) => live.store.checkpoints.at(epoch));
  if (!from || !to) return null;
  const { paths, session } = step!.scope ?? {};
  return {
    from: idOf(from),
    to: index.describe(to)!,
    paths: paths?.map(toText) ?? null,
    session: live.store.sessions.numbered(session)?.id ?? null,
  };
}

function directories({ workspace }: Call): TimelineDirectory[] {
  return workspace.mounts
    .filter(({ live }) => !live.branch.fork?.throwaway)
    .map((mount) => {
      const { fork, redo } = mount.live.branch;
      const start = fork && workspace.store.checkpoints.at(fork.setUp?.at(-1)?.after ?? fork.base);
      return {
        path: mount.path,
        mounted: mount.isMounted,
        origin: fork ? workspace.mountOf(fork.origin).path : null,
        start: start ? idOf(start) : null,
        checkpointCount: fork ? workspace.forks.checkpointsOf(mount).length : 0,
        canRedo: redo.length > 0,
      };
    });
}

/** The checkpoint need not exist any more. */
function cursorOf(before: string | undefined): number {
  const epoch = before === undefined ? Infinity : Number(/^epoch\/(\d{1,15})$/.exec(before)?.[1]);
  if (!Number.isNaN(epoch)) return epoch;
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    'before: must be the id of a checkpoint',
    'give the `next` of a page',
  );
}

function timeline(call: Call, { session, before, limit }: Params<'timeline'>): Timeline {
  const { store, branch } = call.mount.live;
  const wanted = session === undefined ? undefined : (store.sessions.named(session)?.number ?? -1);
  const isListed: Test = (checkpoint) => wanted === undefined || checkpoint.session === wanted;
  const index = new Index(store, standings(call), isListed);
  const listed = index.newestFirst.filter(isListed);
  const cursor = cursorOf(before);
  const rest = listed.filter(({ epoch }) => epoch < cursor);
  return {
    path: call.mount.path,
    mounted: call.mount.isMounted,
    head: index.describe(followedBy(store, branch.head)),
    openTurns: sessionsAtWork(store, branch).map(({ id, number, turns }) => ({
      session: id,
      turn: turns,
      start: index.describe(index.startOf(number, turns)),
    })),
    rewound: rewound(call, index),
    directories: directories(call),
    sessions: index.sessions(),
    checkpoints: rest.slice(0, limit).map((checkpoint) => index.describe(checkpoint)!),
    total: listed.length,
    next: rest.length > limit ? idOf(rest[limit - 1]!) : null,
  };
}

/** Cheap, and different whenever the timeline is. Pins, handoffs, forks and the death of a turn's process raise no event. */
function timelineVersion(call: Call): string {
  const { store, mounts } = call.workspace;
  const { checkpoints } = store;
  return JSON.stringify([
    process.pid,
    checkpoints.revision,
    checkpoints
      .all()
      .flatMap(({ epoch, pinned, label }) =>
        pinned || label !== undefined ? [epoch, pinned, label !== undefined] : [],
      ),
    mounts.map(({ isMounted, live }) => [isMounted, live.branch.former, live.branch.redo.length]),
    sessionsAtWork(store, call.mount.live.branch).map(({ number, turns }) => [number, turns]),
  ]);
}

export const timelines = { timeline, timelineVersion } satisfies Partial<Handlers>;
