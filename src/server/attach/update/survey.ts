import { sameAttributes } from '../../../history/diff/diff.js';
import { type Ino, type Inode, isDirectory, ROOT, sameTime } from '../../../store/index.js';
import type { ByteString } from '../../../system/bytes.js';
import { tolerating } from '../../../system/errors.js';
import type { HostDirectory } from '../host.js';
import type { HostStat } from '../host-stat.js';
import { applyAttributes, readXattrs } from '../host-files.js';
import type { HostFile } from '../mirrors.js';
import { type Job, visitEach, warnOf } from './job.js';
import { Names } from './names.js';

function mayLackAttributes({ uid, gid }: HostStat, inode: Inode): boolean {
  return uid !== inode.uid || gid !== inode.gid || inode.xattrs.length > 0;
}

/** Finds where the originals differ from the view. It follows each directory to wherever it lies among them. */
export class Survey {
  /** Where something must be done. */
  readonly work = new Names();
  /** The inodes that the originals lack. */
  readonly missing = new Set<Ino>();
  /** The directories that they have, but in another place. */
  readonly moved = new Set<Ino>();
  readonly #directories = new Set<Ino>();
  /** The host file that was first met for an inode with several names. */
  readonly #identities = new Map<Ino, string>();

  /** With no `scope`, it looks at everything. `onMoved` is called for a directory after all that it holds. */
  constructor(
    private readonly job: Job,
    private readonly scope: Names | undefined,
    private readonly onMoved?: (file: HostFile, ino: Ino) => void,
  ) {}

  async run(top: HostDirectory): Promise<this> {
    await this.#directory(top, ROOT, true);
    await this.#addContentsOfMissing();
    return this;
  }

  /** With no `ino`, the directory is to go. Only one that `hasFollowed` its inode can be trusted outside the scope. */
  #directory(directory: HostDirectory, ino: Ino | undefined, hasFollowed: boolean): Promise<void> {
    const names = ino && hasFollowed && this.scope ? this.scope.in(ino) : this.#allNames(directory, ino);
    return visitEach(this.job, directory, ino, names, async (name, wanted) => {
      const stat = directory.stat(name);
      const isRight = stat ? await this.#isRight({ directory, name, stat }, wanted) : !wanted;
      if (ino && !isRight) this.work.add([ino, name]);
      if (wanted && !isRight) this.missing.add(wanted);
    });
  }

  #allNames(directory: HostDirectory, ino: Ino | undefined): Set<ByteString> {
    const { view } = this.job;
    const wanted = ino ? view.entries(view.inode(ino)).map(({ name }) => name) : [];
    return new Set([...directory.names(), ...wanted]);
  }

  async #isRight(file: HostFile, wanted: Ino | undefined): Promise<boolean> {
    if (isDirectory(file.stat)) return this.#subdirectory(file, wanted);
    const isRight = wanted !== undefined && (await this.#holds(file, wanted));
    if (!isRight) this.job.mirrors.expectUnlink(file.stat);
    return isRight;
  }

  async #subdirectory(file: HostFile, wanted: Ino | undefined): Promise<boolean> {
    const { view, mirrors } = this.job;
    const { directory, name, stat } = file;
    const ifDirectory = (ino: Ino | undefined): Ino | undefined =>
      ino && isDirectory(view.find(ino) ?? { mode: 0 }) ? ino : undefined;
    const own = ifDirectory(mirrors.directoryOf(stat));
    const ino = own ?? ifDirectory(wanted);
    const hasFollowed = mirrors.get(stat)?.ino === ino;
    if (ino) this.#directories.add(ino);
    await directory.unlocked(name, stat, () =>
      directory.enter(name, (below) => this.#directory(below, ino, hasFollowed)),
    );
    if (!own || own === wanted) return own !== undefined && this.#isSettled(stat, own);
    this.moved.add(own);
    this.onMoved?.(file, own);
    return false;
  }

  async #holds(file: HostFile, ino: Ino): Promise<boolean> {
    const { view, mirrors } = this.job;
    const { stat } = file;
    const inode = view.inode(ino);
    if ((this.#identities.get(ino) ?? stat.identity) !== stat.identity) return false;
    if (!mirrors.isCurrent(stat, view, ino)) {
      if (!this.#looksLike(file, ino) || !(await mirrors.sameContent(file, view, ino))) return false;
      mirrors.record(stat, view, ino);
    }
    if (!this.scope) this.#recheckAttributes(file, ino);
    if (inode.links.length > 1) this.#identities.set(ino, stat.identity);
    return true;
  }

  #isSettled(directory: HostStat, ino: Ino): boolean {
    return (
      this.job.mirrors.isCurrent(directory, this.job.view, ino) &&
      !mayLackAttributes(directory, this.job.view.inode(ino))
    );
  }

  /** An unmount must name what the host has refused, though an update in the background wrote the file. */
  #recheckAttributes({ directory, name, stat }: HostFile, ino: Ino): void {
    const { view, mirrors } = this.job;
    if (!mayLackAttributes(stat, view.inode(ino))) return;
    const refused = tolerating(['EACCES'], () =>
      applyAttributes(directory.path(name), view.inode(ino), stat),
    );
    warnOf(this.job, () => directory.nameOf(name), refused ?? []);
    const after = directory.stat(name)!;
    if (!sameTime(after.ctime, stat.ctime)) mirrors.followRename(stat, after);
  }

  /** For a file whose mirror is missing, or was not written again before a crash. */
  #looksLike({ directory, name, stat }: HostFile, ino: Ino): boolean {
    const inode = this.job.view.inode(ino);
    const { mode, uid, gid, mtime } = stat;
    if ((this.job.mirrors.get(stat)?.ino ?? ino) !== ino || !sameTime(mtime, inode.mtime)) return false;
    const xattrs = tolerating(['EACCES'], () => readXattrs(directory.path(name)));
    return xattrs !== undefined && sameAttributes(inode, { ...inode, mode, uid, gid, xattrs });
  }

  /** A set's iterator also visits what is added meanwhile, so this goes all the way down. */
  async #addContentsOfMissing(): Promise<void> {
    const { view, pace } = this.job;
    for (const ino of this.missing) {
      const inode = view.inode(ino);
      if (this.#directories.has(ino)) this.missing.delete(ino);
      else if (isDirectory(inode)) {
        for (const child of view.entries(inode)) {
          this.work.add([ino, child.name]);
          this.missing.add(child.ino);
        }
      }
      await pace();
    }
  }
}
