import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { NOTE_NAME } from '../api/names.js';
import type { DriverName, ForkInfo, MountResult, UnmountResult } from '../api/results/index.js';
import { newCheckpoint, safeguard, unusedName } from '../history/checkpoint.js';
import { cutTurnShort } from '../history/turn-edges.js';
import { dropInheritedLocks } from '../history/vcs/stale-locks.js';
import { checkPlace } from '../home/paths.js';
import type { Registered, Registry } from '../home/registry.js';
import type { Branch, BranchId, Checkpoint, Epoch, NewCheckpoint, Store } from '../store/index.js';
import { EpochfsError, messageOf, tolerating } from '../system/errors.js';
import { isWithin, mountTable } from '../system/mounts.js';
import { occupantsOf } from '../system/processes.js';
import { shellQuote } from '../system/shell.js';
import { Mount, type MountOwner } from './mount.js';
import { inUse, withoutExempt } from './occupants.js';

const MAX_FORKS = 256;

function noteFor(path: string): string {
  return `This directory is an epochfs fork, and it is not mounted. Its files are safe in the store.\nTo get them back: epochfs mount ${shellQuote(path)}\n`;
}

/** What a fork's directory holds underneath the mount, apart from our note. */
function straysIn(path: string): string[] {
  return (tolerating(['ENOENT'], () => fs.readdirSync(path)) ?? []).filter((name) => name !== NOTE_NAME);
}

/** What forks need of the workspace that has them. */
interface Owner extends Registered, MountOwner {
  store: Store;
  registry: Registry;
  driverName: DriverName;
  mountOf(branch: BranchId): Mount;
}

/** A workspace's further branches, each mounted on a directory of its own that holds nothing. */
export class Forks {
  readonly mounts = new Map<BranchId, Mount>();

  constructor(private readonly workspace: Owner) {
    for (const branch of workspace.store.branches.all()) if (branch.fork) this.#add(branch);
  }

  /** With no `base`, it starts from the origin's live tree. */
  async open(
    origin: Mount,
    path: string,
    base: Pick<Checkpoint, 'epoch'> | undefined,
    allowOther: boolean,
    exempt: number[],
    throwaway?: boolean,
  ): Promise<Mount> {
    const { store } = this.workspace;
    const ownsDirectory = this.#checkDestination(path, exempt);
    const { epoch } = base ?? (await this.#present(origin, path));
    const fork = { path, origin: origin.live.branch.id, base: epoch, allowOther, ownsDirectory, throwaway };
    const mount = this.#add(store.branches.openFork(fork));
    try {
      await store.sync();
      this.publish();
      await this.mount(mount);
    } catch (error) {
      await this.#discard(mount);
      throw error;
    }
    return mount;
  }

  async mount(mount: Mount): Promise<MountResult> {
    const [{ path }, alreadyMounted] = [mount, mount.isMounted];
    let strays: string[] = [];
    if (!alreadyMounted) {
      await mount.stop(true);
      tolerating(['EEXIST'], () => fs.mkdirSync(path, 0o755));
      strays = straysIn(path);
      tolerating(['EEXIST', 'ENOSPC'], () =>
        fs.writeFileSync(join(path, NOTE_NAME), noteFor(path), { flag: 'wx' }),
      );
      dropInheritedLocks(mount.live);
      await mount.start(this.workspace.driverName, {
        source: this.workspace.record.id,
        allowOther: mount.live.branch.fork!.allowOther,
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
        await this.close(mount, true, []);
        continue;
      }
      const failed = (error: unknown): { warnings: string[] } => ({
        warnings: [`the fork ${mount.path} is not mounted: ${messageOf(error)}`],
      });
      warnings.push(...(await this.mount(mount).catch(failed)).warnings);
    }
    return warnings;
  }

  /** Its last state becomes a checkpoint of the branch that it came from, unless it is a throwaway. */
  async close(mount: Mount, force: boolean, exempt: number[]): Promise<UnmountResult> {
    const { store, branch } = mount.live;
    const wasMounted = mount.isMounted;
    await mount.stop(force, exempt);
    for (const session of store.sessions.all())
      if (session.open?.branch === branch.id) cutTurnShort(store, session);
    const label = [...basename(mount.path).replace(/[^\p{L}\p{N}._-]/gu, '-')].slice(0, 40).join('');
    const last = branch.fork!.throwaway
      ? undefined
      : newCheckpoint(store, branch, {
          prefix: `fork-${label}`,
          message: `The fork ${mount.path}, as it was closed`,
        });
    const bypassed = straysIn(mount.path).map((path) => ({ path, keptAs: path }));
    const checkpoint = await this.#discard(mount, last, label);
    return {
      wasMounted,
      forgotten: false,
      updated: 0,
      bypassed,
      warnings: [],
      checkpoint: checkpoint?.name,
    };
  }

  describe(mount: Mount): ForkInfo {
    const { store, branch } = mount.live;
    const mounted = mount.isMounted;
    return {
      path: mount.path,
      origin: this.workspace.mountOf(branch.fork!.origin).path,
      base: store.checkpoints.at(branch.fork!.base)?.name ?? null,
      mounted,
      driver: mounted ? mount.driver!.name : null,
      checkpointCount: store.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id).length,
    };
  }

  /** The store knows the forks. The record repeats their paths, so that a client finds them without it. */
  publish(): void {
    const { record, folder } = this.workspace;
    const forks = [...this.mounts].map(([branch, { path }]) => ({ branch, path }));
    if (JSON.stringify(forks) !== JSON.stringify(record.forks ?? []))
      folder.write(Object.assign(record, { forks }));
  }

  #add(branch: Branch): Mount {
    const mount = new Mount(this.workspace.store, branch, branch.fork!.path, this.workspace);
    this.mounts.set(branch.id, mount);
    return mount;
  }

