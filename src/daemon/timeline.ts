/** What the server does for the review page. */
import { idOf } from '../history/refs.js';
import { isTurnOpen } from '../history/sessions.js';
import { undoLineage } from '../history/undo.js';
import type { TurnRef } from '../protocol/history.js';
import type { Timeline, TimelineEntry } from '../protocol/timeline.js';
import type { Store } from '../store/store.js';
import { type Checkpoint, type Epoch, NO_SESSION } from '../store/types.js';
import { breathe } from '../system/tasks.js';
import type { Call, Methods } from './call.js';
import { describeCheckpoint } from './describe.js';

const MESSAGE_LENGTH = 1000;

function openTurnsOf({ mount: { live } }: Call): TurnRef[] {
  return live.store.state.sessions
    .all()
    .filter((session) => session.open?.branch === live.branch.id && isTurnOpen(session))
    .map(({ id, turns }) => ({ session: id, turn: turns }));
}

function followedBy(store: Store, epoch: Epoch): string | null {
  for (const earlier of undoLineage(store, epoch, NO_SESSION)) {
    const checkpoint = earlier === epoch ? undefined : store.state.checkpoints.at(earlier);
    if (checkpoint) return idOf(checkpoint);
  }
  return null;
}

/** The epochs whose changes a tree still has. An undo for one session takes back only that session's checkpoints. */
async function keptBy(store: Store, head: Epoch): Promise<Set<Epoch>> {
  const { epochs, checkpoints } = store.state;
  const kept = new Set(undoLineage(store, head, NO_SESSION));
  const undoers = new Set([...kept].flatMap((epoch) => epochs.resumptionAt(epoch)?.session || []));
  for (const session of undoers) {
    const own = new Set(undoLineage(store, head, session));
    for (const epoch of kept)
      if (checkpoints.at(epoch)?.session === session && !own.has(epoch)) kept.delete(epoch);
    await breathe();
  }
  return kept;
}

async function standings(call: Call): Promise<(checkpoint: Checkpoint) => TimelineEntry['standing']> {
  const { store, mounts } = call.workspace;
  const { head } = call.mount.live.branch;
  const here = await keptBy(store, head);
  const others: Set<Epoch>[] = [];
  for (const mount of mounts)
    if (mount !== call.mount) others.push(await keptBy(store, mount.live.branch.head));
  return ({ epoch }) => {
    if (here.has(epoch)) return 'current';
    if (store.state.epochs.sees(head, epoch)) return 'undone';
    return others.some((kept) => kept.has(epoch)) ? 'elsewhere' : 'abandoned';
  };
}

async function timeline(call: Call): Promise<Timeline> {
  const { store, branch } = call.mount.live;
  const all = store.state.checkpoints.all().sort((a, b) => b.epoch - a.epoch);
  const result: Timeline = {
    path: call.mount.path,
    mounted: call.mount.isMounted,
    head: followedBy(store, branch.head),
    openTurns: openTurnsOf(call),
    checkpoints: [],
  };
  const standingOf = await standings(call);
  for (const checkpoint of all) {
    const { name, kind, pinned, createdAt, message, session, turn, edge } = describeCheckpoint(
      store,
      checkpoint,
    );
    result.checkpoints.push({
      ...{ id: idOf(checkpoint), name, kind, pinned, createdAt, session, turn, edge },
      message: message && message.slice(0, MESSAGE_LENGTH),
      follows: followedBy(store, checkpoint.epoch),
      fork: store.state.branches.get(checkpoint.branch)?.fork?.path ?? null,
      standing: standingOf(checkpoint),
    });
    await breathe();
  }
  return result;
}

/** Cheap, and different whenever the timeline is. Pins, forks and the death of a turn's process raise no event. */
function timelineVersion(call: Call): string {
  const { store, mounts } = call.workspace;
  const { checkpoints } = store.state;
  return JSON.stringify([
    process.pid,
    checkpoints.revision,
    checkpoints.all().flatMap(({ pinned, epoch }) => (pinned ? epoch : [])),
    mounts.map(({ isMounted, live }) => [isMounted, live.branch.former]),
    openTurnsOf(call),
  ]);
}

export const timelines: Pick<Methods, 'timeline' | 'timelineVersion'> = { timeline, timelineVersion };
