/** One workspace's record and notes. */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import type { DriverName } from '../api/results/index.js';
import { replaceFile, syncPath } from '../system/durable.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { FILESYSTEM_TYPE, mountTable } from '../system/mounts.js';
import { bootId, commandLineOf, type ProcessInfo, processInfo } from '../system/processes.js';

/**
 * Where the user's files are. In `plain`, and in `importing` before the first mount, they are in the directory; in `covered` they are
 * in the store, and in `moving` the current ones are partly in the directory and partly set aside.
 */
export type Phase = 'plain' | 'importing' | 'moving' | 'covered';

/** How a directory is known again after a move. */
export interface Marks {
  /** Its inode number and birth time, if its filesystem has those. */
  identity?: string;
  /** Some of the names in it, with their mtimes. */
  landmarks: [name: string, mtime: string][];
}

/** The epoch that is to equal a tree of a remote, and that tree's file data. */
export interface OutlineRecord {
  epoch: number;
  url: string;
  tree: string;
  bytes: number;
  owner: readonly [uid: number, gid: number];
}

export interface WorkspaceRecord {
  id: string;
  path: string;
  phase: Phase;
  /** As last asked for. Null lets epochfs choose. */
  driver: DriverName | null;
  allowOther: boolean;
  /** The file data that was set aside when it was last covered. */
  originalsBytes?: number;
  /** Set if a shutdown, and not its user, made it plain. */
  remount?: true;
  /** Set from when the store may have lost a change until the originals, which may still have it, have been compared with it. */
  suspect?: true;
  /** Set from when file data in the store was found damaged until an import has compared every file with it. */
  damaged?: true;
  /** Set while a clone has yet to fetch some of its data, and so has no originals. */
  partial?: true;
  /** Set while a clone has yet to enter all names into its store. */
  outline?: OutlineRecord;
  marks?: Marks;
  /** Oldest first. */
  forks?: { branch: number; path: string; origin?: number }[];
}

/** Whether its user left it mounted, though it may not be now. */
export function isDue({ phase, remount }: WorkspaceRecord): boolean {
  return phase === 'covered' || phase === 'moving' || remount === true;
}

const PHASES: readonly unknown[] = ['plain', 'importing', 'moving', 'covered'] satisfies Phase[];

