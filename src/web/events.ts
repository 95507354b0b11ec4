/** Server-sent events. They say only that something changed; the client asks for what it shows. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { SSEStreamingApi } from 'hono/streaming';
import type { WatchEvent } from '../api/results/index.js';
import type { Client } from '../sdk/client.js';
import { codeOf } from '../system/errors.js';
import { within } from '../system/tasks.js';

const GATHER_MS = 100;
/** How often to look for what raises no event, and to try again after an unmount or a restart. */
const POLL_MS = 1000;
const PATIENCE_MS = 3000;

/** Follows the workspace through unmounts and restarts. `ready` comes after each. */
async function follow(
  client: Client,
  signal: AbortSignal,
  onEvent: (event: WatchEvent) => void,
): Promise<void> {
  while (!signal.aborted) {
    try {
      for await (const event of client.stream('watch', {}, signal)) onEvent(event);
    } catch {
      // The timeline's version shows the same failure, and the client then gets its cause by asking.
    }
    await sleep(POLL_MS);
  }
}

export async function sendEvents(client: Client, stream: SSEStreamingApi): Promise<void> {
  const gone = new AbortController();
  stream.onAbort(() => gone.abort());
  let [filesChanged, pollAt, version] = [false, 0, ''];
  void follow(client, gone.signal, ({ type }) => {
    if (type === 'change' || type === 'ready') filesChanged = true;
    if (type !== 'change') pollAt = 0;
  });
  let asking: Promise<string> | undefined;
  const send = (event: string): Promise<void> => stream.writeSSE({ event, data: '{}', retry: POLL_MS });
  while (!gone.signal.aborted) {
    if (Date.now() >= pollAt) {
      pollAt = Date.now() + POLL_MS;
      asking ??= client.call('timelineVersion', {}).catch((error: unknown) => codeOf(error)!);
      const now = await within(PATIENCE_MS, asking).catch(() => undefined);
      await send(now === undefined || now === 'SERVER_UNAVAILABLE' ? 'silent' : 'answers');
      if (now === undefined) continue;
      if (now !== version) await send('checkpoints');
      [version, asking] = [now, undefined];
    }
    if (filesChanged) {
      filesChanged = false;
      await send('files');
    }
    await sleep(GATHER_MS);
  }
}
