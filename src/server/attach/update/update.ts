/**
 * Brings the originals up to date with a view. The order keeps them usable after a crash or a power cut at any point:
 * 1. The view is on the disk, so the originals never have what the store lacks.
 * 2. Drafts are on the disk before any has its name, so no file is ever half written.
 * 3. Their mirrors are too, so none is ever taken for a write that bypassed the mount.
 * 4. The renames and removals are on the disk before the mirrors of the old files go.
 */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Bypass } from '../../../api/results/index.js';
import { type Ino, isDirectory, NO_INO, type Store, type View } from '../../../store/index.js';
import { type ByteString, toText } from '../../../system/bytes.js';
import { EpochfsError, toEpochfsError } from '../../../system/errors.js';
import { OWNER_ALL } from '../host.js';
import { type Pace, Syncer } from '../host-files.js';
import { type HostFile, Mirrors } from '../mirrors.js';
import type { Originals } from '../originals.js';
import { Drafts, type Room } from './drafts.js';
import type { Job } from './job.js';
import { type Changes, Names } from './names.js';
import { type Plan, Replacer } from './replacer.js';
import { Survey } from './survey.js';

export interface UpdateOptions {
  /** What may have changed since the originals were last right. Without it, everything is looked at. */
  changed?: Changes;
  pace: Pace;
  /** Resolves once `pace` throws. It ends a wait for room, since whoever makes that may be waiting for the update to end. */
  stopped?: Promise<unknown>;
  hasRoom: Room;
  /** Whether the store may have lost something that it had taken in. */
  isStrict?: boolean;
  /** Whether a file that was renamed keeps its old name until there is room for the new one. */
  waitsForRoom?: boolean;
  /** Resolves to the host's numbers for the originals that a process may still write to. */
  findOpenFiles?: () => Promise<Set<string>>;
  /** Called before the first original changes. */
  beforeChange: () => Promise<void>;
}

export interface Updated {
  /** How many entries were written or removed. */
  updated: number;
  bypassed: Bypass[];
  warnings: string[];
  /** The names that are still not right, and one reason if any is known. */
  left: Names;
  failure: EpochfsError | undefined;
  /** The files that are damaged in the store, if nothing else is in the way. */
  unreadable: string[];
}

class Update {
  readonly #job: Job;
  #openFile: EpochfsError | undefined;

  constructor(
    private readonly store: Store,
    view: View,
    private readonly originals: Originals,
    private readonly options: UpdateOptions,
  ) {
    const pace: Pace = () => store.outage ?? this.#drain() ?? options.pace();
    const mirrors = new Mirrors(store, pace, options.isStrict);
    this.#job = { view, mirrors, pace, syncer: new Syncer(), warnings: [] };
  }

  async run(): Promise<Updated> {
    const { view, pace, warnings } = this.#job;
    const { files, staging } = this.originals;
    await this.store.sync();
    const scope = await this.options.changed?.withWays(view, pace);
    const survey = await new Survey(this.#job, scope).run(files);
    if (survey.work.size === 0)
      return { updated: 0, bypassed: [], warnings, left: new Names(), failure: undefined, unreadable: [] };
    const drafts = new Drafts(this.#job, staging, this.options.hasRoom);
    await drafts.write(survey.missing);
    await this.store.sync();
    const { updated, bypassed, left, refusal } = await this.#replace(await this.#plan(survey, scope, drafts));
    drafts.abandonRest();
    const failures = [...drafts.failures.values()];
    const failure =
      failures.find(({ code }) => code !== 'NO_SPACE') ?? refusal ?? failures[0] ?? this.#openFile;
    const isOnlyDamage = drafts.unreadable.size === failures.length && !refusal && !this.#openFile;
    const unreadable = isOnlyDamage ? [...drafts.unreadable].map((ino) => toText(view.pathOf(ino))) : [];
    return { updated, bypassed, warnings, left, failure, unreadable };
  }

  #drain(): Promise<void> | undefined {
    const [wait, { stopped, pace }] = [this.store.drain(), this.options];
    return wait && stopped ? Promise.race([wait, stopped]).then(pace) : wait;
  }

  async #plan(survey: Survey, scope: Names | undefined, drafts: Drafts): Promise<Plan> {
    const { view, pace } = this.#job;
    const noDirectory = [...drafts.failures].find(([ino]) => isDirectory(view.inode(ino)));
    // It might have nowhere to go.
    if (noDirectory && survey.moved.size > 0) throw noDirectory[1];
    const work = await survey.work.withWays(view, pace);
    const open = await this.options.findOpenFiles?.();
    await this.options.beforeChange();
    const parked = survey.moved.size > 0 ? await this.#park(scope, drafts) : new Map<Ino, ByteString>();
    return {
      work,
      drafts,
      parked,
      mustStay: (file) => this.#isOnlyCopy(file, drafts) || this.#isOpen(file, open),
    };
  }

  /** Takes the directories that have moved to the top, so that they can be put in place in any order. */
  async #park(scope: Names | undefined, { failures }: Drafts): Promise<Map<Ino, ByteString>> {
    const { files } = this.originals;
    const [parked, prefix] = [new Map<Ino, ByteString>(), `epochfs-moving-${randomUUID().slice(0, 8)}`];
    const park = ({ directory, name, stat }: HostFile, ino: Ino): void => {
      if (parked.has(ino)) return;
      try {
        // Moving a directory to another parent rewrites its `..`, which takes write permission on it.
        if (~stat.mode & OWNER_ALL) fs.chmodSync(directory.path(name), stat.mode | OWNER_ALL);
        fs.renameSync(directory.path(name), files.path(`${prefix}-${ino}`));
        parked.set(ino, `${prefix}-${ino}`);
      } catch (error) {
        failures.set(ino, toEpochfsError(directory.explain(error, 'write', name)));
      }
    };
    await new Survey(this.#job, scope, park).run(files);
    return parked;
  }

  async #replace(plan: Plan): Promise<Replacer> {
    const { mirrors, syncer, pace } = this.#job;
    const replacer = await new Replacer(this.#job, plan, this.originals.files).run();
    await syncer.finish(this.originals.staging);
    for (const file of replacer.removed) {
      mirrors.forget(file);
      await pace();
    }
    return replacer;
  }

  /** What could not be given its new name keeps its old one. */
  #isOnlyCopy({ stat }: HostFile, { failures }: Drafts): boolean {
    const failure = failures.get(this.#job.mirrors.get(stat)?.ino ?? NO_INO);
    return failure !== undefined && (failure.code !== 'NO_SPACE' || !!this.options.waitsForRoom);
  }

  /** What a process wrote to it afterwards would be lost. */
  #isOpen({ directory, name, stat }: HostFile, open: Set<string> | undefined): boolean {
    if (!open?.has(stat.id)) return false;
    this.#openFile ??= new EpochfsError(
      'BUSY',
      `a process has ${toText(directory.nameOf(name))} open for writing underneath the mount`,
      'restart that process',
    );
    return true;
  }
}

export function updateOriginals(
  store: Store,
  view: View,
  originals: Originals,
  options: UpdateOptions,
): Promise<Updated> {
  return new Update(store, view, originals, options).run();
}
