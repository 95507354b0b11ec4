import fs from 'node:fs';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Input, Result, ServerOperation, StreamOperation } from '../api/operations/index.js';
import { encodeRequest, fromFailure, MessageReader, type Response } from '../api/wire.js';
import type { Folder } from './folder.js';
import { NodeSocket } from './node-socket.js';
import { type ClientSocket, type SocketListener, socketPath } from './socket.js';
import { codeOf, EpochfsError } from '../system/errors.js';

const RETRY_MS = 20;
const PATIENCE_MS = 30_000;
const NOTICE_MS = 5000;
/** No server listens, or the one that did is leaving. */
const NO_SERVER = ['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN', 'SERVER_UNAVAILABLE'];

/** The server was leaving and never began the request, so the next one may be asked. */
export class NotBegun extends EpochfsError {
  constructor() {
    super('SERVER_UNAVAILABLE', 'the server was stopping', 'try again');
  }
}

/** The server ended during a call, which may have taken effect. */
export class Unanswered extends EpochfsError {
  constructor({ logPath }: Folder) {
    const hint = `check with \`epochfs status\` and \`epochfs list\` whether it took effect; the log is ${logPath}`;
    super('SERVER_UNAVAILABLE', 'the server stopped during the command', hint);
  }
}

/** This process can reach no server at all, which says nothing about the server or its mounts. */
export class CannotConnect extends EpochfsError {}

interface Pending {
  resolve: (result: never) => void;
  reject: (error: Error) => void;
  onEvent?: (event: never) => void;
}

function sandboxed(): CannotConnect {
  return new CannotConnect(
    'SERVER_UNAVAILABLE',
    "a sandbox, such as Codex's, keeps this command from reaching the server (connect EPERM); your files are still protected",
    "in there, `mkdir .epochfs/checkpoints/NAME` at the project's root takes a checkpoint, and that directory has the old files; for the rest, use epochfs's MCP tools, or run the command outside the sandbox",
  );
}

/** Marks the failures that lie with this process. */
export function explained(error: unknown): unknown {
  if (codeOf(error) === 'EPERM') return sandboxed();
  const isOfAddon = error instanceof EpochfsError && error.code === 'MOUNT_FAILED';
  return isOfAddon ? new CannotConnect(error.code, error.message, error.hint) : error;
}

/** One connection to a workspace's server. It keeps the program alive only while a call is under way. */
export class Connection {
  /** A command sets this, to be told what a call has been waiting for. */
  static onWait: ((what: string) => void) | undefined;
  /** And this, to be told how a call was understood. */
  static onNote: ((note: string) => void) | undefined;
  /** And this, for a socket that is quicker to load. */
  static newSocket = (listener: SocketListener): ClientSocket => new NodeSocket(listener);
  readonly #pending = new Map<number, Pending>();
  readonly #socket: ClientSocket;
  /** The version that the server speaks. */
  protocol = 0;
  #nextId = 0;
  #leaving = false;

  private constructor(
    folder: Folder,
    private readonly branch: number | undefined,
  ) {
    let reader: MessageReader | undefined;
    this.#socket = Connection.newSocket({
      onData: (chunk) =>
        (reader ??= new MessageReader('response'))
          .push(chunk)
          .forEach((response) => this.#receive(response as Response)),
      onClose: (wasCutOff) => {
        if (wasCutOff) this.#receive({ id: this.#nextId - 1, again: true });
        for (const { reject } of this.#pending.values()) reject(new Unanswered(folder));
      },
    });
  }

  /** Starts the server if none is running, and waits for one that is starting. */
  static async open(folder: Folder, branch?: number): Promise<Connection> {
    const reaching = Connection.#reach(folder, branch);
    const notice = setTimeout(() => Connection.onWait?.('the server to start or answer'), NOTICE_MS).unref();
    return reaching.finally(() => clearTimeout(notice));
  }

