import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ORIGINALS_NAME } from '../../api/names.js';
import type { OriginalsStatus } from '../../api/results/index.js';
import { DESCRIPTOR_SOCKET, type HeldMount, tellKeeper, UNDERNEATH } from '../../home/keeper-link.js';
import { hasOriginals, type Label, readLabel } from '../../home/originals.js';
import {
  type Epoch,
  type Ino,
  type Link,
  NO_EPOCH,
  NO_INO,
  type PurgeTargets,
  type Reader,
} from '../../store/index.js';
import { checked, requireAddon } from '../../system/addon.js';
import { fromText, isAtOrBelow } from '../../system/bytes.js';
import { EpochfsError, toEpochfsError, tolerating } from '../../system/errors.js';
import { descriptorInfos } from '../../system/processes.js';
import { breathe, Cancelled } from '../../system/tasks.js';
import type { Mount } from '../mount.js';
import type { Attachment } from './attachment.js';
import { Backlog, QUIET_MS } from './backlog.js';
import { HostDirectory } from './host.js';
import { nameBeforeBypass } from './mover.js';
import { leaving } from './update/drafts.js';
import type { Updated } from './update/update.js';

const MB = 1 << 20;
/** An update leaves a fifth of the disk free, within these bounds, so that it is never why a writer is refused. */
const [LEAST_MARGIN, MOST_MARGIN] = [64 * MB, 2048 * MB];
/** An update rests after each slice of work until the mount has long been quiet, since a compiler reads first and then computes. */
const [REST_MS, LONG_QUIET_MS] = [QUIET_MS / 50, 3 * QUIET_MS];
const WRITE_FLAGS = fs.constants.O_WRONLY | fs.constants.O_RDWR;

const hasRoom = leaving((total) => Math.max(Math.min(total / 5, MOST_MARGIN), LEAST_MARGIN));

/** The inode numbers of the originals that some other process has open for writing. */
async function openForWriting(path: string): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { info } of descriptorInfos((target) => target.startsWith(`${path}/${ORIGINALS_NAME}/`))) {
    const [, flags = '0', ino] = /^flags:\s*(\d+)$[^]*^ino:\s*(\d+)$/m.exec(info) ?? [];
    if (parseInt(flags, 8) & WRITE_FLAGS) ids.add(BigInt(ino!).toString(16));
  }
  return ids;
}

/** Keeps the originals underneath a mount up to date with it, in the background. */
export class Follower {
  /** Resolves when no update is running. */
  idle: Promise<void> = Promise.resolve();
  /** The file data that they had after the last update. */
  bytes: number | undefined;
  /** The covered directory. */
  #fd: number | undefined;
  #backlog: Backlog | undefined;
  #unobserve: (() => void) | undefined;
  #running: AbortController | undefined;
  #isAwaited = false;
  /** The state that the running update reads. Until it has one, it keeps nothing back, and may be waiting for the mount. */
  #pinned: Epoch | undefined;
  /** The next update then takes no rests, so that it may finish before it is in the way too. */
  #hasGivenWay = false;
  #problem: EpochfsError | undefined;
  #last: Updated | undefined;

  constructor(
    private readonly mount: Mount,
    private readonly attachment: Attachment,
  ) {
    const { record } = attachment;
    if (record.phase === 'covered' && !record.suspect && mount.live.store.upkeep.mayBeBehind) {
      record.suspect = true;
      tolerating(['ENOSPC', 'EDQUOT'], () => attachment.save());
    }
  }

  /** What a new keeper must hold. */
  get held(): HeldMount[] {
    return this.#fd === undefined ? [] : [{ branch: UNDERNEATH, fd: this.#fd, features: [] }];
  }

  /** The age of the oldest change that they lack, or null while they are not kept up to date. */
  get lagSeconds(): number | null {
    return this.#backlog?.lagSeconds ?? null;
  }

