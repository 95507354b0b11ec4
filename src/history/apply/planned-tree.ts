import { Edit, type Ino, isDirectory, type Link, linksMissingFrom, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Side } from '../diff/diff.js';

/** The names of the live tree as they will be after the edit so far. */
export class PlannedTree {
  readonly edit = new Edit();
  readonly #entries = new Map<Ino, Map<ByteString, Ino | undefined>>();
  readonly #links = new Map<Ino, readonly Link[]>();
  readonly #growth = new Map<Ino, number>();
  readonly #made = new Map<Ino, boolean>();

  constructor(private readonly live: View) {}

  exists(ino: Ino): boolean {
    return this.#made.has(ino) || this.live.find(ino) !== undefined;
  }

  isDirectory(ino: Ino): boolean {
    return this.#made.get(ino) ?? isDirectory(this.live.inode(ino));
  }

  child([directory, name]: Link): Ino | undefined {
    const changed = this.#entries.get(directory);
    if (changed?.has(name)) return changed.get(name);
    const inode = this.live.find(directory);
    return inode && this.live.child(inode, name);
  }

  names(directory: Ino): ByteString[] {
    const inode = this.live.find(directory);
    const all = [
      ...(inode ? this.live.entries(inode) : []).map(({ name }) => name),
      ...(this.#entries.get(directory)?.keys() ?? []),
    ];
    return [...new Set(all)].filter((name) => this.child([directory, name]) !== undefined);
  }

  links(ino: Ino): readonly Link[] {
    return this.#links.get(ino) ?? this.live.find(ino)?.links ?? [];
  }

  isEmpty(directory: Ino): boolean {
    return (this.live.find(directory)?.size ?? 0) + (this.#growth.get(directory) ?? 0) === 0;
  }

  restore(ino: Ino, { view, ino: source, inode }: Side): void {
    if (!this.exists(ino)) this.#made.set(ino, isDirectory(inode));
    this.edit.restore(ino, view.epoch, source);
  }

  link(ino: Ino, link: Link): void {
    this.#set(link, ino, 1);
    this.#links.set(ino, [...this.links(ino), link]);
    this.edit.link(ino, ...link);
  }

  unlink(ino: Ino, link: Link): void {
    this.#set(link, undefined, -1);
    this.#links.set(ino, linksMissingFrom([link], this.links(ino)));
    this.edit.unlink(ino, ...link);
  }

  #set([directory, name]: Link, ino: Ino | undefined, growth: number): void {
    this.#entries.set(
      directory,
      (this.#entries.get(directory) ?? new Map<ByteString, Ino | undefined>()).set(name, ino),
    );
    this.#growth.set(directory, (this.#growth.get(directory) ?? 0) + growth);
  }
}