  static async #reach(folder: Folder, branch?: number): Promise<Connection> {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
      folder.read();
      refuseIfStopped(folder);
      const connection = new Connection(folder, branch);
      if (await connection.#isAccepted(folder)) return connection;
      if (folder.keeper() !== undefined) await sleep(RETRY_MS);
      else await import('./launch.js').then(({ launch }) => launch(folder)).catch(waitIfLocked);
    }
    throw new EpochfsError('SERVER_UNAVAILABLE', 'the server does not answer', `see ${folder.logPath}`);
  }

  get isOpen(): boolean {
    return this.#socket.isOpen && !this.#leaving;
  }

  call<Name extends ServerOperation>(
    method: Name,
    params: Input<Name>,
    onEvent?: (event: never) => void,
  ): Promise<Result<Name>> {
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      // A fork that has been closed must not hide the server's version.
      const branch = method === 'ping' ? undefined : this.branch;
      const tellWaits = Connection.onWait && true;
      const frame = encodeRequest({
        id,
        method,
        branch,
        tag: this.#socket.tag,
        zone: process.env.TZ,
        tellWaits,
        params,
      });
      this.#pending.set(id, { resolve, reject, onEvent });
      this.#socket.keepAlive(true);
      this.#socket.write(frame);
    });
  }

  /** Like `call`, but gives the events one by one, and stops reading while they are not taken. */
  async *stream<Name extends StreamOperation>(
    method: Name,
    params: Input<Name>,
  ): AsyncGenerator<Result<Name>> {
    const events = new PassThrough({ objectMode: true }).on('drain', () => this.#socket.setPaused(false));
    const onEvent = (event: never): void => void (events.write(event) || this.#socket.setPaused(true));
    let failure: Error | undefined;
    void this.call(method, params, onEvent)
      .catch((error: Error) => (failure = error))
      .finally(() => events.end());
    yield* events as AsyncIterable<Result<Name>>;
    if (failure) throw failure;
  }

  close(): void {
    this.#socket.close();
  }

  /** An idle server stops, and drops a client that it has not yet accepted. An answer shows that it will stay. */
  async #isAccepted(folder: Folder): Promise<boolean> {
    let directory: number | undefined;
    try {
      directory = fs.openSync(folder.path, 'r');
      const connecting = this.#socket.connect(socketPath(directory));
      // With nothing awaited, the server is at work while the caller makes its timers.
      if (connecting) await connecting;
      this.protocol = Number(await this.call('ping', {}));
      return true;
    } catch (error) {
      this.close();
      if (NO_SERVER.includes(codeOf(error) ?? '')) return false;
      throw explained(error);
    } finally {
      if (directory !== undefined) fs.closeSync(directory);
    }
  }

  #receive(response: Response): void {
    const pending = this.#pending.get(response.id);
    if ('event' in response) return pending?.onEvent?.(response.event as never);
    if ('waitingFor' in response) return Connection.onWait?.(response.waitingFor);
    if ('note' in response) return Connection.onNote?.(response.note);
    this.#pending.delete(response.id);
    if (this.#pending.size === 0) this.#socket.keepAlive(false);
    this.#leaving ||= 'again' in response;
    if ('again' in response) pending?.reject(new NotBegun());
    else if ('failure' in response) pending?.reject(fromFailure(response.failure));
    else pending?.resolve(response.result as never);
  }
}

function refuseIfStopped(folder: Folder): void {
  const server = folder.server();
  if (!server?.stopped) return;
  throw new EpochfsError(
    'SERVER_UNAVAILABLE',
    `the server (pid ${server.pid}) is stopped, and whatever uses the mount is waiting`,
    `run \`kill -CONT ${server.pid}\` or \`epochfs restart\``,
  );
}

/** Another client has started a server at the same moment. */
async function waitIfLocked(error: unknown): Promise<void> {
  if (codeOf(error) !== 'STORE_LOCKED') throw error;
  await sleep(RETRY_MS);
}