  async #present(origin: Mount, path: string): Promise<Checkpoint> {
    const { store, branch, caches } = origin.served();
    await caches.flushMappedPages();
    const { epoch, save } = safeguard(store, branch, 'pre-fork', `Where the fork ${path} starts`);
    return save ? store.checkpoints.take(branch, save) : store.checkpoints.at(epoch)!;
  }

  /** Says whether the directory has yet to be made. */
  #checkDestination(path: string, exempt: number[]): boolean {
    const refuse = (reason: string, hint = 'name a new directory, outside the workspace'): never => {
      throw new EpochfsError('INVALID_PATH', `cannot fork into ${path}: ${reason}`, hint);
    };
    const { registry } = this.workspace;
    if (this.mounts.size >= MAX_FORKS)
      refuse(`the workspace has ${MAX_FORKS} forks, which is the limit`, 'unmount one');
    const taken = registry.places().find((place) => isWithin(place.path, path) || isWithin(path, place.path));
    if (taken?.path === path) refuse('it is a workspace or a fork already');
    if (taken) refuse(`it ${isWithin(taken.path, path) ? 'lies inside' : 'holds'} ${taken.path}`);
    checkPlace(registry, path);
    if (mountTable().some((mount) => mount.path === path)) refuse('something is mounted there');
    const stat = fs.lstatSync(path, { throwIfNoEntry: false });
    if (!stat && !fs.existsSync(dirname(path))) refuse('its parent does not exist', 'create that first');
    if (stat && (!stat.isDirectory() || fs.readdirSync(path).length > 0))
      refuse('it is not an empty directory');
    const occupants = stat ? withoutExempt(occupantsOf(path, 'written'), exempt) : [];
    if (occupants.length > 0)
      throw new EpochfsError(
        'BUSY',
        inUse(path, occupants, '').message,
        'leave that directory, or name a new one',
      );
    return !stat;
  }

  async #discard(mount: Mount, last?: NewCheckpoint, label = ''): Promise<Checkpoint | undefined> {
    const { store, branch } = mount.live;
    const { origin, ownsDirectory } = branch.fork!;
    const isTaken = (name: string): boolean =>
      [origin, branch.id].some((id) => store.checkpoints.named(name, id));
    const renames = store.checkpoints
      .all()
      .filter(
        (checkpoint) => checkpoint.branch === branch.id && store.checkpoints.named(checkpoint.name, origin),
      )
      .map(({ epoch, name }): [Epoch, string] => [
        epoch,
        unusedName(`${label}.${[...name].slice(0, 20).join('')}.${epoch}`, isTaken),
      ]);
    const checkpoint = store.branches.closeFork(branch, last, new Map(renames));
    this.mounts.delete(branch.id);
    await store.sync();
    this.publish();
    tolerating(['ENOENT', 'EACCES', 'ENOTDIR'], () => fs.unlinkSync(join(mount.path, NOTE_NAME)));
    if (ownsDirectory) tolerating(['ENOENT', 'ENOTEMPTY', 'EBUSY', 'EACCES'], () => fs.rmdirSync(mount.path));
    return checkpoint;
  }
}
