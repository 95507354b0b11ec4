/** What a server, its keeper and the rescue process are told, and tell. */
import { fileURLToPath } from 'node:url';
import type { Failure, UnmountResult } from '../api/results/index.js';

/** A keeper outlives an upgrade, and then starts the new server from this same path. */
export const SERVER_PROGRAM = fileURLToPath(new URL('../daemon/server.js', import.meta.url));
/** The server's end of a socket on which it passes descriptors to the keeper. */
export const DESCRIPTOR_SOCKET = 4;
/** The exit code of a server that wants a successor. */
export const EXIT_RESTART = 75;
/** On a machine with much memory, V8 would let a server's heap grow to four times what is live. */
export const HEAP_GROWTH_FLAG = '--heap-growing-percent=40';

/** In place of a branch: the directory underneath the workspace's mount, which nothing can open once it is covered. */
export const UNDERNEATH = 0;

/** A mount that the keeper knows of. `fd` is null if it cannot outlive its server. */
export interface HeldMount {
  branch: number;
  fd: number | null;
  features: string[];
}

export interface Start {
  /** With the descriptors as the server inherits them. */
  held: HeldMount[];
  /** Whether the last server died during a mount or an unmount. */
  interrupted: boolean;
}

/** The descriptors to give a child from number `first` on, and the mounts as that child sees them. */
export function passedOn(mounts: HeldMount[], first: number): { descriptors: number[]; held: HeldMount[] } {
  const descriptors = mounts.flatMap(({ fd }) => fd ?? []);
  const held = mounts.map((mount) => ({ ...mount, fd: mount.fd && first + descriptors.indexOf(mount.fd) }));
  return { descriptors, held };
}

export type ToKeeper =
  /** A descriptor has been sent first, if `fd` is not null. */
  | { type: 'hold'; mount: HeldMount }
  | { type: 'release'; branch: number }
  | { type: 'attaching'; active: boolean }
  | { type: 'ready' }
  | { type: 'failed'; failure: Failure };

export function tellKeeper(message: ToKeeper): Promise<void> {
  return new Promise((resolve) => (process.connected ? process.send!(message, () => resolve()) : resolve()));
}

/** What the rescue process is asked. */
export interface Rescue {
  path: string;
  /** The workspace's folder, if this state directory still has it. */
  folder: string | undefined;
  /** Whether some of the files may be in place already. */
  isMoving: boolean;
  /** The keeper and the server that still run without their store. */
  daemons: number[];
  force: boolean;
  exempt: number[];
}

export type Rescued = { result: UnmountResult } | { failure: Failure };
