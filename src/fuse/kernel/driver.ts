import fs from 'node:fs';
import type { Ino } from '../../store/index.js';
import { cString, type CString, requireAddon } from '../../system/addon.js';
import type { ByteString } from '../../system/bytes.js';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { epochfsMountAt, type MountEntry } from '../../system/mounts.js';
import { inChunks, SharedTask } from '../../system/tasks.js';
import { isLive } from '../../vfs/control.js';
import type { Echo, NamedFile, NodeId, StaleEntry } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import type { Driver, Handover, MountRequest } from '../driver.js';
import { callInHelper, CALLS_PER_HELPER, type HelperCall } from '../helper.js';
import { listLocked, lockHolders } from '../locks.js';
import { sharedMappings } from '../mappings.js';
import { abortMount, mountDevice, mountFailure } from '../mounting.js';
import { Channel } from './channel.js';
import { Echoer } from './echo.js';
import type { Feature, Features } from './features.js';
import { Notifications } from './notifier.js';

/** Invalidating any name takes the directory's lock, which a look-up holds until it has cached our answer. */
const NO_SUCH_NAME = '/';

/** Speaks the FUSE protocol itself, lets the kernel cache everything, and tells it exactly what to drop. */
export class KernelDriver implements Driver {
  readonly name = 'kernel';
  readonly closed: Promise<void>;
  readonly #path: CString;
  readonly #channel: Channel;
  readonly #echoer: Echoer;
  readonly #initialised: Promise<void>;
  readonly #sending = new Set<Promise<unknown>>();
  readonly #stale = new Set<NodeId>();
  /** One batch at a time: a busy appender asks with every write, which would take all the worker threads. */
  readonly #refreshing = new SharedTask(async () => {
    const nodes = [...this.#stale];
    this.#stale.clear();
    await this.invalidate([], [], nodes).catch(() => {});
  });
  #markClosed!: () => void;
  #open = true;

  private constructor(
    vfs: Vfs,
    private readonly fd: number,
    private readonly device: MountEntry,
    features: Features,
  ) {
    let initialised!: () => void;
    let failed!: (error: unknown) => void;
    this.#initialised = new Promise((resolve, reject) => ([initialised, failed] = [resolve, reject]));
    this.closed = new Promise((resolve) => (this.#markClosed = resolve));
    this.#path = cString(device.path);
    this.#echoer = new Echoer(device, vfs.live, (links) =>
      this.invalidate(
        links.map((link) => ({ link, moved: false })),
        [],
        [],
      ),
    );
    this.#channel = new Channel(vfs, fd, features, this.#echoer.pretence, {
      initialised,
      failed,
      ended: () => {
        this.#channel.stop();
        void this.close();
      },
      refresh: (node) => {
        this.#stale.add(node);
        return this.#refreshing.run();
      },
    });
    this.#channel.start();
  }

  static async mount(vfs: Vfs, request: MountRequest): Promise<KernelDriver> {
    const fd = await mountDevice(request);
    let driver: KernelDriver | undefined;
    try {
      driver = KernelDriver.#serve(vfs, request.path, fd, new Set());
      await Promise.race([driver.#initialised, driver.closed]);
      if (!driver.#open) throw mountFailure('the kernel ended the connection at once');
      return driver;
    } catch (error) {
      await driver?.close();
      await abortMount(request.path);
      throw error instanceof EpochfsError ? error : mountFailure(messageOf(error));
    }
  }

  /** Goes on with a mount whose server died. Its callers have been waiting. */
  static async takeOver(vfs: Vfs, path: string, { fd, features }: Handover): Promise<KernelDriver> {
    // Before any request is read, or one of ours that waits for the disk would be sent again too.
    const notifications = new Notifications(1);
    notifications.resend();
    await notifications.send(fd);
    return KernelDriver.#serve(vfs, path, fd, new Set(features as Feature[]));
  }

  static #serve(vfs: Vfs, path: string, fd: number, features: Features): KernelDriver {
    try {
      const device = epochfsMountAt(path);
      if (!device) throw mountFailure(`${path} is not in the mount table`);
      return new KernelDriver(vfs, fd, device, features);
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
  }

  get handover(): Handover | undefined {
    const { features } = this.#channel;
    return features.has('resend') ? { fd: this.fd, features: [...features] } : undefined;
  }

  get isSurelyInPlace(): boolean {
    return requireAddon().isLatestMountAt(this.device.major, this.device.minor, this.#path) === 1;
  }

  /** Dropping a file's pages waits until the dirty ones are written, but finding the files means asking every process. */
  async flushMappedPages(): Promise<void> {
    if (!(await this.#isClean())) await this.invalidate([], [], (await this.#mapped()).filter(isLive));
  }

  async mappedAmong(inos: Ino[]): Promise<Ino[]> {
    if (inos.length <= CALLS_PER_HELPER) return inos;
    const mapped = new Set(await this.#mapped());
    return inos.filter((ino) => mapped.has(ino));
  }

  invalidate<Node extends NodeId>(
    entries: StaleEntry[],
    directories: NodeId[],
    nodes: Node[],
  ): Promise<Set<Node>> {
    const notifications = new Notifications<Node>(entries.length + directories.length + nodes.length);
    this.#channel.told.clear();
    const canExpire = this.#channel.features.has('expire_only');
    for (const { link, moved } of entries) notifications.entry(link[0], link[1], moved && canExpire);
    for (const directory of directories) notifications.entry(directory, NO_SUCH_NAME, false);
    for (const node of nodes) notifications.inode(node, true);
    return this.#send(notifications);
  }

  async expireAllNames(): Promise<void> {
    const notifications = new Notifications(1);
    notifications.expireNames();
    this.#channel.told.clear();
    await this.#send(notifications);
  }

  held(inos: Ino[]): Promise<Set<Ino>> {
    const notifications = new Notifications<Ino>(inos.length);
    for (const ino of inos) notifications.inode(ino, false);
    return this.#send(notifications);
  }

  /** A locked file is open, so of many files only those that the kernel has are worth a look-up. */
  async lockHolders(files: NamedFile[]): Promise<Map<Ino, number>> {
    if (files.length <= CALLS_PER_HELPER) return lockHolders(this.device, files);
    const present = await this.#present(files.map(({ ino }) => ino));
    return lockHolders(
      this.device,
      files.filter(({ ino }) => present.has(ino)),
    );
  }

  listLocked(): Promise<Ino[] | undefined> {
    return listLocked(this.device);
  }

  /** From another process: a thread of ours that waited for our own answer would outlive a kill. */
  async lookUp(paths: ByteString[]): Promise<void> {
    const calls = paths.map((path): HelperCall => ['stat', path]);
    // A path may have gone again meanwhile, and a failure costs only a stale name.
    for (const chunk of inChunks(calls, CALLS_PER_HELPER))
      await callInHelper(this.device, chunk).catch(() => {});
  }

  echo(echoes: Echo[]): Promise<void> {
    return this.#echoer.echo(echoes);
  }

  awaitEchoes(): Promise<void> {
    return this.#echoer.helperLeft();
  }

  serveWaiting(): void {
    this.#channel.drain();
  }

  quiet(): Promise<void> {
    return this.#echoer.quiet();
  }

  async close(): Promise<void> {
    if (!this.#open) return this.closed;
    this.#open = false;
    void this.#echoer.quiet();
    // A notification may be waiting for a request of ours, and uses the descriptor until it returns.
    await Promise.allSettled(this.#sending);
    this.#channel.stop();
    fs.closeSync(this.fd);
    this.#markClosed();
  }

  /** `syncfs` does not wait for a FUSE server, but it does send it every dirty page. So if none comes, there is none. */
  async #isClean(): Promise<boolean> {
    const { writeback } = this.#channel;
    if (writeback.mayBeUnderWay || !this.#open) return false;
    const results = await callInHelper(this.device, [['syncfs', '.']]).catch(() => undefined);
    return results?.[0] === 0 && this.#channel.drain() && !writeback.mayBeUnderWay;
  }

  #mapped(): Promise<NodeId[]> {
    return sharedMappings(this.device, this.#channel.features.has('procmap_query'));
  }

  /** Unlike `held`, it leaves their attributes cached. */
  #present(inos: Ino[]): Promise<Set<Ino>> {
    const notifications = new Notifications<Ino>(inos.length);
    for (const ino of inos) notifications.presence(ino);
    return this.#send(notifications);
  }

  #send<Node extends NodeId>(notifications: Notifications<Node>): Promise<Set<Node>> {
    if (!this.#open) return Promise.resolve(new Set());
    const sending = notifications.send(this.fd).finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
    return sending;
  }
}
