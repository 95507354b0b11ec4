/**
 * Shows a fork's own path in the links and files that name its origin. The store always has the workspace's path, so
 * nothing is searched for when a fork is made, and a diff or a merge finds nothing to undo.
 */
import {
  type Branch,
  Edit,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  isSymlink,
  sameTime,
  type SessionNumber,
  type Store,
  type Time,
  type Touch,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, toBuffer, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { openNames } from '../../system/processes.js';
import { givesKinds, keptInside, kindOf, shownInFork, storedForWorkspace } from './adjusted-files.js';
import type { Relocation } from './relocation.js';

const MAX_FILE_BYTES = 256 << 10;
/** A file reads as it was written until it is closed and has been left alone this long, since its users count on the offsets. */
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
    const [inos, seen] = [new Set(touches.map(({ ino }) => ino)), new Map<Ino, Buffer>()];
    const has = (ino: Ino, ...kinds: Touch['kind'][]): boolean =>
      touches.some((touch) => touch.ino === ino && kinds.includes(touch.kind));
    for (const ino of inos) {
      const view = locate(ino);
      const content = this.content(view, ino);
      if (!content) continue;
      const inode = view.inode(ino);
      const isGoing = inode.links.length <= 1 && has(ino, 'unlink') && !has(ino, 'link');
      if (isGoing || has(ino, 'content')) this.#replace(ino, inode, content, session);
      else seen.set(ino, content);
    }
    apply();
    for (const ino of inos) {
      if (seen.has(ino)) this.#hold(ino, locate(ino), seen.get(ino));
      else this.#storeForWorkspace(ino, session);
    }
    for (const touch of touches)
      if (touch.kind === 'link' && givesKinds(touch.link[1])) this.#storeChildren(touch.ino, session);
  }

  /** From now on, the files that were written with an origin's path show the fork's. One that is open waits. */
  async release(): Promise<void> {
    clearTimeout(this.#timer);
    const head = (): View => this.store.view(this.branch.head);
    const flips = (ino: Ino): boolean => {
      const inode = head().find(ino);
      const [now, before] = [inode && this.#adjusted(head(), ino, inode), this.#shown.get(ino)];
      return !!inode && now?.content?.toString('latin1') !== before?.content?.toString('latin1');
    };
    for (const ino of this.#held) if (!flips(ino)) this.#held.delete(ino);
    const namesOf = (ino: Ino): string[] =>
      head()
        .find(ino)
        ?.links.map(([, name]) => toText(name)) ?? [];
    const candidates = [...this.#held];
    const open = await openNames(new Set(candidates.flatMap(namesOf)));
    const flipped = candidates.filter((ino) => !namesOf(ino).some((name) => open.has(name)));
    for (const ino of flipped) {
      this.#shown.delete(ino);
      this.#held.delete(ino);
    }
    if (this.#held.size > 0) this.#releaseLater();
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
    if ((kind === 'git-file' || kind === 'git-record') && this.#isInherited(ino))
      text = keptInside(kind, text, directoryOf(view.pathOf(ino)), this.paths);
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
    this.#hold(ino, head, stored === written ? undefined : toBuffer(written));
  }

  #storeChildren(ino: Ino, session: SessionNumber): void {
    const head = this.store.view(this.branch.head);
    const inode = head.inode(ino);
    for (const child of isDirectory(inode) ? head.entries(inode) : [])
      if (!this.#shown.get(child.ino)?.content) this.#storeForWorkspace(child.ino, session);
  }

  #hold(ino: Ino, view: View, content: Buffer | undefined): void {
    this.#shown.set(ino, { ctime: view.inode(ino).ctime, content });
    this.#held.add(ino);
    this.#releaseLater();
  }

  #releaseLater(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.release().catch((err: unknown) => this.store.log.warn({ err }, "cannot adjust a fork's files"));
    }, HELD_MS).unref();
  }
}
