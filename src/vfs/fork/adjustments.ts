/**
 * Shows a fork's own path in the links and files that name its origin. The store always has the workspace's path, so
 * nothing is searched for when a fork is made, and a diff or a merge finds nothing to undo.
 */
import {
  type Branch,
  Edit,
  type Ino,
  type Inode,
  isFile,
  isSymlink,
  sameTime,
  type SessionNumber,
  type Store,
  type Time,
  type Touch,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, toBuffer } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { keptInside, kindOf, shownInFork, storedForWorkspace } from './adjusted-files.js';
import type { Relocation } from './relocation.js';

const MAX_FILE_BYTES = 256 << 10;
/** A file reads as it was written until it has been left alone this long, since its writer counts on the offsets. */
const HELD_MS = 1000;

/** What the kernel has been told of one version of a file. The content is undefined if it is the stored one. */
interface Shown {
  ctime: Time;
  content: Buffer | undefined;
}

function isSmallFile(inode: Inode | undefined): inode is Inode {
  return inode !== undefined && isFile(inode) && inode.size > 0 && inode.size <= MAX_FILE_BYTES;
}

function textOf(view: View, ino: Ino): ByteString | undefined {
  return tolerating(['STORE_DAMAGED'], () => view.content(ino).toString('latin1'));
}

export class Adjustments {
  readonly #shown = new Map<Ino, Shown>();
  readonly #held = new Set<Ino>();
  #timer: NodeJS.Timeout | undefined;

  /** `refresh` has the kernel drop these files. */
  constructor(
    private readonly store: Store,
    private readonly branch: Branch,
    readonly paths: Relocation,
    private readonly refresh: (inos: Ino[]) => Promise<unknown>,
  ) {}

  /** A symbolic link with the target that it has in the fork. Any other inode is returned as it is. */
  link(view: View, inode: Inode): Inode {
    if (!isSymlink(inode)) return inode;
    const directory = (): ByteString => (inode.links[0] ? directoryOf(view.pathOfLink(inode.links[0])) : '');
    const target = this.paths.targetInFork(inode.target, directory);
    return target === inode.target ? inode : { ...inode, target, size: target.length };
  }

  /** An inode of the live tree, with the size or the target that it has in the fork. */
  inode(view: View, ino: Ino, inode: Inode): Inode {
    const size = this.content(view, ino, inode)?.length;
    return size === undefined ? this.link(view, inode) : { ...inode, size, allocated: size };
  }

  /** Undefined if the file reads as it is stored. */
  content(view: View, ino: Ino, inode = view.inode(ino)): Buffer | undefined {
    if (!isFile(inode)) return undefined;
    const known = this.#shown.get(ino);
    if (known && sameTime(known.ctime, inode.ctime)) return known.content;
    const shown = this.#adjusted(view, ino, inode);
    if (shown) this.#shown.set(ino, shown);
    return shown?.content;
  }

  /** Calls `apply`, which makes a process's edit, on the bytes that the process sees. */
  around(touches: Touch[], session: SessionNumber, locate: (ino: Ino) => View, apply: () => void): void {
    if (touches[0]?.kind === 'create') return apply();
    const inos = new Set(touches.map(({ ino }) => ino));
    for (const ino of inos) {
      const view = locate(ino);
      const content = this.content(view, ino);
      if (content) this.#replace(ino, view.inode(ino), content, session);
    }
    apply();
    for (const ino of inos) this.#storeForWorkspace(ino, session);
  }

  /** From now on, the files that were written with an origin's path show the fork's. */
  async release(): Promise<void> {
    const head = this.store.view(this.branch.head);
    const flipped = [...this.#held].filter((ino) => {
      const [inode, before] = [head.find(ino), this.#shown.get(ino)?.content];
      this.#shown.delete(ino);
      return inode && this.content(head, ino, inode)?.toString('latin1') !== before?.toString('latin1');
    });
    this.#held.clear();
    clearTimeout(this.#timer);
    await this.refresh(flipped);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#held.clear();
    this.#shown.clear();
  }

  #adjusted(view: View, ino: Ino, inode: Inode): Shown | undefined {
    const kind = isSmallFile(inode) ? kindOf(view, inode) : undefined;
    const stored = kind && textOf(view, ino);
    if (!kind || stored === undefined) return undefined;
    let text = shownInFork(kind, stored, this.paths);
    // A worktree that was added in the fork belongs to whichever repository it was added from.
    if (kind === 'git-file' && this.#isInherited(ino))
      text = keptInside(text, directoryOf(view.pathOf(ino)), this.paths);
    return { ctime: inode.ctime, content: text === stored ? undefined : toBuffer(text) };
  }

  #isInherited(ino: Ino): boolean {
    return this.store.view(this.branch.fork!.base).find(ino) !== undefined;
  }

  #replace(ino: Ino, { mtime }: Inode, content: Buffer, session: SessionNumber): void {
    const edit = new Edit().resize(ino, 0).write(ino, 0, content).setAttributes(ino, { mtime });
    this.store.edit(this.branch, edit, session);
  }

  /** The process's own edit has been made, so a full disk must not fail it now. */
  #storeForWorkspace(ino: Ino, session: SessionNumber): void {
    const head = this.store.view(this.branch.head);
    const inode = head.find(ino);
    this.#shown.delete(ino);
    const kind = isSmallFile(inode) ? kindOf(head, inode) : undefined;
    const written = kind && textOf(head, ino);
    if (!kind || written === undefined) return;
    const stored = storedForWorkspace(kind, written, this.paths);
    if (stored !== written)
      tolerating(['ENOSPC', 'NO_SPACE'], () => this.#replace(ino, inode!, toBuffer(stored), session));
    const content = stored === written ? undefined : toBuffer(written);
    this.#shown.set(ino, { ctime: head.inode(ino).ctime, content });
    this.#held.add(ino);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.release().catch((err: unknown) => this.store.log.warn({ err }, "cannot adjust a fork's files"));
    }, HELD_MS).unref();
  }
}
