export const CONTENDER_NAMES = [
  'ext4',
  'kernel',
  'fuse-native',
  'floor',
  'bindfs',
  'fuse-overlayfs',
  'mergerfs',
  'btrfs',
  'shadow-git',
] as const;
export type ContenderName = (typeof CONTENDER_NAMES)[number];

/** Writes the starting tree into an empty, plain directory. */
export type Fill = (dir: string) => Promise<unknown>;

/** A directory to work in, as one contender provides it. */
export interface Place {
  readonly contender: ContenderName;
  readonly dir: string;
  /** Where its bytes really lie, for a cold read to evict. */
  readonly storage: string;
  close(): Promise<unknown>;
}

/** A place that keeps history. Both calls return the milliseconds that they took. */
export interface VersionedPlace extends Place {
  checkpoint(name: string): Promise<number>;
  rollback(name: string): Promise<number>;
}

export interface Contender<P extends Place = Place> {
  readonly name: ContenderName;
  /** Sets up a place inside `home`, an empty directory that the caller removes after `close`. */
  open(home: string, fill: Fill): Promise<P>;
}

/** These take a third of the rounds, which keeps a whole run short. */
export const SLOW: readonly ContenderName[] = ['fuse-native', 'bindfs', 'shadow-git'];
