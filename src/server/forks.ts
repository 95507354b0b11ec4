import { basename, join } from 'node:path';
import type { DriverName, ForkInfo, MountResult, UnmountResult } from '../api/results/index.js';
import { newCheckpoint, safeguard, unusedName } from '../history/checkpoint.js';
import { prepareCarry } from '../history/exclusions/carry.js';
import { setUp } from '../history/fork/set-up.js';
import { cutTurnShort } from '../history/turn-edges.js';
import type { Registered, Registry } from '../home/registry.js';
import type { Branch, BranchId, Checkpoint, Epoch, Fork, NewCheckpoint, Store } from '../store/index.js';
import { fromText } from '../system/bytes.js';
import { messageOf } from '../system/errors.js';
import type { Queue } from '../system/tasks.js';
import { Adjustments } from '../vfs/fork/adjustments.js';
import { Relocation } from '../vfs/fork/relocation.js';
import { ForkExpiry } from './background/expiry.js';
import {
  checkDestination,
  clearDirectory,
  plainPathOf,
  prepareDirectory,
  refuseFork,
  straysIn,
} from './fork-directory.js';
import { Mount, type MountOwner } from './mount.js';

const MAX_FORKS = 256;

/** What forks need of the workspace that has them. */
interface Owner extends Registered, MountOwner {
  store: Store;
  registry: Registry;
  queue: Queue;
  driverName: DriverName;
  mountOf(branch: BranchId): Mount;
}

interface NewFork extends Pick<Fork, 'path' | 'allowOther' | 'throwaway' | 'session' | 'ttl' | 'hiding'> {
  /** The default is the origin's live tree. */
  base?: Epoch;
  exempt: number[];
}

interface Closing {
  force?: boolean;
  exempt?: number[];
  /** Keep neither its last state nor its checkpoints. */
  discard?: boolean;
}

/** A workspace's further branches, each mounted on a directory of its own that holds nothing. */
export class Forks {
  readonly mounts = new Map<BranchId, Mount>();
  readonly #expiry: ForkExpiry;

  constructor(private readonly workspace: Owner) {
    this.#expiry = new ForkExpiry(this.mounts, workspace.queue, (mount) => this.close(mount));
    for (const branch of workspace.store.branches.all()) if (branch.fork) this.#add(branch);
  }

  async open(origin: Mount, { base, exempt, ...wanted }: NewFork): Promise<Mount> {
    const { store, registry } = this.workspace;
    const { id, fork: parent } = origin.live.branch;
    if (this.mounts.size >= MAX_FORKS)
      refuseFork(wanted.path, `the workspace has ${MAX_FORKS} forks, which is the limit`, 'unmount one');
    const ownsDirectory = checkDestination(registry, wanted.path, exempt);
    const start = base ?? (await this.#present(origin, wanted.path)).epoch;
    const fork = { ...wanted, origin: id, base: start, ownsDirectory, floor: parent?.floor };
    const mount = await store.withReader(async (reader) => {
      const carry =
        base === undefined
          ? undefined
          : await prepareCarry(origin.live, reader, reader.pin(base), { touchesSources: true });
      return this.#add(store.branches.openFork(fork, carry?.()));
    });
    try {
      await store.sync();
      this.publish();
      await this.mount(mount);
    } catch (error) {
      await this.#remove(mount);
      throw error;
    }
    return mount;
  }

  async mount(mount: Mount): Promise<MountResult> {
    const [{ path, live }, alreadyMounted] = [mount, mount.isMounted];
    let strays: string[] = [];
    if (!alreadyMounted) {
      await mount.stop(true);
      prepareDirectory(path, plainPathOf(this.workspace, live.branch.id, path));
      strays = straysIn(path);
      await setUp(live, mount.roots.map(fromText));
      await mount.start(this.workspace.driverName, {
        source: this.workspace.record.id,
        allowOther: live.branch.fork!.allowOther,
      });
    }
    const warnings = strays.map(
      (name) =>
        `${join(path, name)} was written while the fork was not mounted; it stays underneath, and shows again when the fork is closed`,
    );
    return { alreadyMounted, driver: mount.driver!.name, checkpoint: null, bypassed: [], warnings };
  }

  /** After a reboot. One that cannot be mounted is named, and does not stop the others. */
  async mountAll(): Promise<string[]> {
    const warnings: string[] = [];
    for (const mount of this.mounts.values()) {
      if (mount.live.branch.fork!.throwaway && !mount.isMounted) {
        await this.close(mount, { force: true });
        continue;
      }
      const failed = (error: unknown): { warnings: string[] } => ({
        warnings: [`the fork ${mount.path} is not mounted: ${messageOf(error)}`],
      });
      warnings.push(...(await this.mount(mount).catch(failed)).warnings);
    }
    return warnings;
  }

  /** Its last state becomes a checkpoint of the branch that it came from, unless it is discarded or a throwaway. */
  async close(
    mount: Mount,
    { force = false, exempt, discard = false }: Closing = {},
  ): Promise<UnmountResult> {
    const { store, branch } = mount.live;
    const wasMounted = mount.isMounted;
    await mount.stop(force, exempt);
    for (const session of store.sessions.all())
      if (session.open?.branch === branch.id) cutTurnShort(store, session);
    const label = [...basename(mount.path).replace(/[^\p{L}\p{N}._-]/gu, '-')].slice(0, 40).join('');
    const last =
      discard || branch.fork!.throwaway
        ? undefined
        : newCheckpoint(store, branch, {
            prefix: `fork-${label}`,
            message: `The fork ${mount.path}, as it was closed`,
          });
    if (discard) store.checkpoints.delete(this.checkpointsOf(mount));
    const bypassed = straysIn(mount.path).map((path) => ({ path, keptAs: path }));
    const checkpoint = await this.#remove(mount, last, label);
    return {
      wasMounted,
      forgotten: false,
      discarded: discard || undefined,
      updated: 0,
      bypassed,
      warnings: [],
      checkpoint: checkpoint?.name,
    };
  }

  checkpointsOf({ live: { store, branch } }: Mount): Checkpoint[] {
    return store.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id);
  }

