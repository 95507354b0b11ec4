import fs from 'node:fs';
import type { Bypass } from '../../../api/results/index.js';
import { type Ino, isDirectory, isFile, ROOT } from '../../../store/index.js';
import { type ByteString, toText } from '../../../system/bytes.js';
import { codeOf, type EpochfsError, toEpochfsError, tolerating } from '../../../system/errors.js';
import { type HostDirectory } from '../host.js';
import type { HostStat } from '../host-stat.js';
import { applyAttributes, READ_FLAGS } from '../host-files.js';
import type { HostFile } from '../mirrors.js';
import { bypassName, nameBeforeBypass } from '../mover.js';
import type { Drafts } from './drafts.js';
import { type Job, visitEach, warnOf } from './job.js';
import { Names } from './names.js';

/** Freeing a file of this size takes long enough to be left to another thread. */
const LARGE_BYTES = 4 << 20;

/** Whether an original may go, holds a write that bypassed the mount, or must wait for a later update. */
type Verdict = 'outdated' | 'bypass' | 'wait';

export interface Plan {
  /** The names to visit, with the ways to them. */
  work: Names;
  drafts: Drafts;
  /** The names, in the top directory, of the directories that are on their way elsewhere. */
  parked: Map<Ino, ByteString>;
  /** Whether an outdated file must stay for now. */
  mustStay(file: HostFile): boolean;
}

/** A directory of the originals, the inode that it is to stand for, and those that it may have stood for. */
interface Place {
  directory: HostDirectory;
  ino: Ino;
  ancestry: Ino[];
}

/** The last descriptor of a removed file is what frees it. */
function freeingLater({ directory, name, stat }: HostFile, remove: () => void): void {
  const isLarge = isFile(stat) && stat.allocated >= LARGE_BYTES;
  const fd = isLarge
    ? tolerating(['EACCES'], () => fs.openSync(directory.path(name), READ_FLAGS))
    : undefined;
  try {
    remove();
  } finally {
    if (fd !== undefined) fs.close(fd, () => {});
  }
}

/**
 * Puts drafts and moved directories in place, and removes what the view lacks. A file is replaced by a rename,
 * never written in place, and goes only if the store has taken in its content. It can be stopped at any point.
 */
export class Replacer {
  updated = 0;
  readonly bypassed: Bypass[] = [];
  /** The names that are still not right. */
  readonly left = new Names();
  /** The first thing that the host refused, as in another user's directory. It does not stop the rest. */
  refusal: EpochfsError | undefined;
  /** Their mirrors must stay until the removals are on the disk, or a power cut would bring back files that look foreign. */
  readonly removed: Pick<HostStat, 'id'>[] = [];

  /** The top directory's own attributes are left to the caller. */
  constructor(
    private readonly job: Job,
    private readonly plan: Plan,
    private readonly top: HostDirectory,
  ) {}

  async run(): Promise<this> {
    await this.#directory({ directory: this.top, ino: ROOT, ancestry: [ROOT] });
    for (const name of this.plan.parked.values()) this.left.add([ROOT, name]);
    return this;
  }

