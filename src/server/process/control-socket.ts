import { once, setMaxListeners } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { spelled } from '../../api/operation.js';
import { operations } from '../../api/operations/index.js';
import { encodeMessage, MessageReader, type Response, toFailure } from '../../api/wire.js';
import { settling } from '../../history/apply/settle.js';
import { socketPath } from '../../home/socket.js';
import { type BranchId, MAIN, NotFetched } from '../../store/index.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import { controlRequests } from '../../system/latencies.js';
import { NO_TAG } from '../../system/tags.js';
import { Requester } from '../../system/tasks.js';
import type { Call, Server } from '../handlers/call.js';
import { dispatch } from '../handlers/index.js';
import { NAMES } from '../remotes/remotes.js';

const envelope = z.object({
  id: z.int().min(0),
  method: z.string().max(100),
  branch: z
    .int()
    .transform((id) => id as BranchId)
    .optional(),
  tag: z.number().optional(),
  zone: z.string().max(1000).nullish(),
  tellWaits: z.boolean().optional(),
  params: z.unknown(),
});
type Envelope = z.output<typeof envelope>;

/** One connection. */
interface Client {
  socket: net.Socket;
  /** Aborted when it has ended. */
  signal: AbortSignal;
  /** Of the requests that have yet to be answered. */
  requesters: Set<Requester>;
}

/** These read no tree, or see to an outline themselves. */
const BEFORE_ALL_NAMES = [
  'ping',
  'status',
  'counters',
  'restart',
  'mount',
  'unmount',
  'untilUnmounted',
  'pull',
  'becomeClone',
  'offerHistory',
  'thinHistory',
];
const NOTICE_MS = 1000;
const STATUS_PATIENCE_MS = 1500;

/** Writing nothing fails at once if the other end has closed, while the event may wait behind a long task. */
function isGone(socket: net.Socket): boolean {
  if (socket.writable && socket.writableLength === 0) socket.write('');
  return !socket.writable;
}

/** Says each thing that a request is found waiting for, once. */
function reportWaits(requester: Requester, say: (what: string) => void): NodeJS.Timeout {
  let said: string | undefined;
  return setInterval(() => {
    const what = requester.obstacle?.();
    if (what !== undefined && what !== said) say((said = what));
  }, NOTICE_MS);
}

/** Clients take a late answer to `ping` or `status` for a server that is stuck. */
async function holdBack(method: string, until: () => Promise<unknown> | undefined): Promise<void> {
  const event = method === 'ping' ? undefined : until();
  await (event && method === 'status' ? Promise.race([event, sleep(STATUS_PATIENCE_MS)]) : event);
}

async function drained(socket: net.Socket, signal: AbortSignal): Promise<void> {
  await once(socket, 'drain', { signal }).catch(() => {});
}

/** The control socket. It lies in a directory that only its owner can enter. */
export class ControlServer {
  readonly #listener = net.createServer((socket) => this.#accept(socket));
  readonly #sockets = new Set<net.Socket>();
  #running = 0;
  #closed = false;
  isLeaving = false;

  /** `onQuiet` is called whenever a client has left or a request has ended. */
  constructor(
    private readonly server: Server,
    private readonly onQuiet: () => void,
  ) {}

  get isIdle(): boolean {
    return this.#running === 0 && (this.#sockets.size === 0 || this.server.workspace.forgotten);
  }

