import { once } from 'node:events';
import net from 'node:net';
import { lockLimitOf } from '../system/processes.js';
import type { Tag } from '../system/tags.js';
import { type ClientSocket, isCutOff, type SocketListener } from './socket.js';

/** It needs no addon, which a program that uses the SDK may be unable to load. */
export class NodeSocket implements ClientSocket {
  readonly #socket = new net.Socket();

  constructor(private readonly listener: SocketListener) {
    this.#socket
      .on('data', (chunk) => listener.onData(chunk))
      .on('error', (error) => listener.onClose(isCutOff(error)))
      .on('close', () => listener.onClose(false));
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  get tag(): Tag {
    return lockLimitOf('self');
  }

  connect(path: string): Promise<unknown> {
    return once(this.#socket.connect(path), 'connect');
  }

  write(data: Buffer): void {
    if (this.isOpen) this.#socket.write(data);
    else this.listener.onClose(true);
  }

  setPaused(isPaused: boolean): void {
    if (isPaused) this.#socket.pause();
    else this.#socket.resume();
  }

  keepAlive(keepsAlive: boolean): void {
    if (keepsAlive) this.#socket.ref();
    else this.#socket.unref();
  }

  close(): void {
    this.#socket.destroy();
  }
}
