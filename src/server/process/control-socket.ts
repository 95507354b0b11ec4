import { once, setMaxListeners } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { z } from 'zod';
import { envelope, type Method, schemas } from '../../api/requests.js';
import { socketPath } from '../../home/socket.js';
import { encodeMessage, MAX_REQUEST_BYTES, MessageReader, type Response, toFailure } from '../../api/wire.js';
import { MAIN } from '../../store/types.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import type { Call } from '../handlers/call.js';
import { methods } from '../handlers/index.js';
import type { ServedWorkspace } from '../workspace.js';

/** These collect, or wait for a long time, and so must not hold up collection. */
const UNHURRIED: string[] = ['gc', 'purge', 'watch', 'untilUnmounted'] satisfies Method[];

async function drained(socket: net.Socket, signal: AbortSignal): Promise<void> {
  await once(socket, 'drain', { signal }).catch(() => {});
}

function invoke(call: Call, method: string, params: unknown): unknown {
  if (!Object.hasOwn(schemas, method)) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `the server does not know the request '${method}'`,
      'after an upgrade, run `epochfs restart`',
    );
  }
  const { data, error } = schemas[method as Method].safeParse(params);
  if (error) {
    const [issue] = error.issues;
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `${issue!.path.join('.') || 'request'}: ${issue!.message}`,
      'see `epochfs --help`',
    );
  }
  return methods[method as Method](call, data as never);
}

/** The control socket. It lies in a directory that only its owner can enter. */
export class ControlServer {
  readonly #server = net.createServer((socket) => this.#accept(socket));
  readonly #sockets = new Set<net.Socket>();
  #running = 0;
  #closed = false;
  isLeaving = false;

  /** `onQuiet` is called whenever a client has left or a request has ended. */
  constructor(
    private readonly workspace: ServedWorkspace,
    private readonly onQuiet: () => void,
    private readonly restart: () => void,
  ) {}

  get isIdle(): boolean {
    return this.#running === 0 && (this.#sockets.size === 0 || this.workspace.forgotten);
  }

  async listen(): Promise<void> {
    const path = socketPath(fs.openSync(this.workspace.folder.path, 'r'));
    fs.rmSync(path, { force: true });
    await once(this.#server.listen(path), 'listening');
    fs.chmodSync(path, 0o600);
  }

  /** Stops listening. From now on a request is not begun, and its client is told to ask the next server. */
  turnAway(): void {
    this.isLeaving = true;
    this.#server.close();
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
    const reader = new MessageReader(MAX_REQUEST_BYTES);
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
        this.workspace.store.log.warn({ err }, 'dropped a client that sent a malformed message');
        socket.destroy();
      }
    });
  }

  async #answer(
    socket: net.Socket,
    signal: AbortSignal,
    { id, method, branch = MAIN, params }: z.output<typeof envelope>,
  ): Promise<void> {
    const { workspace, restart } = this;
    if (this.isLeaving) return void socket.write(encodeMessage({ id, again: true } satisfies Response));
    const send = (response: Response): boolean =>
      this.#closed || !socket.writable || socket.write(encodeMessage(response));
    const emit: Call['emit'] = (event) => (send({ id, event }) ? undefined : drained(socket, signal));
    const run = (): unknown =>
      invoke({ workspace, mount: workspace.mountOf(branch), emit, signal, restart }, method, params);
    this.#running++;
    try {
      await workspace.store.flusher.outage;
      send({ id, result: await (UNHURRIED.includes(method) ? run() : workspace.store.reading(run)) });
    } catch (err) {
      if (!(err instanceof EpochfsError) && !signal.aborted)
        workspace.store.log.error({ err, method }, 'a command failed');
      send({ id, failure: toFailure(toEpochfsError(err)) });
    }
    this.#running--;
    this.onQuiet();
  }
}
