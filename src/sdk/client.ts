import type { Folder } from '../home/registry.js';
import type { Arguments, Method, ResultOf } from '../api/requests.js';
import { toEpochfsError } from '../system/errors.js';
import { Connection, NotBegun } from './connection.js';

/** Calls a workspace's server, connecting when first needed and again after the server has been replaced. */
export class Client {
  #connection: Promise<Connection> | undefined;

  /** `branch` names a fork. */
  constructor(
    readonly folder: Folder,
    readonly branch?: number,
  ) {}

  async call<M extends Method>(
    method: M,
    params: Arguments<M>,
    onEvent?: (event: never) => void,
  ): Promise<ResultOf[M]> {
    try {
      return await (await this.#connect()).call(method, params, onEvent);
    } catch (error) {
      if (error instanceof NotBegun) return this.call(method, params, onEvent);
      throw toEpochfsError(error);
    }
  }

  /** The events of one call, on a connection of their own, so that a slow reader holds up nothing else. */
  async *stream<E, M extends Method = Method>(
    method: M,
    params: Arguments<M>,
    signal?: AbortSignal,
  ): AsyncGenerator<E> {
    const connection = await Connection.open(this.folder, this.branch).catch((error: unknown) =>
      Promise.reject(toEpochfsError(error)),
    );
    const close = (): void => connection.close();
    signal?.addEventListener('abort', close);
    try {
      if (!signal?.aborted) yield* connection.stream<E>(method, params);
    } catch (error) {
      if (!signal?.aborted) throw toEpochfsError(error);
    } finally {
      signal?.removeEventListener('abort', close);
      close();
    }
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    (await connection?.catch(() => undefined))?.close();
  }

  #connect(): Promise<Connection> {
    const open = (): Promise<Connection> => Connection.open(this.folder, this.branch);
    return (this.#connection =
      this.#connection?.then((connection) => (connection.isOpen ? connection : open()), open) ?? open());
  }
}