function readRecord(path: string, id: string): WorkspaceRecord | undefined {
  const text = tolerating(['ENOENT', 'EIO'], () => fs.readFileSync(path, 'utf8')) ?? '';
  try {
    const record = JSON.parse(text.trim()) as WorkspaceRecord;
    return record.id === id && isAbsolute(record.path) && PHASES.includes(record.phase) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Starts the name of a folder that is being removed. */
const FORGOTTEN = '.forgotten-';

/** It also finishes a removal that was interrupted. */
export function removeForgotten(workspaces: string): void {
  for (const name of fs.readdirSync(workspaces))
    if (name.startsWith(FORGOTTEN)) fs.rmSync(join(workspaces, name), { recursive: true, force: true });
}

/** One workspace's folder in the state directory. */
export class Folder {
  /** The state directory. */
  readonly home: string;
  readonly storePath: string;
  readonly logPath: string;
  readonly #recordPath: string;

  constructor(readonly path: string) {
    this.home = join(path, '../..');
    this.storePath = join(path, 'store');
    this.logPath = join(path, 'server.log');
    this.#recordPath = join(path, 'workspace.json');
  }

  /** Without the record nothing says where the user's files are, so there is a copy to fall back on. */
  read(): WorkspaceRecord {
    const id = basename(this.path);
    const record = readRecord(this.#recordPath, id) ?? readRecord(`${this.#recordPath}.copy`, id);
    if (record) return record;
    if (!fs.existsSync(this.path))
      throw new EpochfsError(
        'WORKSPACE_NOT_FOUND',
        `workspace not found: ${id}`,
        '`epochfs status` lists the workspaces',
      );
    const example = JSON.stringify({ ...this.#guess(), path: '/the/directory' });
    throw new EpochfsError(
      'STORE_DAMAGED',
      `${this.#recordPath} is damaged`,
      `write it by hand, as ${example}`,
    );
  }

  /** For listing a workspace whose record is lost. If it is not mounted, the folder stands in for its path. */
  readOrGuess(): WorkspaceRecord {
    return tolerating(['STORE_DAMAGED'], () => this.read()) ?? this.#guess();
  }

  /** Whether only the copy can be read. */
  hasDamagedRecord(): boolean {
    const id = basename(this.path);
    return !readRecord(this.#recordPath, id) && readRecord(`${this.#recordPath}.copy`, id) !== undefined;
  }

  /** The record itself comes last: if this fails, it is as it was. */
  write(record: WorkspaceRecord): void {
    for (const path of [`${this.#recordPath}.copy`, this.#recordPath])
      replaceFile(path, `${JSON.stringify(record, null, 2)}\n`);
  }

  /** Whether nothing is left of the store. A running server may make its reserve again. */
  isStoreGone(): boolean {
    const names = tolerating(['ENOENT', 'ENOTDIR'], () => fs.readdirSync(this.storePath)) ?? [];
    return names.every((name) => name === 'reserve');
  }

  /** The pid of the keeper, if one is running. */
  keeper(): number | undefined {
    return this.#process('keeper')?.pid;
  }

  /** Only the process that has the store open may call this. */
  setKeeper(pid: number): void {
    this.#setProcess('keeper', pid);
  }

  /** The server, from when it takes requests until it has exited. */
  server(): ProcessInfo | undefined {
    return this.#process('server');
  }

  setServer(pid: number): void {
    this.#setProcess('server', pid);
  }

  /** Whether the next server is to repair the store before it opens it. */
  wantsRepair(): boolean {
    return this.#readNote('repair') !== undefined;
  }

  askForRepair(wanted: boolean): void {
    this.#writeNote('repair', wanted ? 'wanted' : undefined);
  }

  /** Something that the user should hear of at the next `status`. */
  problem(): string | undefined {
    return this.#readNote('problem');
  }

  setProblem(problem: string | undefined): void {
    this.#writeNote('problem', problem?.slice(0, 1000));
  }

  /** For `space-notes.ts`. */
  spaceNote(name: 'thinned' | 'full'): string | undefined {
    return this.#readNote(name);
  }

  setSpaceNote(name: 'thinned' | 'full', text: string | undefined): void {
    this.#writeNote(name, text);
  }

  /** For `agents/hooks/last-event.ts`. */
  hookNote(runtime: string): string | undefined {
    return this.#readNote(`hook-${runtime}`);
  }

  setHookNote(runtime: string, text: string): void {
    this.#writeNote(`hook-${runtime}`, text);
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
    const workspaces = join(this.path, '..');
    fs.renameSync(this.path, join(workspaces, FORGOTTEN + randomUUID()));
    syncPath(workspaces);
    removeForgotten(workspaces);
  }

  #guess(): WorkspaceRecord {
    const id = basename(this.path);
    const path = mountTable(FILESYSTEM_TYPE).find(({ source }) => source === id)?.path ?? this.path;
    return { id, path, phase: 'covered', driver: null, allowOther: false };
  }

  #process(note: string): ProcessInfo | undefined {
    const [boot, pid, started] = this.#readNote(note)?.split(' ') ?? [];
    const info = boot === bootId() ? processInfo(Number(pid)) : undefined;
    return info?.started === Number(started) && !info.dead && !this.#servesOther(info.pid) ? info : undefined;
  }

  /** A copy of the folder, such as a backup, has the notes of the original's processes. */
  #servesOther(pid: number): boolean {
    const theirs = commandLineOf(pid).find((word) => word.endsWith(`/workspaces/${basename(this.path)}`));
    if (theirs === undefined || theirs === this.path) return false;
    const [own, other] = [this.path, theirs].map((path) => fs.statSync(path, { throwIfNoEntry: false }));
    return other !== undefined && (own?.ino !== other.ino || own.dev !== other.dev);
  }

  #setProcess(note: string, pid: number): void {
    this.#writeNote(note, `${bootId()} ${pid} ${processInfo(pid)?.started}`);
  }

  /** A note is a symbolic link: a short one needs no block, so it can be written on a full disk. */
  #writeNote(name: string, text: string | undefined): void {
    const path = join(this.path, name);
    // While the keeper's note is being replaced, a client would start a rival, whose server could take the store.
    if (text !== undefined && text === this.#readNote(name)) return;
    tolerating(['ENOENT'], () => fs.unlinkSync(path));
    if (text) tolerating(['ENOSPC', 'EDQUOT', 'ENOENT', 'EEXIST'], () => fs.symlinkSync(text, path));
  }

  #readNote(name: string): string | undefined {
    return tolerating(['ENOENT'], () => fs.readlinkSync(join(this.path, name)));
  }
}
