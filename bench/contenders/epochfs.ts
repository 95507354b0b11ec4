import { Workspace } from 'epochfs';
import { join } from 'node:path';
import { checkout, sh, timeCall } from '../shell.js';
import type { Contender, VersionedPlace } from './contender.js';
import { filledDirectory } from './plain.js';

type Driver = 'kernel' | 'fuse-native';

export const EPOCHFS_PROGRAM = join(checkout, 'dist/bin/epochfs.cjs');

/** A workspace with default settings, driven through the SDK. */
export class EpochfsPlace implements VersionedPlace {
  readonly storage = process.env.EPOCHFS_HOME!;

  constructor(
    readonly contender: Driver,
    readonly dir: string,
    public workspace: Workspace,
    /** How long the first mount took, import included. */
    readonly mountMs: number,
  ) {}

  checkpoint(name: string): Promise<number> {
    return timeCall(() => this.workspace.checkpoint({ name }));
  }

  rollback(name: string): Promise<number> {
    return timeCall(() => this.workspace.rollback(name));
  }

  /** Starts again with a new server and nothing in the kernel's caches of the mount. */
  async remount(): Promise<void> {
    const { keeperPid } = await this.workspace.status();
    await this.workspace.unmount();
    await this.workspace.close();
    await sh('timeout 60 tail --pid="$1" --sleep-interval=0.05 -f /dev/null', keeperPid!);
    this.workspace = await Workspace.mount(this.dir, { driver: this.contender });
  }

  async close(): Promise<void> {
    await this.workspace.unmount({ forget: true }).finally(() => this.workspace.close());
  }
}

function epochfs(driver: Driver): Contender<EpochfsPlace> {
  return {
    name: driver,
    async open(home, fill) {
      const dir = await filledDirectory(home, fill);
      const start = performance.now();
      const workspace = await Workspace.mount(dir, { driver });
      return new EpochfsPlace(driver, dir, workspace, performance.now() - start);
    },
  };
}

export const kernel = epochfs('kernel');
export const fuseNative = epochfs('fuse-native');