  async #directory(place: Place): Promise<void> {
    const { directory, ino } = place;
    const before = this.updated;
    await visitEach(this.job, directory, ino, this.plan.work.in(ino), async (name, wanted) => {
      const isRight = await this.#entry(place, name, wanted).catch((error: unknown) => {
        if (!codeOf(error)) throw error;
        this.refusal ??= toEpochfsError(directory.explain(error, 'write', name));
      });
      if (!isRight) this.left.add([ino, name]);
    });
    if (this.updated > before) await this.job.syncer.add(directory.fd);
  }

  /** Says whether the name is now as it should be. */
  async #entry(place: Place, name: ByteString, wanted: Ino | undefined): Promise<boolean> {
    const { view, mirrors } = this.job;
    const { drafts, parked } = this.plan;
    const stat = place.directory.stat(name);
    const file = stat && { directory: place.directory, name, stat };
    if (!wanted || drafts.impossible.has(wanted)) return !file || this.#vacate(place, file, undefined);
    const wantsDirectory = isDirectory(view.inode(wanted));
    if (!(wantsDirectory && stat && isDirectory(stat) && !parked.has(wanted))) {
      if (!drafts.has(wanted) && !parked.has(wanted)) return !!stat && mirrors.isCurrent(stat, view, wanted);
      if (file && !(await this.#vacate(place, file, wanted))) return false;
      this.#put(place.directory, name, wanted);
    }
    if (wantsDirectory) await this.#subdirectory(place, name, wanted);
    return true;
  }

  #put(directory: HostDirectory, name: ByteString, ino: Ino): void {
    const { drafts, parked } = this.plan;
    const [path, stat, parkedAs] = [directory.path(name), directory.stat(name), parked.get(ino)];
    if (parkedAs !== undefined) fs.renameSync(this.top.path(parkedAs), path);
    else if (stat) freeingLater({ directory, name, stat }, () => drafts.place(ino, path));
    else drafts.place(ino, path);
    parked.delete(ino);
    if (stat?.nlink === 1) this.removed.push({ id: stat.id });
    const placed = directory.stat(name)!;
    if (drafts.has(ino)) this.job.mirrors.recordDraft(placed, this.job.view, ino);
    else if (!isDirectory(placed)) this.job.mirrors.record(placed, this.job.view, ino);
    this.updated++;
  }

  async #subdirectory({ directory, ancestry: above }: Place, name: ByteString, ino: Ino): Promise<void> {
    const { view, mirrors } = this.job;
    const stat = directory.stat(name)!;
    const ancestry = mirrors.ancestryOf({ directory, name, stat }, above);
    await directory.unlocked(name, stat, () =>
      directory.enter(name, (below) => this.#directory({ directory: below, ino, ancestry })),
    );
    // From outside, since its mode may shut us out.
    const refused = applyAttributes(directory.path(name), view.inode(ino), directory.stat(name));
    warnOf(this.job, () => directory.nameOf(name), refused);
    mirrors.record(directory.stat(name)!, view, ino);
  }

  /** Makes way for `wanted`, or for nothing. A file that a file is to replace stays until then. */
  async #vacate(place: Place, file: HostFile, wanted: Ino | undefined): Promise<boolean> {
    const reported = this.bypassed.length;
    const verdict = await this.#judge(file, place.ancestry, wanted);
    if (verdict === 'bypass') {
      const keptAs = wanted ? this.#renameAside(place, file) : file.name;
      if (wanted || this.bypassed.length === reported) this.#keep(file, this.#firstName(place, file), keptAs);
    } else if (verdict === 'outdated') {
      if (!wanted || isDirectory(file.stat) || isDirectory(this.job.view.inode(wanted))) this.#remove(file);
    }
    return verdict !== 'wait';
  }

  async #judge(file: HostFile, parents: Ino[], wanted?: Ino): Promise<Verdict> {
    const { view, mirrors } = this.job;
    if (isDirectory(file.stat))
      return this.plan.mustStay(file) ? 'wait' : this.#empty(file, mirrors.ancestryOf(file, parents));
    const isOutdated =
      (await mirrors.isKnown(file, parents)) || (wanted && (await mirrors.sameContent(file, view, wanted)));
    if (!isOutdated) return 'bypass';
    return this.plan.mustStay(file) ? 'wait' : 'outdated';
  }

  /** Removes all that is outdated in a directory that is to go. */
  async #empty({ directory, name, stat }: HostFile, ancestry: Ino[]): Promise<Verdict> {
    const verdicts = new Set<Verdict>(ancestry.length > 0 ? [] : ['bypass']);
    const clear = (below: HostDirectory): Promise<void> =>
      visitEach(this.job, below, undefined, below.names(), async (child) => {
        const found = below.stat(child);
        if (found)
          verdicts.add(await this.#discard({ directory: below, name: child, stat: found }, ancestry));
      });
    await directory.unlocked(name, stat, () => directory.enter(name, clear));
    return (['wait', 'bypass'] as const).find((verdict) => verdicts.has(verdict)) ?? 'outdated';
  }

  async #discard(file: HostFile, parents: Ino[]): Promise<Verdict> {
    const reported = this.bypassed.length;
    const verdict = await this.#judge(file, parents);
    if (verdict === 'outdated') this.#remove(file);
    if (verdict === 'bypass' && this.bypassed.length === reported) this.#keep(file, file.name, file.name);
    return verdict;
  }

  #remove(file: HostFile): void {
    const { directory, name, stat } = file;
    if (isDirectory(stat)) fs.rmdirSync(directory.path(name));
    else freeingLater(file, () => fs.unlinkSync(directory.path(name)));
    if (isDirectory(stat) || stat.nlink === 1) this.removed.push({ id: stat.id });
    this.updated++;
  }

  #renameAside(place: Place, { directory, name }: HostFile): ByteString {
    const keptAs = bypassName(name, (other) => this.#isWanted(place, other) || !!directory.stat(other));
    fs.renameSync(directory.path(name), directory.path(keptAs));
    this.updated++;
    return keptAs;
  }

  /** An earlier update may have renamed it aside. */
  #firstName(place: Place, { name }: HostFile): ByteString {
    return !this.#isWanted(place, name) && this.#isWanted(place, nameBeforeBypass(name))
      ? nameBeforeBypass(name)
      : name;
  }

  #isWanted({ ino }: Place, name: ByteString): boolean {
    return this.job.view.child(this.job.view.inode(ino), name) !== undefined;
  }

  /** Without its mirror, no later update can take the file for one of ours. */
  #keep({ directory, stat }: HostFile, name: ByteString, keptAs: ByteString): void {
    this.job.mirrors.forget(stat);
    this.bypassed.push({ path: toText(directory.nameOf(name)), keptAs: toText(directory.nameOf(keptAs)) });
  }
}