  describe(mount: Mount): ForkInfo {
    const { store, branch } = mount.live;
    const [mounted, { origin, base, ttl = null }] = [mount.isMounted, branch.fork!];
    return {
      path: mount.path,
      origin: this.workspace.mountOf(origin).path,
      base: store.checkpoints.at(base)?.name ?? null,
      mounted,
      driver: mounted ? mount.driver!.name : null,
      checkpointCount: this.checkpointsOf(mount).length,
      ttlSeconds: ttl,
    };
  }

  /** The store knows the forks. The record repeats their paths, so that a client finds them without it. */
  publish(): void {
    const { record, folder } = this.workspace;
    const forks = [...this.mounts].map(([branch, { path, live }]) => ({
      branch,
      path,
      origin: live.branch.fork!.origin,
    }));
    if (JSON.stringify(forks) !== JSON.stringify(record.forks ?? []))
      folder.write(Object.assign(record, { forks }));
  }

  #originsOf({ fork }: Branch): string[] {
    const origin = this.workspace.store.branches.find(fork!.origin)!;
    return origin.fork ? [origin.fork.path, ...this.#originsOf(origin)] : [this.workspace.record.path];
  }

  #add(branch: Branch): Mount {
    const [{ store }, { path }] = [this.workspace, branch.fork!];
    const mount = new Mount(store, branch, path, this.workspace, this.#originsOf(branch));
    const plain = plainPathOf(this.workspace, branch.id, path);
    const paths = new Relocation(fromText(path), fromText(plain), mount.origins.map(fromText));
    mount.live.adjustments = new Adjustments(store, branch, paths, (inos) =>
      mount.live.caches.invalidate([], [], inos),
    );
    this.mounts.set(branch.id, mount);
    this.#expiry.review();
    return mount;
  }

  async #present(origin: Mount, path: string): Promise<Checkpoint> {
    const { store, branch, caches } = origin.served();
    await caches.flushMappedPages();
    const { epoch, save } = safeguard(store, branch, 'pre-fork', `Where the fork ${path} starts`);
    return save ? store.checkpoints.take(branch, save) : store.checkpoints.at(epoch)!;
  }

  async #remove(mount: Mount, last?: NewCheckpoint, label = ''): Promise<Checkpoint | undefined> {
    const { store, branch } = mount.live;
    const { origin, ownsDirectory } = branch.fork!;
    const isTaken = (name: string): boolean =>
      [origin, branch.id].some((id) => store.checkpoints.named(name, id));
    const renames = this.checkpointsOf(mount)
      .filter(({ name }) => store.checkpoints.named(name, origin))
      .map(({ epoch, name }): [Epoch, string] => [
        epoch,
        unusedName(`${label}.${[...name].slice(0, 20).join('')}.${epoch}`, isTaken),
      ]);
    const checkpoint = store.branches.closeFork(branch, last, new Map(renames));
    this.mounts.delete(branch.id);
    await store.sync();
    this.publish();
    clearDirectory(mount.path, plainPathOf(this.workspace, branch.id, mount.path), ownsDirectory);
    return checkpoint;
  }
}
