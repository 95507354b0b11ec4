import type { Input, Result, ServerOperation, StreamOperation } from '../api/operations/index.js';
import type { Place } from '../home/registry.js';
import { EpochfsError, toEpochfsError } from '../system/errors.js';
import { type Connection, NotBegun, Unanswered } from '../home/connection.js';
import { checkPathCount } from './checks.js';
import { declarationOf } from './declarations.js';
import { withAccess } from './remote-access.js';
import { connect } from './upgrade.js';

/** Calls a workspace's server, connecting when first needed and again after the server has been replaced. */
export class Client {
  #connection: Promise<Connection> | undefined;
  #signal: AbortSignal | undefined;

  constructor(readonly place: Pick<Place, 'folder' | 'path' | 'branch'>) {}

  async call<Name extends Exclude<ServerOperation, StreamOperation>>(
    name: Name,
    input: Input<Name>,
    onEvent?: (event: never) => void,
  ): Promise<Result<Name>> {
    checkPathCount(name, input);
    try {
      const connection = await this.#connect();
      if (this.#signal?.aborted) throw new EpochfsError('INTERRUPTED', 'the call was cancelled');
      return await connection.call(
        name,
        'environment' in declarationOf(name).input ? withAccess(input) : input,
        onEvent,
      );
    } catch (error) {
      if (error instanceof NotBegun) return this.call(name, input, onEvent);
      if (error instanceof Unanswered && declarationOf(name).effect !== 'reads') await this.#awaitSuccessor();
      throw toEpochfsError(error);
    }
  }

  /** The events of one call, on a connection of their own, so that a slow reader holds up nothing else. */
  async *stream<Name extends StreamOperation>(
    name: Name,
    input: Input<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<Result<Name>> {
    checkPathCount(name, input);
    const connection = await connect(this.place).catch((error: unknown) =>
      Promise.reject(toEpochfsError(error)),
    );
    const close = (): void => connection.close();
    signal?.addEventListener('abort', close);
    try {
      if (!signal?.aborted) yield* connection.stream(name, input);
    } catch (error) {
      if (!signal?.aborted) throw toEpochfsError(error);
    } finally {
      signal?.removeEventListener('abort', close);
      close();
    }
  }

  /** Runs `use`, whose calls end at the signal. Closing the connection is how the server is told, so nobody else may be using it. */
  async until<T>(signal: AbortSignal, use: (client: Client) => Promise<T>): Promise<T> {
    const close = (): void => void this.close();
    signal.addEventListener('abort', close);
    this.#signal = signal;
    return use(this).finally(() => signal.removeEventListener('abort', close));
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    (await connection?.catch(() => undefined))?.close();
  }

  /** Until a successor answers, the kernel may show files as they were before a step that has in fact been taken. */
  async #awaitSuccessor(): Promise<void> {
    if (this.#connection && this.place.folder.keeper() !== undefined) await this.#connect().catch(() => {});
  }

  #connect(): Promise<Connection> {
    const open = (): Promise<Connection> => connect(this.place);
    return (this.#connection =
      this.#connection?.then((connection) => (connection.isOpen ? connection : open()), open) ?? open());
  }
}

/** The caller may always stand in a directory that it mounts or unmounts. */
export function withCallerExempt<T extends { exempt?: number[] }>(options: T): T {
  return { ...options, exempt: [process.pid].concat(options.exempt ?? []) };
}
