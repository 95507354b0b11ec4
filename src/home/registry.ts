/** The workspaces under the state directory. Each has a folder of its own, so one that is broken affects no other. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { requireAddon } from '../system/addon.js';
import { syncPath } from '../system/durable.js';
import { tolerating } from '../system/errors.js';
import { FILESYSTEM_TYPE, mountTable, procDevice } from '../system/mounts.js';
import { expandTilde } from '../system/tilde.js';
import { Folder, removeForgotten, type WorkspaceRecord } from './folder.js';

export function stateDirectory(): string {
  const { EPOCHFS_HOME, XDG_DATA_HOME } = process.env;
  return resolve(
    expandTilde(EPOCHFS_HOME || join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'epochfs')),
  );
}

export interface Registered {
  folder: Folder;
  record: WorkspaceRecord;
}

/** A workspace's own directory, or one of its forks. */
export interface Place extends Registered {
  path: string;
  /** Undefined for the workspace itself. */
  branch?: number;
}

export class Registry {
  readonly #directory: string;

  constructor(readonly home = stateDirectory()) {
    this.#directory = join(home, 'workspaces');
  }

  folders(): Folder[] {
    const names = tolerating(['ENOENT'], () => fs.readdirSync(this.#directory)) ?? [];
    return names
      .filter((name) => name.startsWith('ws-'))
      .sort()
      .map((name) => new Folder(join(this.#directory, name)));
  }

  all(): Registered[] {
    return this.folders().flatMap((folder) => {
      const record = tolerating(['WORKSPACE_NOT_FOUND'], () => folder.readOrGuess());
      return record ? [{ folder, record }] : [];
    });
  }

  /** Where a fork is bound over the path of its origin, that path means the fork. */
  places(): Place[] {
    return this.all().flatMap((found) => {
      const own: Omit<Place, keyof Registered>[] = [
        { path: found.record.path },
        ...(found.record.forks ?? []),
      ];
      const mounts = own.length > 1 ? mountTable(FILESYSTEM_TYPE) : [];
      const devices = new Map(mounts.map((mount) => [mount.path, procDevice(mount)]));
      const newest = new Map(own.map(({ path, branch }) => [devices.get(path) ?? path, branch]));
      return own.map(({ path }) => ({ ...found, path, branch: newest.get(devices.get(path) ?? path) }));
    });
  }

  /** The workspace at this canonical path, made if there is none. Ids follow ws-ckpt's rule. */
  register(path: string): Registered {
    // It takes a server to remove a workspace whose first mount has failed, and none starts without this.
    requireAddon();
    fs.mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    fs.chmodSync(this.#directory, 0o700);
    tolerating(['EACCES', 'EPERM'], () => removeForgotten(this.#directory));
    const base = `ws-${createHash('sha256').update(path).digest('hex').slice(0, 6)}`;
    for (let n = 1; ; n++) {
      const id = n === 1 ? base : `${base}-${n}`;
      const folder = new Folder(join(this.#directory, id));
      if (!fs.existsSync(folder.path))
        this.#create(folder, { id, path, phase: 'importing', driver: null, allowOther: false });
      const record = folder.read();
      if (record.path === path) return { folder, record };
    }
  }

  /** The folder appears with its record in it. If another process gets there first, that one counts. */
  #create(folder: Folder, record: WorkspaceRecord): void {
    const draft = new Folder(fs.mkdtempSync(join(this.#directory, '.new-')));
    try {
      draft.write(record);
      tolerating(['ENOTEMPTY', 'EEXIST'], () => fs.renameSync(draft.path, folder.path));
    } finally {
      fs.rmSync(draft.path, { recursive: true, force: true });
    }
    for (const directory of [this.#directory, this.home, join(this.home, '..')])
      tolerating(['EACCES'], () => syncPath(directory));
  }
}