  async listen(): Promise<void> {
    const path = socketPath(fs.openSync(this.server.workspace.folder.path, 'r'));
    fs.rmSync(path, { force: true });
    await once(this.#listener.listen(path), 'listening');
    fs.chmodSync(path, 0o600);
  }

  /** Stops listening. From now on a request is not begun, and its client is told to ask the next server. */
  turnAway(): void {
    this.isLeaving = true;
    this.#listener.close();
  }

  /** Resolves when the answers given so far have been sent. What is still running gets none: its store is closing. */
  async close(): Promise<void> {
    await setImmediate();
    this.#closed = true;
    await Promise.all(
      [...this.#sockets].map((socket) => new Promise((resolve) => socket.write('', resolve))),
    );
  }

  #accept(socket: net.Socket): void {
    const reader = new MessageReader('request');
    const gone = new AbortController();
    const client = { socket, signal: gone.signal, requesters: new Set<Requester>() };
    this.#sockets.add(socket.setMaxListeners(0));
    setMaxListeners(0, gone.signal);
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      for (const requester of client.requesters) requester.leave();
      gone.abort();
      this.#sockets.delete(socket);
      this.onQuiet();
    });
    socket.on('data', (chunk) => {
      try {
        for (const message of reader.push(chunk)) void this.#answer(client, envelope.parse(message));
      } catch (err) {
        this.server.workspace.store.log.warn({ err }, 'dropped a client that sent a malformed message');
        socket.destroy();
      }
    });
  }

  async #answer({ socket, signal, requesters }: Client, request: Envelope): Promise<void> {
    const { id, method, tellWaits } = request;
    if (this.server.workspace.hasMoved) this.server.restart();
    if (this.isLeaving) return void socket.write(encodeMessage({ id, again: true } satisfies Response));
    const send = (response: Response): boolean =>
      this.#closed || !socket.writable || socket.write(encodeMessage(response));
    const requester = new Requester(`another command (${spelled(method, '-')})`, () => isGone(socket));
    const emit: Call['emit'] = (event) => (send({ id, event }) ? undefined : drained(socket, signal));
    const note = (text: string): void => void (tellWaits && send({ id, note: text }));
    const notices = tellWaits ? reportWaits(requester, (waitingFor) => send({ id, waitingFor })) : undefined;
    requesters.add(requester);
    this.#running++;
    const startedAt = performance.now();
    try {
      send({ id, result: await this.#run(request, { requester, emit, note, signal }) });
    } catch (err) {
      if (!(err instanceof EpochfsError) && !signal.aborted && socket.writable)
        this.server.workspace.store.log.error({ err, method }, 'a command failed');
      send({ id, failure: toFailure(toEpochfsError(err)) });
    }
    if (Object.hasOwn(operations, method)) controlRequests.add(method, performance.now() - startedAt);
    requesters.delete(requester);
    clearInterval(notices);
    this.#running--;
    this.onQuiet();
  }

  async #run(
    { method, branch = MAIN, tag = NO_TAG, zone, params }: Envelope,
    client: Pick<Call, 'requester' | 'emit' | 'note' | 'signal'>,
  ): Promise<unknown> {
    const [{ workspace }, { requester }] = [this.server, client];
    const { store, turns } = workspace;
    if (method !== 'ping') await requester.waitFor("free space on the store's disk", store.outage);
    await holdBack(method, () => turns.endDead(requester));
    if (workspace.remotes.outline && !BEFORE_ALL_NAMES.includes(method))
      await requester.waitFor(NAMES, workspace.remotes.outline.all());
    requester.confirm();
    const result = await store.withReader(async (reader) => {
      let hasEmitted = false;
      const emit: Call['emit'] = (event) => {
        reader.requireUnpurged();
        hasEmitted = true;
        return client.emit(event);
      };
      const call = {
        ...this.server,
        ...client,
        mount: workspace.mountOf(branch),
        reader,
        tag,
        zone: zone ?? undefined,
        emit,
      };
      // A request that meets data which is still on a remote starts again, unless it has done something.
      for (let attempt = 1; ; attempt++) {
        try {
          return await dispatch(call, method, params);
        } catch (error) {
          if (!(error instanceof NotFetched) || hasEmitted || requester.isCommitted) throw error;
          await workspace.remotes.fetcher.fetchFor(reader, error.chunk, attempt);
        } finally {
          reader.requireUnpurged();
        }
      }
    }, requester);
    // An answer may tell of another's step, and whoever has heard of one must read its files.
    await holdBack(method, () => {
      const steps = workspace.mounts.flatMap(({ live }) => settling(live) ?? []);
      return steps.length > 0
        ? requester.waitFor('the kernel to drop the files that changed', Promise.all(steps))
        : undefined;
    });
    return result;
  }
}
