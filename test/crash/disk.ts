/**
 * A disk that keeps what it must, and of the rest what it likes. After a cut, each sector and the size of
 * a file are as they were at any time since its last sync, and each change to a directory since that
 * directory's last sync has happened or not.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Random } from '../support/index.js';
import type { Event } from './trace.js';

/** What becomes of all that was not synced. */
export type Fate = 'dropped' | 'kept' | 'torn';

/** A write, or with no data a new size. `at` is the number of the event. */
type FileChange = { at: number; offset: number; data?: Buffer };
type NameChange = { at: number; added?: [string, File | Directory]; removed?: string };

const sizeAfter = (size: number, { offset, data }: FileChange) =>
  data ? Math.max(size, offset + data.length) : offset;

function applied(content: Buffer, changes: FileChange[]): Buffer {
  let size = content.length;
  const result = Buffer.concat([content], Math.max(size, ...changes.map((change) => sizeAfter(0, change))));
  for (const change of changes) {
    if (change.data) change.data.copy(result, change.offset);
    else result.fill(0, change.offset);
    size = sizeAfter(size, change);
  }
  return result.subarray(0, size);
}

class File {
  size = 0;
  #synced: Buffer = Buffer.alloc(0);
  #pending: FileChange[] = [];

  change(change: FileChange): void {
    this.#pending.push(change);
    this.size = sizeAfter(this.size, change);
  }

  sync(since: number): void {
    this.#synced = applied(
      this.#synced,
      this.#pending.filter(({ at }) => at < since),
    );
    this.#pending = this.#pending.filter(({ at }) => at >= since);
  }

  save(path: string, fate: Fate, random: Random): void {
    const changes = fate === 'dropped' ? [] : this.#pending;
    fs.writeFileSync(
      path,
      fate === 'torn' && changes.length > 0 ? this.#torn(random) : applied(this.#synced, changes),
    );
  }

  /** A sector that the size covers and no write reached holds zeros, or what some other file left there. */
  #torn(random: Random): Buffer {
    const [sector, odds, all] = [
      random.pick([512, 4096]),
      random.pick([1, 2, 10, 1000]),
      this.#pending.length,
    ];
    const size = this.#pending
      .slice(0, random.pick([all, random.below(all + 1)]))
      .reduce(sizeAfter, this.#synced.length);
    const content = Buffer.alloc(size, random.oneIn(2) ? 0 : random.bytes(61));
    this.#synced.copy(content);
    for (let start = 0; start < size; start += sector) {
      for (const { offset, data } of this.#pending.slice(
        0,
        random.oneIn(odds) ? random.below(all + 1) : all,
      )) {
        const [from, to] = [Math.max(start, offset), Math.min(start + sector, offset + (data?.length ?? 0))];
        if (from < to) data!.copy(content, from, from - offset, to - offset);
      }
    }
    return random.oneIn(4) && size > this.#synced.length
      ? content.subarray(0, this.#synced.length + random.below(size - this.#synced.length))
      : content;
  }
}

function rename(entries: Map<string, File | Directory>, changes: NameChange[]) {
  for (const { added, removed } of changes) {
    if (removed) entries.delete(removed);
    if (added) entries.set(...added);
  }
  return entries;
}

class Directory {
  readonly entries = new Map<string, File | Directory>();
  readonly #synced = new Map<string, File | Directory>();
  #pending: NameChange[] = [];

  /** In an `ordered` one, changes reach the disk in order, and syncing a new file saves its name too. */
  constructor(readonly ordered: boolean) {}

  change(change: NameChange): void {
    this.#pending.push(change);
    rename(this.entries, [change]);
  }

  sync(since: number): void {
    rename(
      this.#synced,
      this.#pending.filter(({ at }) => at < since),
    );
    this.#pending = this.#pending.filter(({ at }) => at >= since);
  }

  fileSynced(file: File | Directory): void {
    const creation = this.#pending.find(({ added, removed }) => added?.[1] === file && !removed);
    if (this.ordered && creation) this.sync(creation.at + 1);
  }

  save(path: string, fate: Fate, random: Random): void {
    const first = random.below(this.#pending.length + 1);
    const torn = (i: number) => (this.ordered ? i < first : random.oneIn(2));
    const changes = this.#pending.filter((_, i) => (fate === 'torn' ? torn(i) : fate === 'kept'));
    fs.mkdirSync(path);
    for (const [name, node] of rename(new Map(this.#synced), changes))
      node.save(join(path, name), fate, random);
  }
}

export class Disk {
  readonly #root = new Directory(false);
  readonly #open = new Map<number, { node: File | Directory; position: number; append: boolean }>();

  /** `ordered` names the directories that get more than POSIX promises. */
  constructor(private readonly ordered: string[]) {}

  /** Writes what a power cut would leave now to a new directory. */
  cut(path: string, fate: Fate, random: Random): void {
    this.#root.save(path, fate, random);
  }

  apply(event: Event, at: number): void {
    const [parent, name] = [this.#find(dirname(event.path)) as Directory, basename(event.path)];
    const open = 'fd' in event ? this.#open.get(event.fd)! : undefined!;
    switch (event.kind) {
      case 'open': {
        if (event.create && !this.#find(event.path)) parent.change({ at, added: [name, new File()] });
        const node = this.#find(event.path)!;
        if (event.truncate) (node as File).change({ at, offset: 0 });
        return void this.#open.set(event.fd, { node, position: 0, append: event.append });
      }
      case 'write': {
        const file = open.node as File;
        file.change({
          at,
          offset: open.append ? file.size : (event.offset ?? open.position),
          data: event.data,
        });
        if (event.offset === undefined) open.position += event.data.length;
        return;
      }
      case 'truncate':
        return (open.node as File).change({ at, offset: event.size });
      case 'sync':
        parent.fileSynced(open.node);
        return open.node.sync(event.since);
      case 'mkdir':
        return parent.change({ at, added: [name, new Directory(this.ordered.includes(event.path))] });
      case 'remove':
        return parent.change({ at, removed: name });
      case 'rename':
      case 'link':
        return this.#move(event.path, event.to, event.kind === 'rename', at);
    }
  }

  #move(from: string, to: string, remove: boolean, at: number): void {
    const [source, target] = [from, to].map((path) => this.#find(dirname(path)) as Directory);
    const removed = remove ? basename(from) : undefined;
    target.change({
      at,
      added: [basename(to), this.#find(from)!],
      removed: source === target ? removed : undefined,
    });
    if (source !== target && removed) source.change({ at, removed });
  }

  #find(path: string): File | Directory | undefined {
    if (path === '.' || path === '') return this.#root;
    return (this.#find(dirname(path)) as Directory).entries.get(basename(path));
  }
}
