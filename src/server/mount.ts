import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverName } from '../api/results/index.js';
import type { Driver, MountRequest } from '../fuse/driver.js';
import { FuseNativeDriver } from '../fuse/fuse-native/driver.js';
import { KernelDriver } from '../fuse/kernel/driver.js';
import { abortMount, unmountPath } from '../fuse/mounting.js';
import { settle } from '../history/apply/settle.js';
import { Boundaries } from '../history/boundaries.js';
import { takeCheckpoint } from '../history/checkpoint.js';
import { RuleGuard } from '../history/guards/guard.js';
import { LiveClasses } from '../history/live-classes.js';
import { MomentRecorder } from '../history/moments/recorder.js';
import { DESCRIPTOR_SOCKET, type HeldMount, tellKeeper } from '../home/keeper-link.js';
import { requireNoOtherServer } from '../home/location.js';
import type { Folder } from '../home/folder.js';
import type { Branch, Store } from '../store/index.js';
import { checked, requireAddon } from '../system/addon.js';
import { EpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { occupantsElsewhere, occupantsOf } from '../system/occupants.js';
import { shellQuote } from '../system/shell.js';
import { tagOf } from '../system/tags.js';
import { Live } from '../vfs/live.js';
import { NO_CACHES } from '../vfs/types.js';
import { Vfs } from '../vfs/vfs.js';
import type { TurnWatcher } from './background/turns.js';
import { interludesFor } from './interludes.js';
import { inUse, withoutExempt } from './occupants.js';

/** The kernel lets go of a mount a moment after its last user has. */
const [BUSY_ATTEMPTS, BUSY_PAUSE_MS] = [4, 50];

/** With `import()`, the bundler would make variables of all that the two share, and V8 could not take those for constants. */
const DRIVERS = { kernel: KernelDriver, 'fuse-native': FuseNativeDriver };

export interface MountOwner {
  folder: Folder;
  readonly turns: TurnWatcher;
  readonly mounts: Mount[];
  /** Whether the settings ask for moments. */
  readonly keepsMoments: boolean;
  /** Called when the mount has gone, whoever ended it. */
  onMountEnd(): void;
}

/** A branch, and the driver that serves it at a path while it is mounted. */
export class Mount {
  driver: Driver | undefined;
  /** May throw something more useful than that it is not mounted. */
  explainAbsence: () => void = () => {};
  readonly live: Live;
  readonly vfs: Vfs;
  readonly moments: MomentRecorder;

  constructor(
    store: Store,
    branch: Branch,
    readonly path: string,
    private readonly owner: MountOwner,
    /** For a fork, the directories that it came from, ending with the workspace. */
    readonly origins: string[] = [],
  ) {
    this.live = new Live(store, branch, path);
    this.live.guard = new RuleGuard(this.live, path);
    this.live.serveOthers = interludesFor(() =>
      owner.mounts.flatMap((one) => (one !== this && one.driver) || []),
    );
    const classes = new LiveClasses(this.live, path);
    const boundaries = new Boundaries(this.live, classes);
    this.moments = new MomentRecorder(this.live, classes, () => owner.keepsMoments);
    this.live.beforeEdit = (edit) => this.moments.beforeEdit(edit);
    this.live.beforeChange = (ino, writer, losesName) => boundaries.beforeChange(ino, writer, losesName);
    // Not in the queue: the kernel holds a directory's lock meanwhile, and an unmount must not wait for that.
    this.vfs = new Vfs(this.live, async (name, { pid }) => {
      // This may be an interlude, and a dead turn may be on the branch that must not change during that.
      await Promise.resolve();
      owner.turns.endDeadNow();
      return takeCheckpoint(this.live, { name, session: store.sessions.tagged(tagOf(pid))?.number });
    });
  }

  /** The paths by which a command may mean its root. */
  get roots(): string[] {
    return [this.path, ...this.origins];
  }

  /** The live tree, for a command that means nothing unless the directory shows it. */
  served(): Live {
    if (this.isMounted) return this.live;
    this.explainAbsence();
    throw new EpochfsError(
      'NOT_MOUNTED',
      `${this.path} is not mounted`,
      `run \`epochfs mount ${shellQuote(this.path)}\``,
    );
  }

  /** Whether it is served and still at its path. A lazy unmount takes it away and tells us nothing. */
  get isMounted(): boolean {
    const { driver, path } = this;
    return driver !== undefined && (driver.isSurelyInPlace || epochfsMountAt(path) !== undefined);
  }

  async start(name: DriverName, options: Omit<MountRequest, 'path'>): Promise<void> {
    const { live } = this;
    await settle(live);
    live.store.branches.connect(live.branch);
    live.resized.clear();
    live.anyResized = false;
    this.moments.start();
    const driver = await DRIVERS[name].mount(this.vfs, { ...options, path: this.path });
    this.#use(driver);
    const { fd = null, features = [] } = driver.handover ?? {};
    if (fd !== null) checked(requireAddon().sendDescriptor(DESCRIPTOR_SOCKET, fd), 'sendmsg');
    await tellKeeper({ type: 'hold', mount: { branch: live.branch.id, fd, features } });
  }

  /** Goes on where a dead server left off. Returns false if the mount did not survive it. */
  async takeOver({ fd, features }: HeldMount): Promise<boolean> {
    const { live } = this;
    if (fd === null) return false;
    if (!epochfsMountAt(this.path)) {
      fs.closeSync(fd);
      return false;
    }
    live.anyResized = true;
    this.moments.start();
    this.#use(await KernelDriver.takeOver(this.vfs, this.path, { fd, features }));
    return true;
  }

  /** Finishes what the dead server was telling the kernel. Every mount must be served again by now. */
  async catchUp(): Promise<void> {
    await settle(this.live);
    await this.live.reviewLimbo();
  }

  /** Takes it out of the tree and stops serving it. Refuses if it is in use, unless `force` is set. */
  async stop(force: boolean, exempt: number[] = []): Promise<void> {
    const { driver } = this;
    if (!driver) {
      requireNoOtherServer(this.path, this.owner.folder);
      await abortMount(this.path);
      return tellKeeper({ type: 'release', branch: this.live.branch.id });
    }
    await driver.quiet?.();
    if (!force) await this.#unmountUnlessUsed(exempt);
    await driver.flushMappedPages();
    await unmountPath(this.path, true);
    await driver.close();
    await this.#ended(driver);
  }

  async #unmountUnlessUsed(exempt: number[]): Promise<void> {
    const elsewhere = withoutExempt(occupantsElsewhere(this.path), exempt);
    if (elsewhere.length > 0) throw inUse(this.path, elsewhere, 'their next use of it fails');
    for (let attempt = 1; !(await unmountPath(this.path, false)); attempt++) {
      const occupants = occupantsOf(this.path, 'any');
      const others = withoutExempt(occupants, exempt);
      if (occupants.length > 0 && others.length === 0) return;
      if (attempt === BUSY_ATTEMPTS) throw inUse(this.path, others, 'their next use of it fails');
      await sleep(BUSY_PAUSE_MS);
    }
  }

  #use(driver: Driver): void {
    this.driver = this.live.caches = driver;
    void driver.closed.then(() => this.#ended(driver));
  }

  async #ended(driver: Driver): Promise<void> {
    if (this.driver !== driver) return;
    const { live } = this;
    this.driver = undefined;
    this.moments.stop();
    live.caches = NO_CACHES;
    live.close();
    live.adjustments?.close();
    await tellKeeper({ type: 'release', branch: live.branch.id });
    this.owner.onMountEnd();
  }
}
