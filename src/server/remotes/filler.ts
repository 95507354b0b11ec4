import type { OutlineRecord } from '../../home/folder.js';
import type { Entry, RemoteThread } from '../../remote/index.js';
import {
  type ChunkId,
  type Epoch,
  type Ino,
  isDirectory,
  isFile,
  type Link,
  type Reader,
  ROOT,
  sameTime,
  type Store,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { EntryEdits } from './entry-edits.js';
import { BATCH_CHUNKS, inTime } from './fetcher.js';
import type { Remote } from './remote.js';
import { isRuleFile } from './rule-files.js';
import { walkDown } from './walk.js';

interface Directory {
  ino: Ino;
  path: ByteString;
  entry: Entry;
  listing?: Promise<Entry[]>;
  /** Resolves to the directories in it. */
  filled?: Promise<Directory[]>;
  /** Whether a file in it has several names, some of which may be in a directory that is still empty. */
  hasLinks?: boolean;
}

/**
 * Enters the names of a remote's tree into an outline's epoch: those of one directory when they are wanted, and all in a
 * walk. It passes over what is there, so it can go on from an earlier attempt. It must not be used after a failure.
 */
export class Filler {
  /** The chunks of the rule files that it has met. */
  readonly ruleChunks = new Set<ChunkId>();
  readonly #view: View;
  readonly #edits: EntryEdits;
  readonly #directories = new Map<Ino, Directory>();
  readonly #byPath = new Map<ByteString, Directory>();
  readonly #chunks: ChunkId[] = [];
  #linked: Promise<void> | undefined;
  #failure: Error | undefined;
  readonly #ask: RemoteThread['call'] = (name, ...args) =>
    inTime(this.remote.use((thread) => thread.call(name, ...args)));

  constructor(
    private readonly store: Store,
    private readonly reader: Reader,
    private readonly remote: Remote,
    private readonly record: OutlineRecord,
    /** Gets the chunks that the store has come to know of, in the order of the remote's packs. */
    private readonly onChunks: (chunks: ChunkId[]) => void,
  ) {
    this.#view = reader.view(record.epoch as Epoch);
    this.#edits = new EntryEdits(store, record.owner);
  }

  async fillOne(ino: Ino): Promise<void> {
    await this.#complete(await this.#directoryAt(ino));
    this.#commit();
  }

  async fillAll(): Promise<void> {
    await walkDown(
      await this.#directoryAt(ROOT),
      (directory) => directory.filled ?? this.#list(directory),
      (directory) => this.#complete(directory),
    );
    this.#commit();
    this.onChunks(this.#chunks.splice(0));
  }

  async #complete(directory: Directory): Promise<Directory[]> {
    if (directory.hasLinks === undefined) await this.#list(directory);
    if (directory.hasLinks) await (this.#linked ??= this.#fillLinked());
    return this.#fill(directory);
  }

  /** A file with several names is shown only once it has them all. Each attempt enters those in the same order, and so first meets the ones that are there. */
  async #fillLinked(): Promise<void> {
    const { linked } = await this.#ask('measure', this.record.tree);
    await this.#fill(await this.#directoryAt(ROOT));
    const filled = new Set(['']);
    for (const path of linked) {
      const missing: ByteString[] = [];
      for (let at = path; !filled.has(at); at = directoryOf(at)) missing.push(at);
      for (const at of missing.reverse()) {
        await this.#fill(this.#byPath.get(at)!);
        filled.add(at);
      }
    }
  }

  async #directoryAt(ino: Ino): Promise<Directory> {
    const known = this.#directories.get(ino);
    if (known) return known;
    const path = this.#view.pathOf(ino);
    const entry = await this.#ask('entryAt', this.record.tree, path);
    return this.#remember({ ino, path, entry: entry! });
  }

  #remember(directory: Directory): Directory {
    const known = this.#directories.get(directory.ino);
    if (known) return known;
    this.#directories.set(directory.ino, directory);
    this.#byPath.set(directory.path, directory);
    return directory;
  }

  #list(directory: Directory): Promise<Entry[]> {
    return (directory.listing ??= this.#ask('entries', directory.entry).then((entries) => {
      directory.hasLinks = entries.some(({ group }) => group);
      return entries;
    }));
  }

  #fill(directory: Directory): Promise<Directory[]> {
    return (directory.filled ??= this.#list(directory).then((entries) => {
      directory.listing = undefined;
      return this.#enterAll(directory, entries);
    }));
  }

  async #enterAll({ ino: directory, path, entry: own }: Directory, entries: Entry[]): Promise<Directory[]> {
    const [inode, below] = [this.#view.find(directory), [] as Directory[]];
    const present = new Map((inode ? this.#view.entries(inode) : []).map(({ name, ino }) => [name, ino]));
    const isComplete = inode && present.size === entries.length && sameTime(inode.mtime, own.mtime);
    for (const entry of entries) {
      const ino = present.get(entry.name) ?? this.#enter([directory, entry.name], entry);
      const childPath = joinPath(path, entry.name);
      this.#edits.note(ino, entry);
      if (isDirectory(entry)) below.push(this.#remember({ ino, path: childPath, entry }));
      else if (isRuleFile(childPath, entry.size))
        for (const [, , id] of entry.content) this.ruleChunks.add(id);
      const pause = this.#pace();
      if (pause) await pause;
    }
    if (!isComplete) this.#edits.setAttributes(directory, own);
    return below;
  }

  #enter(link: Link, entry: Entry): Ino {
    const edits = this.#edits;
    edits.checkName(link);
    const twin = edits.twinOf(entry);
    if (twin) {
      edits.edit.link(twin, ...link);
      return twin;
    }
    const ino = this.store.reserveIno();
    edits.create(ino, link, entry);
    if (isFile(entry)) {
      edits.setContent(ino, entry, false);
      for (const chunk of entry.content) this.#chunks.push(chunk[2]);
    }
    edits.setAttributes(ino, entry);
    return ino;
  }

  #pace(): Promise<void> | undefined {
    if (!this.#edits.isFull) return breathe();
    this.#commit();
    while (this.#chunks.length >= BATCH_CHUNKS) this.onChunks(this.#chunks.splice(0, BATCH_CHUNKS));
    return this.store.drain() ?? breathe();
  }

  #commit(): void {
    this.reader.requester.check();
    if (this.#failure) throw this.#failure;
    try {
      this.reader.extend(this.#view.epoch, this.#edits.take());
    } catch (error) {
      // The edit may have had the names of other directories too.
      throw (this.#failure = error as Error);
    }
  }
}
