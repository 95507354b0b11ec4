import type { Folder } from '../daemon/registry.js';
import type { Arguments, Method, ResultOf } from '../protocol/requests.js';
import { toEpochfsError } from '../system/errors.js';
import { Connection } from './connection.js';

/** Calls a workspace's server, connecting when first needed and again after the server has been replaced. */
export class Client {
  #connection: Promise<Connection> | undefined;

  constructor(readonly folder: Folder) {}

  async call<M extends Method>(
    method: M,
    params: Arguments<M>,
    onEvent?: (event: never) => void,
  ): Promise<ResultOf[M]> {
    try {
      return await (await this.#connect()).call(method, params, onEvent);
    } catch (error) {
      throw toEpochfsError(error);
    }
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    (await connection?.catch(() => undefined))?.close();
  }

  #connect(): Promise<Connection> {
    const open = (): Promise<Connection> => Connection.open(this.folder);
    return (this.#connection =
      this.#connection?.then((connection) => (connection.isOpen ? connection : open()), open) ?? open());
  }
}
