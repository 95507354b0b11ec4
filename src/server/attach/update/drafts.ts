import fs from 'node:fs';
import { type Ino, isDirectory } from '../../../store/index.js';
import { toText } from '../../../system/bytes.js';
import { codeOf, EpochfsError, isOutOfSpace, messageOf } from '../../../system/errors.js';
import { type HostDirectory, OWNER_ALL } from '../host.js';
import { writeNode } from '../write-node.js';
import { type Job, warnOf } from './job.js';

/** What a directory, or the end of a file, may take beyond its data. */
const BLOCK_BYTES = 4096;
const LINK = 'link';

/** Says whether this many bytes may be written to the directory's filesystem. */
export type Room = (directory: HostDirectory, bytes: number) => boolean;

/** Room that ends where less than a margin, which may follow the disk's size, would be free. Some filesystems state no size. */
export function leaving(margin: (totalBytes: number) => number): Room {
  return (directory, bytes) => {
    const { blocks, bavail, bsize, files, ffree } = fs.statfsSync(directory.path('.'));
    const share = margin(blocks * bsize) / (blocks * bsize);
    return blocks === 0 || (bavail * bsize - bytes >= share * blocks * bsize && ffree >= share * files);
  };
}

/** New files and empty directories, made in a staging directory under their inodes' numbers, and later renamed into place. */
export class Drafts {
  /** Why each of these cannot be put in place, as when the store is damaged or the disk is too full. */
  readonly failures = new Map<Ino, EpochfsError>();
  /** Those among them that cannot be read from the store. */
  readonly unreadable = new Set<Ino>();
  /** Kinds of file that the host will not let us make. */
  readonly impossible = new Set<Ino>();
  /** How many names each draft has yet to be given. */
  readonly #namesLeft = new Map<Ino, number>();
  #noRoom: EpochfsError | undefined;

  constructor(
    private readonly job: Job,
    private readonly staging: HostDirectory,
    private readonly hasRoom: Room,
  ) {}

  /** Directories come first, since nothing can be placed without them. Resolves when all are on the disk and have mirrors. */
  async write(inos: Iterable<Ino>): Promise<void> {
    const { view, mirrors, syncer, pace } = this.job;
    for (const directories of [true, false]) {
      for (const ino of inos) {
        if (isDirectory(view.inode(ino)) === directories)
          await this.#write(ino).catch((error: unknown) => this.#failed(ino, error));
        await pace();
      }
    }
    if (this.#namesLeft.size > 0) await syncer.add(this.staging.fd);
    await syncer.finish(this.staging);
    for (const ino of this.#namesLeft.keys()) {
      mirrors.recordDraft(this.staging.stat(String(ino))!, view, ino);
      await pace();
    }
  }

  has(ino: Ino): boolean {
    return this.#namesLeft.has(ino);
  }

  /** Gives a draft one of its names. A file that has that name is replaced. */
  place(ino: Ino, path: Buffer): void {
    const [draft, link] = [this.staging.path(String(ino)), this.staging.path(LINK)];
    const left = this.#namesLeft.get(ino)! - 1;
    if (left > 0) fs.rmSync(link, { force: true });
    if (left > 0) fs.linkSync(draft, link);
    fs.renameSync(left > 0 ? link : draft, path);
    if (left > 0) this.#namesLeft.set(ino, left);
    else this.#namesLeft.delete(ino);
  }

  /** Forgets the drafts that got no name. One that got only some is about to lose its name here. */
  abandonRest(): void {
    const { view, mirrors } = this.job;
    for (const ino of this.#namesLeft.keys()) {
      const stat = this.staging.stat(String(ino))!;
      if (isDirectory(stat) || stat.nlink === 1) mirrors.forget(stat);
      else mirrors.recordDraft(stat, view, ino);
    }
  }

  async #write(ino: Ino): Promise<void> {
    const { view, syncer } = this.job;
    const [inode, path] = [view.inode(ino), this.staging.path(String(ino))];
    this.#requireRoom(ino, inode.allocated + BLOCK_BYTES);
    // Others go on writing to the disk meanwhile.
    const pace = (): Promise<void> | undefined => (this.#requireRoom(ino, 0), this.job.pace());
    if (isDirectory(inode)) fs.mkdirSync(path, OWNER_ALL);
    const refused = isDirectory(inode) ? [] : await writeNode(path, view, ino, { pace, syncer });
    warnOf(this.job, () => view.pathOf(ino), refused ?? ['this kind of file']);
    if (refused) this.#namesLeft.set(ino, inode.links.length);
    else this.impossible.add(ino);
  }

  #requireRoom(ino: Ino, bytes: number): void {
    if (!this.hasRoom(this.staging, bytes)) throw this.#lackOfRoom(ino);
  }

  /** One error stands for all, and names the first file. */
  #lackOfRoom(ino: Ino): EpochfsError {
    return (this.#noRoom ??= new EpochfsError(
      'NO_SPACE',
      `insufficient disk space to write ${toText(this.job.view.pathOf(ino))}`,
      "free some space on the directory's disk",
    ));
  }

  #failed(ino: Ino, error: unknown): void {
    if (isOutOfSpace(error)) return void this.failures.set(ino, this.#lackOfRoom(ino));
    if (!codeOf(error)) throw error;
    if (codeOf(error) === 'STORE_DAMAGED') this.unreadable.add(ino);
    const message = `cannot write ${toText(this.job.view.pathOf(ino))}: ${messageOf(error).split(',')[0]}`;
    const hint = error instanceof EpochfsError ? error.hint : 'check the disk, then try again';
    this.failures.set(ino, new EpochfsError('IO_ERROR', message, hint));
  }
}
