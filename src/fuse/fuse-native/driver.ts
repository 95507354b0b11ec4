import { constants } from 'node:os';
import type { Ino } from '../../store/index.js';
import { fromText } from '../../system/bytes.js';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { filesystemRequests } from '../../system/latencies.js';
import { epochfsMountAt, type MountEntry } from '../../system/mounts.js';
import { SharedTask } from '../../system/tasks.js';
import type { NamedFile, NodeId, StaleEntry } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import type { Driver, MountRequest } from '../driver.js';
import { listLocked, lockHolders } from '../locks.js';
import { abortMount, mountFailure } from '../mounting.js';
import { type Answer, isDevice, mountWithLibfuse, type Worker } from './binding.js';
import { InodeNumbers } from './encoding.js';
import { Helper } from './helper.js';
import { type OpenFile, OpenFiles } from './open-files.js';
import { type Context, failure, operations } from './operations.js';
import { Paths } from './paths.js';
import { Requests } from './requests.js';

/** The only sign that the kernel has ended the connection is that libfuse closes its descriptor. */
const WATCH_MS = 250;

/** Serves the vfs through `fuse-native`. The kernel caches no names or attributes, and data only while a file is open. */
export class FuseNativeDriver implements Driver {
  readonly name = 'fuse-native';
  readonly handover = undefined;
  readonly closed: Promise<void>;
  readonly #context: Context;
  readonly #requests = Requests.open();
  readonly #stale = new Set<OpenFile>();
  readonly #refreshing = new SharedTask(() => {
    const files = [...this.#stale];
    this.#stale.clear();
    return this.#context.helper.run('refresh', files);
  });
  #watch: NodeJS.Timeout | undefined;
  #mount!: MountEntry;
  #markClosed!: () => void;
  #open = true;

  private constructor(vfs: Vfs, path: string) {
    this.closed = new Promise((resolve) => (this.#markClosed = resolve));
    const [files, helper] = [new OpenFiles(), new Helper(fromText(path), vfs.live.store.log)];
    this.#context = {
      vfs,
      files,
      helper,
      paths: new Paths(vfs, files, helper),
      numbers: new InodeNumbers(),
      refresh: (node, except) => this.#refresh(node, except),
    };
  }

  static async mount(vfs: Vfs, request: MountRequest): Promise<FuseNativeDriver> {
    let driver: FuseNativeDriver | undefined;
    try {
      driver = new FuseNativeDriver(vfs, request.path);
      await driver.#start(request);
      return driver;
    } catch (error) {
      await driver?.close();
      await abortMount(request.path);
      throw error instanceof EpochfsError ? error : mountFailure(messageOf(error));
    }
  }

  flushMappedPages(): Promise<void> {
    const { files, helper } = this.#context;
    const mappable = files.all().filter((file) => file.mappable > 0);
    return helper.run('refresh', mappable);
  }

  async invalidate<Node extends NodeId>(
    entries: StaleEntry[],
    _: NodeId[],
    nodes: Node[],
  ): Promise<Set<Node>> {
    const { files, paths, helper } = this.#context;
    const displaced = entries.length > 0 ? files.all().filter((file) => paths.isDisplaced(file)) : [];
    await helper.run('hide', displaced);
    const changed = nodes.flatMap((node) => files.of(node));
    await helper.run('refresh', changed);
    return this.held(nodes);
  }

  held<Node extends NodeId>(nodes: Node[]): Promise<Set<Node>> {
    return Promise.resolve(new Set(nodes.filter((node) => this.#context.files.of(node).length > 0)));
  }

  /** Each name under which a file is open has locks of its own. */
  lockHolders(files: NamedFile[]): Promise<Map<Ino, number>> {
    const open = files.flatMap(({ ino }) =>
      this.#context.files.of(ino).map(({ path }) => ({ ino, path: path.slice(1) })),
    );
    return lockHolders(this.#mount, open);
  }

  listLocked(): Promise<Ino[] | undefined> {
    return listLocked(this.#mount);
  }

  /** libfuse cannot be stopped, so whoever still uses the mount is refused by us. */
  close(): Promise<void> {
    this.#open = false;
    clearInterval(this.#watch);
    this.#context.helper.close();
    this.#markClosed();
    return this.closed;
  }

  async #start(request: MountRequest): Promise<void> {
    const fd = mountWithLibfuse(request, Object.keys(operations), (name, worker, args, answer) => {
      void this.#serve(name, worker, args).then(answer);
    });
    this.#watch = setInterval(() => void (isDevice(fd) || this.close()), WATCH_MS).unref();
    const mount = epochfsMountAt(request.path);
    if (!mount) throw mountFailure(`${request.path} is not in the mount table`);
    this.#mount = mount;
    await this.#context.helper.check(mount);
  }

  /** Never rejects: a thread that gets no answer waits for ever. */
  async #serve(name: string, worker: Worker, args: unknown[]): Promise<Answer> {
    const { vfs, files, paths } = this.#context;
    const startedAt = performance.now();
    let node: NodeId | undefined;
    try {
      if (!this.#requests.knows(worker)) await this.#requests.locate(worker);
      const request = this.#requests.of(worker);
      node = files.withId(request.node)?.node;
      vfs.live.usedAt = performance.now();
      await paths.holdFor(request);
      await vfs.live.store.space.relief?.hold();
      while (vfs.live.store.outage) await vfs.live.store.outage;
      if (!this.#open) return failure(name, constants.errno.ENOTCONN, args);
      const outcome = operations[name]!({ ...this.#context, request }, ...(args as never[]));
      return Array.isArray(outcome) ? outcome : (await outcome, [0]);
    } catch (error) {
      return failure(name, constants.errno[vfs.errnoFor(error, node)], args);
    } finally {
      filesystemRequests.add(name, performance.now() - startedAt);
    }
  }

  /** Not awaited: the kernel holds a page's lock until it has our answer, and the helper needs that lock. */
  #refresh(node: NodeId, except?: number): void {
    const others = this.#context.files.of(node).filter(({ id }) => id !== except);
    for (const file of others) this.#stale.add(file);
    if (others.length > 0) void this.#refreshing.run();
  }
}
