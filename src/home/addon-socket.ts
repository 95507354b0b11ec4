import { checked, cString, type NativeSocket, requireAddon } from '../system/addon.js';
import { tolerating } from '../system/errors.js';
import { type Tag, tagOf } from '../system/tags.js';
import { type ClientSocket, isCutOff, type SocketListener } from './socket.js';

const [READABLE, WRITABLE] = [1, 2];
const READ_BYTES = 64 << 10;

/** For the commands, since Node's `net` takes longer to load than a checkpoint takes. It never blocks. */
export class AddonSocket implements ClientSocket {
  readonly #unsent: Buffer[] = [];
  readonly #space = Buffer.allocUnsafeSlow(READ_BYTES);
  #socket: NativeSocket | undefined;
  #isPaused = false;
  #keepsAlive = false;

  constructor(private readonly listener: SocketListener) {}

  get isOpen(): boolean {
    return this.#socket !== undefined;
  }

  get tag(): Tag {
    return tagOf(process.pid);
  }

  connect(path: string): undefined {
    const onReady = (): void => (this.#send(), this.#receive());
    this.#socket = checked(requireAddon().openSocket(cString(path), onReady), 'connect');
    this.#poll();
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

  keepAlive(keepsAlive: boolean): void {
    this.#keepsAlive = keepsAlive;
    this.#poll();
  }

  close(wasCutOff = false): void {
    if (!this.#socket) return;
    requireAddon().closeSocket(this.#socket);
    this.#socket = undefined;
    this.listener.onClose(wasCutOff);
  }

  #poll(): void {
    const events = (this.#isPaused ? 0 : READABLE) | (this.#unsent.length > 0 ? WRITABLE : 0);
    if (this.#socket) requireAddon().pollSocket(this.#socket, events, Number(this.#keepsAlive));
  }

  #send(): void {
    for (let data; this.#socket && (data = this.#unsent[0]);) {
      const count = this.#transferred(requireAddon().writeSocket(this.#socket, data));
      if (count === undefined) break;
      if (count < data.length) this.#unsent[0] = data.subarray(count);
      else this.#unsent.shift();
    }
    this.#poll();
  }

  #receive(): void {
    if (!this.#socket || this.#isPaused) return;
    const count = this.#transferred(requireAddon().readSocket(this.#socket, this.#space));
    if (count === 0) this.close();
    else if (count) this.listener.onData(Buffer.from(this.#space.subarray(0, count)));
  }

  /** Undefined if the call must be tried later, or has failed, which closes the socket. */
  #transferred(result: number): number | undefined {
    try {
      return tolerating(['EAGAIN'], () => checked<number>(result, 'socket'));
    } catch (error) {
      return void this.close(isCutOff(error));
    }
  }
}
