/** Keeps the timeline current, and says when the live tree has changed. */
import { batch, signal } from '@preact/signals';
import pLimit from 'p-limit';
import type { Timeline } from '../../api/results/index.js';
import { address, type ApiError, get, openEvents, toApiError } from './api.js';

const FILES_EVERY_MS = 400;
const RECONNECT_MS = 1000;
/** An event comes at least every few seconds. */
const SILENCE_MS = 8000;

export const timeline = signal<Timeline | null>(null);
export const failure = signal<ApiError | null>(null);
export const connected = signal(true);
/** Whether the workspace's server does, behind `epochfs ui`. */
export const serverAnswers = signal(true);
/** The session that the page is limited to. */
export const session = signal(address.get('session') || undefined);
/** Differs after each change to the live tree. */
export const snapshot = signal(crypto.randomUUID());

const queue = pLimit(1);
let filesTimer: ReturnType<typeof setTimeout> | undefined;

async function withNextPage(loaded: Timeline, wanted: string | undefined): Promise<Timeline> {
  const { checkpoints, next } = await get<Timeline>('checkpoints', { session: wanted, before: loaded.next });
  return { ...loaded, checkpoints: [...loaded.checkpoints, ...checkpoints], next };
}

function update(load: (wanted: string | undefined) => Promise<Timeline>): Promise<void> {
  return queue(async () => {
    const wanted = session.peek();
    try {
      const loaded = await load(wanted);
      if (wanted === session.peek()) batch(() => ([timeline.value, failure.value] = [loaded, null]));
    } catch (error) {
      failure.value = toApiError(error);
    }
  });
}

/** Loads as much again as had been loaded, so that the list stays where it is. */
export function reload(atLeast?: number): Promise<void> {
  return update(async (wanted) => {
    const depth = atLeast ?? timeline.peek()?.checkpoints.length ?? 0;
    let loaded = await get<Timeline>('checkpoints', { session: wanted });
    while (loaded.next && loaded.checkpoints.length < depth) loaded = await withNextPage(loaded, wanted);
    return loaded;
  });
}

export function loadMore(): void {
  if (timeline.peek()?.next && queue.activeCount + queue.pendingCount === 0)
    void update((wanted) => withNextPage(timeline.peek()!, wanted));
}

function refresh(): void {
  if (queue.pendingCount === 0) void reload();
}

function noteFiles(): void {
  filesTimer ??= setTimeout(() => {
    filesTimer = undefined;
    snapshot.value = crypto.randomUUID();
  }, FILES_EVERY_MS);
}

/** A hidden tab lets go: a browser has few connections for each server, and nobody needs its comparisons. */
export function follow(): void {
  let events: EventSource | undefined;
  let watchdog: ReturnType<typeof setTimeout> | undefined;
  const expectEvents = (): void => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => (connected.value = false), SILENCE_MS);
  };
  const hear = (answers: boolean): void => {
    expectEvents();
    if (answers && failure.peek()) refresh();
    [connected.value, serverAnswers.value] = [true, answers];
  };
  const connect = (): void => {
    events?.close();
    clearTimeout(watchdog);
    if (document.hidden || failure.peek()?.code === 'UNAUTHORIZED') return;
    events = openEvents();
    events.addEventListener('checkpoints', refresh);
    events.addEventListener('files', noteFiles);
    events.addEventListener('answers', () => hear(true));
    events.addEventListener('silent', () => hear(false));
    expectEvents();
    events.onerror = (): void => {
      events!.close();
      connected.value = false;
      // An EventSource does not say why it failed.
      refresh();
      setTimeout(connect, RECONNECT_MS);
    };
  };
  document.addEventListener('visibilitychange', connect);
  refresh();
  connect();
}
