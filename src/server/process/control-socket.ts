import { once, setMaxListeners } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { encodeMessage, MessageReader, type Response, toFailure } from '../../api/wire.js';
import { socketPath } from '../../home/socket.js';
import { type BranchId, MAIN, type Reader } from '../../store/index.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import { NO_TAG } from '../../system/tags.js';
import type { Call, Server } from '../handlers/call.js';
import { dispatch } from '../handlers/index.js';

const envelope = z.object({
  id: z.int().min(0),
  method: z.string().max(100),
  branch: z
    .int()
    .transform((id) => id as BranchId)
    .optional(),
  tag: z.number().optional(),
  params: z.unknown(),
});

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
    this.#sockets.add(socket.setMaxListeners(0));
    setMaxListeners(0, gone.signal);
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      gone.abort();
      this.#sockets.delete(socket);
      this.onQuiet();
    });
    socket.on('data', (chunk) => {
      try {
        for (const message of reader.push(chunk))
          void this.#answer(socket, gone.signal, envelope.parse(message));
      } catch (err) {
        this.server.workspace.store.log.warn({ err }, 'dropped a client that sent a malformed message');
        socket.destroy();
      }
    });
  }

  async #answer(
    socket: net.Socket,
    signal: AbortSignal,
    { id, method, branch = MAIN, tag = NO_TAG, params }: z.output<typeof envelope>,
  ): Promise<void> {
    const { workspace } = this.server;
    if (workspace.hasMoved) this.server.restart();
    if (this.isLeaving) return void socket.write(encodeMessage({ id, again: true } satisfies Response));
    const send = (response: Response): boolean =>
      this.#closed || !socket.writable || socket.write(encodeMessage(response));
    const run = async (reader: Reader): Promise<unknown> => {
      const emit: Call['emit'] = (event) => {
        reader.requireUnpurged();
        return send({ id, event }) ? undefined : drained(socket, signal);
      };
      const call = { ...this.server, mount: workspace.mountOf(branch), reader, tag, emit, signal };
      try {
        return await dispatch(call, method, params);
      } finally {
        reader.requireUnpurged();
      }
    };
    this.#running++;
    try {
      await workspace.store.outage;
      await workspace.turns.endDead();
      send({ id, result: await workspace.store.withReader(run) });
    } catch (err) {
      if (!(err instanceof EpochfsError) && !signal.aborted)
        workspace.store.log.error({ err, method }, 'a command failed');
      send({ id, failure: toFailure(toEpochfsError(err)) });
    }
    this.#running--;
    this.onQuiet();
  }
}
