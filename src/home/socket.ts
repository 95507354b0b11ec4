/** The control socket's name, and what a client's end of it must do. */
import { codeOf } from '../system/errors.js';
import type { Tag } from '../system/tags.js';

const SOCKET_NAME = 'control.sock';

/** A socket's path holds 107 bytes, so it is named through a descriptor of its directory. */
export function socketPath(directoryFd: number): string {
  return `/proc/self/fd/${directoryFd}/${SOCKET_NAME}`;
}

export interface SocketListener {
  onData(chunk: Buffer): void;
  /** `wasCutOff` says that the other end did not read all that was sent. */
  onClose(wasCutOff: boolean): void;
}

/** Whether this failure means that the other end did not read all that was sent. */
export function isCutOff(error: unknown): boolean {
  return ['EPIPE', 'ECONNRESET'].includes(codeOf(error) ?? '');
}

export interface ClientSocket {
  readonly isOpen: boolean;
  /** The tag that this process carries, which goes with each request. */
  readonly tag: Tag;
  /** One that never has to wait returns no promise, and throws at once. */
  connect(path: string): Promise<unknown> | undefined;
  write(data: Buffer): void;
  setPaused(isPaused: boolean): void;
  /** Whether the program goes on for its sake. */
  keepAlive(keepsAlive: boolean): void;
  close(): void;
}
