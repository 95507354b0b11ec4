/** The workspaces under the state directory. Each has a folder of its own, so one that is broken affects no other. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { DriverName } from '../fuse/driver.js';
import { replaceFile, syncPath } from '../system/durable.js';
import { EpochfsError, messageOf, tolerating } from '../system/errors.js';
import { bootId, isAlive, type ProcessIdentity, processInfo } from '../system/processes.js';

/**
 * Where the user's files are. In `plain`, and in `importing` before the first mount, they are in the directory; in `covered` they are
 * in the store, and in `moving` the current ones are partly in the directory and partly set aside.
 */
export type Phase = 'plain' | 'importing' | 'moving' | 'covered';

export interface WorkspaceRecord {
  id: string;
  path: string;
  phase: Phase;
  /** As last asked for. Null lets epochfs choose. */
  driver: DriverName | null;
  allowOther: boolean;
  forks?: { branch: number; path: string }[];
}

export function stateDirectory(): string {
  const { EPOCHFS_HOME, XDG_DATA_HOME } = process.env;
  return resolve(EPOCHFS_HOME || join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'epochfs'));
}

function readJson<T>(path: string): T | undefined {
  const text = tolerating(['ENOENT'], () => fs.readFileSync(path, 'utf8'));
  try {
    return text === undefined ? undefined : (JSON.parse(text) as T);
  } catch (error) {
    throw new EpochfsError(
      'STORE_DAMAGED',
      `${path} is damaged: ${messageOf(error)}`,
      'mend that file by hand',
    );
  }
}

/** One workspace's folder in the state directory. */
export class Folder {
  readonly storePath: string;
  readonly logPath: string;
  readonly #recordPath: string;
  readonly #keeperPath: string;
  readonly #problemPath: string;

  constructor(readonly path: string) {
    this.storePath = join(path, 'store');
    this.logPath = join(path, 'server.log');
    this.#recordPath = join(path, 'workspace.json');
    this.#keeperPath = join(path, 'keeper');
    this.#problemPath = join(path, 'problem');
  }

  read(): WorkspaceRecord {
    const record = readJson<WorkspaceRecord>(this.#recordPath);
    if (typeof record?.path === 'string') return record;
    throw new EpochfsError(
      'WORKSPACE_NOT_FOUND',
      `workspace not found: ${this.path} holds no record`,
      '`epochfs status` lists the workspaces',
    );
  }

  write(record: WorkspaceRecord): void {
    replaceFile(this.#recordPath, `${JSON.stringify(record, null, 2)}\n`);
  }

  /** The pid of the keeper, if one is running. */
  keeper(): number | undefined {
    const [boot, pid, started] = this.#readNote(this.#keeperPath)?.split(' ') ?? [];
    const keeper: ProcessIdentity = { pid: Number(pid), started: Number(started) };
    return boot === bootId() && isAlive(keeper) ? keeper.pid : undefined;
  }

  /** Only the process that has the store open may call this. */
  setKeeper(pid: number): void {
    // While the note is being replaced, a client would start a rival keeper, whose server could take the store.
    if (this.keeper() === pid) return;
    this.#writeNote(this.#keeperPath, `${bootId()} ${pid} ${processInfo(pid)?.started}`);
  }

  /** Something that the user should hear of at the next `status`. */
  problem(): string | undefined {
    return this.#readNote(this.#problemPath);
  }

  setProblem(problem: string | undefined): void {
    this.#writeNote(this.#problemPath, problem?.slice(0, 1000));
  }

  /** The bytes that the folder takes on the disk. */
  size(): number {
    const names =
      tolerating(['ENOENT'], () => fs.readdirSync(this.path, { recursive: true, encoding: 'utf8' })) ?? [];
    return names.reduce(
      (sum, name) =>
        sum + (fs.lstatSync(join(this.path, name), { throwIfNoEntry: false })?.blocks ?? 0) * 512,
      0,
    );
  }

  /** The rename makes it all or nothing. */
  remove(): void {
    const trash = join(this.path, '..', `.forgotten-${process.pid}`);
    fs.renameSync(this.path, trash);
    syncPath(join(trash, '..'));
    fs.rmSync(trash, { recursive: true });
  }

  /** A note is a symbolic link: a short one needs no block, so it can be written on a full disk. */
  #writeNote(path: string, text: string | undefined): void {
    fs.rmSync(path, { force: true });
    if (text) tolerating(['ENOSPC', 'EDQUOT', 'ENOENT'], () => fs.symlinkSync(text, path));
  }

  #readNote(path: string): string | undefined {
    return tolerating(['ENOENT'], () => fs.readlinkSync(path));
  }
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

  /** Those whose record can be read. */
  all(): Registered[] {
    return this.folders().flatMap((folder) => {
      const record = tolerating(['STORE_DAMAGED', 'WORKSPACE_NOT_FOUND'], () => folder.read());
      return record ? [{ folder, record }] : [];
    });
  }

  places(): Place[] {
    return this.all().flatMap((found) =>
      [{ path: found.record.path }, ...(found.record.forks ?? [])].map((place) => ({ ...found, ...place })),
    );
  }

  /** The workspace at this canonical path, made if there is none. Ids follow ws-ckpt's rule. */
  register(path: string): Registered {
    fs.mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    fs.chmodSync(this.#directory, 0o700);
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