  /** Opens the directory before it is mounted over, and has the keeper hold it for the next server. */
  async hold(): Promise<void> {
    this.release();
    await this.idle;
    this.#fd = fs.openSync(this.mount.path, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
    checked(requireAddon().sendDescriptor(DESCRIPTOR_SOCKET, this.#fd), 'sendmsg');
    await tellKeeper({ type: 'hold', mount: this.held[0]! });
  }

  /** Lends the covered directory, if there is a way to it. */
  async underneath<T>(use: (top: HostDirectory) => T | Promise<T>): Promise<T | undefined> {
    return this.#fd === undefined ? undefined : HostDirectory.at(this.#fd, use);
  }

  inherit(fd: number | undefined): void {
    this.#fd = fd;
  }

  /** Call it before the live tree can change. */
  start(): void {
    if (this.#fd === undefined || this.attachment.record.partial) return;
    const { live } = this.mount;
    const backlog = (this.#backlog = new Backlog(() => this.#runInBackground()));
    // A file that is only open has no original.
    const note = (ino: Ino, lost?: Link): void => {
      if (lost || backlog.has(ino) || live.head.find(ino)) backlog.add(ino, lost);
    };
    this.#problem = undefined;
    this.#unobserve = live.store.observe((event) => {
      if (event.type === 'edit' && event.branch === live.branch.id) event.forEachChanged(note);
    });
    live.onSwitch = (before, inos) => {
      for (const ino of inos) {
        backlog.add(ino);
        for (const link of before.find(ino)?.links ?? []) backlog.add(ino, link);
      }
    };
    if (!this.#isUpToDate()) backlog.addEverything();
  }

  /** For a clone that has become complete. */
  resume(): void {
    if (this.mount.driver && !this.#backlog) this.start();
  }

  /** Ends the update under way, and starts no other. */
  stop(): Promise<void> {
    this.#backlog?.close();
    this.#unobserve?.();
    this.#running?.abort();
    this.#backlog = this.#unobserve = this.mount.live.onSwitch = undefined;
    return this.idle;
  }

  /** Ends an update in the background if it keeps a state from being collected. A later one does its work. */
  async giveWay(): Promise<void> {
    if (!this.#running || !this.#pinned || this.#isAwaited) return;
    if (this.mount.live.store.upkeep.keeps(this.#pinned)) return;
    this.#running.abort();
    this.#hasGivenWay = true;
    this.#backlog?.addEverything();
    await this.idle;
  }

  /** Stops, and lets go of the directory. */
  release(): void {
    void this.stop();
    if (this.#fd === undefined) return;
    fs.closeSync(this.#fd);
    this.#fd = undefined;
    void tellKeeper({ type: 'release', branch: UNDERNEATH });
  }

  /** For a purge: no update runs during `change`, and one that looks at everything follows it at once. */
  async around<T>(change: () => Promise<T>): Promise<T> {
    await this.stop();
    try {
      return await change();
    } finally {
      this.start();
      this.#backlog?.addEverything();
      this.#isAwaited = true;
      await this.#run().finally(() => (this.#isAwaited = false));
    }
  }

  /** Warnings of what the originals still hold after a purge. */
  async remainsOf({ paths, files }: PurgeTargets): Promise<string[]> {
    const warnings = (this.#last?.bypassed ?? [])
      .filter(({ path }) => paths.some((purged) => isAtOrBelow(purged, nameBeforeBypass(fromText(path)))))
      .map(
        ({ keptAs }) =>
          `${keptAs} was written underneath the mount, and stays there; unmount, then delete it`,
      );
    const { problem } = this.status();
    const inos = new Set(files);
    for await (const batch of problem ? this.mount.live.store.mirrors.all() : []) {
      if (batch.some(([, { ino }]) => inos.has(ino)))
        return [...warnings, `the originals underneath the mount still have a copy, because ${problem}`];
    }
    return warnings;
  }

  status(): OriginalsStatus {
    const problem =
      this.#fd === undefined ? NO_WAY_UNDER : this.attachment.record.partial ? INCOMPLETE : this.#problem;
    const current = !problem && !this.#running && this.#backlog?.isEmpty === true;
    const exist = !this.attachment.record.partial;
    return {
      exist,
      asOf: current ? new Date().toISOString() : ((exist ? this.#label()?.asOf : null) ?? null),
      current,
      problem: problem ? [problem.message, problem.hint].filter(Boolean).join('; ') : null,
    };
  }

  #label(): Label | undefined {
    return this.#fd === undefined ? undefined : readLabel(`/proc/self/fd/${this.#fd}`);
  }

  /** Whether nothing has changed since the epoch that the label names. */
  #isUpToDate(): boolean {
    const { store, branch } = this.mount.live;
    const label = this.#label();
    if (!label || label.mixed || label.path !== this.mount.path || this.attachment.record.suspect)
      return false;
    for (const epoch of store.epochs.lineage(branch.head)) {
      if (epoch === label.epoch) return true;
      if (store.epochs.hasChanges(epoch)) return false;
    }
    return false;
  }

  #runInBackground(): Promise<void> {
    return this.#running ? this.idle : this.#run();
  }

  /** It never fails: what goes wrong is kept for `status`, and tried again later. */
  #run(): Promise<void> {
    const [backlog, fd] = [this.#backlog, this.#fd];
    if (!backlog || fd === undefined) return this.idle;
    const { store } = this.mount.live;
    const { signal } = (this.#running = new AbortController());
    return (this.idle = HostDirectory.at(fd, (top) =>
      store.withReader((reader) => this.#update(top, reader, backlog, signal)),
    )
      .catch((err: unknown) => {
        if (err instanceof Cancelled) return;
        if (!this.#problem) store.log.warn({ err }, 'cannot update the originals');
        this.#problem = toEpochfsError(err);
        backlog.addEverything();
        backlog.backOff();
      })
      .finally(() => (this.#running = this.#pinned = undefined)));
  }

  async #update(top: HostDirectory, reader: Reader, backlog: Backlog, signal: AbortSignal): Promise<void> {
    const { store, branch, caches } = this.mount.live;
    const { record } = this.attachment;
    this.#requireBothSides(top);
    await caches.flushMappedPages();
    await store.outage;
    // What a rollback has changed is known only once it is settled.
    if (signal.aborted || branch.former !== NO_EPOCH) return;
    const view = reader.view(store.branches.freeze(branch));
    this.#pinned = view.epoch;
    const result = await this.attachment.update(
      top,
      view,
      this.attachment.label(new Date().toISOString(), view.epoch),
      {
        changed: backlog.take(),
        pace: () => this.#pace(backlog, signal),
        stopped: once(signal, 'abort'),
        hasRoom,
        waitsForRoom: true,
        findOpenFiles: () => openForWriting(record.path),
      },
    );
    this.#finish(result, backlog);
    if (result.left.size === 0) this.bytes = store.epochs.bytesAt(view.epoch);
  }

  #requireBothSides(top: HostDirectory): void {
    if (this.mount.live.store.upkeep.hasLosses && !this.#isAwaited)
      throw new EpochfsError('STORE_DAMAGED', 'the store has lost a change', 'run `epochfs fsck`');
    if (!this.mount.isMounted || !hasOriginals(top.path('.').toString()))
      throw new EpochfsError(
        'INVALID_PATH',
        'the directory has been moved or emptied',
        'move it back, or unmount it and mount it again',
      );
  }

  #finish(result: Updated, backlog: Backlog): void {
    const { updated, bypassed, left, failure } = (this.#last = result);
    const { record } = this.attachment;
    const { log } = this.mount.live.store;
    log.info({ updated, left: left.size, bypassed: bypassed.slice(0, 10) }, 'updated the originals');
    this.#hasGivenWay = false;
    this.#problem = left.size > 0 ? failure : undefined;
    if (left.size === 0) backlog.caughtUp();
    for (const link of left) backlog.add(NO_INO, link);
    if (left.size > 0 && (failure || updated === 0)) backlog.backOff();
    if (left.size === 0 && record.suspect && !this.mount.live.store.upkeep.hasLosses) {
      delete record.suspect;
      this.attachment.save();
    }
  }

  #pace(backlog: Backlog, signal: AbortSignal): Promise<void> | undefined {
    if (signal.aborted) throw new Cancelled('the update of the originals was stopped');
    return breathe(() => {
      const quietFor = performance.now() - Math.max(this.mount.live.store.busyAt, backlog.changedAt);
      return this.#isAwaited || this.#hasGivenWay || quietFor >= LONG_QUIET_MS ? undefined : sleep(REST_MS);
    });
  }
}

const NO_WAY_UNDER = new EpochfsError(
  'NOT_MOUNTED',
  'an earlier release mounted the directory, and kept no way to them',
  'unmount it and mount it again',
);

const INCOMPLETE = new EpochfsError(
  'REMOTE_UNAVAILABLE',
  'a clone gets them once it has all its data',
  'if it is lazy, `epochfs pull --data` fetches that',
);
