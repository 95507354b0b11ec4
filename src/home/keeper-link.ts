/** What a server and its keeper tell each other. */
import type { Failure } from '../api/wire.js';

/** The server's end of a socket on which it passes descriptors to the keeper. */
export const DESCRIPTOR_SOCKET = 4;
/** The exit code of a server that wants a successor. */
export const EXIT_RESTART = 75;

/** A mount that the keeper knows of. `fd` is null if it cannot outlive its server. */
export interface Held {
  branch: number;
  fd: number | null;
  features: string[];
}

export interface Start {
  /** With the descriptors as the server inherits them. */
  held: Held[];
  /** Whether the last server died during a mount or an unmount. */
  interrupted: boolean;
}

/** The descriptors to give a child from number `first` on, and the mounts as that child sees them. */
export function bequest(mounts: Held[], first: number): { descriptors: number[]; held: Held[] } {
  const descriptors = mounts.flatMap(({ fd }) => fd ?? []);
  const held = mounts.map((mount) => ({ ...mount, fd: mount.fd && first + descriptors.indexOf(mount.fd) }));
  return { descriptors, held };
}

export type ToKeeper =
  /** A descriptor has been sent first, if `fd` is not null. */
  | { type: 'hold'; mount: Held }
  | { type: 'release'; branch: number }
  | { type: 'attaching'; active: boolean }
  | { type: 'ready' }
  | { type: 'failed'; failure: Failure };

export function tellKeeper(message: ToKeeper): Promise<void> {
  return new Promise((resolve) => (process.connected ? process.send!(message, () => resolve()) : resolve()));
}
