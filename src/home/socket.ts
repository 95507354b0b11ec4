/** The control socket's name, and a client's end of it. */
import { checked, cString, type NativeSocket, requireAddon } from '../system/addon.js';
import { codeOf, tolerating } from '../system/errors.js';

const SOCKET_NAME = 'control.sock';
const [READABLE, WRITABLE] = [1, 2];
const READ_BYTES = 64 << 10;

/** A socket's path holds 107 bytes, so it is named through a descriptor of its directory. */
export function socketPath(directoryFd: number): string {
  return `/proc/self/fd/${directoryFd}/${SOCKET_NAME}`;
}

export interface SocketListener {
  onData(chunk: Buffer): void;
  /** `wasCutOff` says that the other end did not read all that was sent. */
  onClose(wasCutOff: boolean): void;
}

/** It goes through the addon, since Node's `net` takes longer to load than a checkpoint takes. It never blocks. */
export class ClientSocket {
  readonly #addon = requireAddon();
  readonly #unsent: Buffer[] = [];
  readonly #space = Buffer.allocUnsafeSlow(READ_BYTES);
  #socket: NativeSocket | undefined;
  #isPaused = false;
  #keepsAlive = false;

  /** Throws if it cannot connect. */
  constructor(
    path: string,
    private readonly listener: SocketListener,
  ) {
    const onReady = (): void => (this.#send(), this.#receive());
    this.#socket = checked(this.#addon.openSocket(cString(path), onReady), 'connect');
    this.#poll();
  }

  get isOpen(): boolean {
    return this.#socket !== undefined;
  }

  write(data: Buffer): void {
    if (!this.isOpen) return this.listener.onClose(true);
    this.#unsent.push(data);
    this.#send();
  }

  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#poll();
  }

  /** Whether the program goes on for its sake. */
  keepAlive(keepsAlive: boolean): void {
    this.#keepsAlive = keepsAlive;
    this.#poll();
  }

  close(wasCutOff = false): void {
    if (!this.#socket) return;
    this.#addon.closeSocket(this.#socket);
    this.#socket = undefined;
    this.listener.onClose(wasCutOff);
  }

  #poll(): void {
    const events = (this.#isPaused ? 0 : READABLE) | (this.#unsent.length > 0 ? WRITABLE : 0);
    if (this.#socket) this.#addon.pollSocket(this.#socket, events, Number(this.#keepsAlive));
  }

  #send(): void {
    for (let data; this.#socket && (data = this.#unsent[0]);) {
      const count = this.#transferred(this.#addon.writeSocket(this.#socket, data));
      if (count === undefined) break;
      if (count < data.length) this.#unsent[0] = data.subarray(count);
      else this.#unsent.shift();
    }
    this.#poll();
  }

  #receive(): void {
    if (!this.#socket || this.#isPaused) return;
    const count = this.#transferred(this.#addon.readSocket(this.#socket, this.#space));
    if (count === 0) this.close();
    else if (count) this.listener.onData(Buffer.from(this.#space.subarray(0, count)));
  }

  /** Undefined if the call must be tried later, or has failed, which closes the socket. */
  #transferred(result: number): number | undefined {
    try {
      return tolerating(['EAGAIN'], () => checked<number>(result, 'socket'));
    } catch (error) {
      return void this.close(['EPIPE', 'ECONNRESET'].includes(codeOf(error) ?? ''));
    }
  }
}
