import type { ByteString } from '../../system/bytes.js';
import { isWithin } from '../../system/mounts.js';
import type { NodeId, Stat } from '../../vfs/types.js';

/** One of libfuse's nodes, while it is open. libfuse makes a node for each path, and the kernel a page cache for each node. */
export interface OpenFile {
  /** libfuse's id. */
  readonly id: number;
  /** The file, for as long as it is open, whatever its path comes to mean. */
  readonly node: NodeId;
  /** As it was when opened. */
  readonly stat: Stat;
  /** Where libfuse thinks it is. */
  path: ByteString;
  /** It has lost its name, and libfuse keeps it under a `.fuse_hidden` one that only libfuse and we know. */
  hidden: boolean;
  /** It is hidden, and could not be moved out of its directory. */
  stuck?: boolean;
  handles: number;
  /** The handles that allow a shared, writable mapping. */
  mappable: number;
}

export class OpenFiles {
  readonly #byId = new Map<number, OpenFile>();
  readonly #byPath = new Map<ByteString, OpenFile>();
  readonly #byNode = new Map<NodeId, OpenFile[]>();

  all(): OpenFile[] {
    return [...this.#byId.values()];
  }

  withId(id: number): OpenFile | undefined {
    return this.#byId.get(id);
  }

  at(path: ByteString): OpenFile | undefined {
    return this.#byPath.get(path);
  }

  /** There are several if the file is open under several names. */
  of(node: NodeId): OpenFile[] {
    return this.#byNode.get(node) ?? [];
  }

  below(directory: ByteString): OpenFile[] {
    return this.all().filter(({ path }) => path !== directory && isWithin(directory, path));
  }

  add(id: number, path: ByteString, stat: Stat): OpenFile {
    const file = { id, node: stat.node, stat, path, hidden: false, handles: 0, mappable: 0 };
    this.#byId.set(id, file);
    this.#byPath.set(path, file);
    this.#byNode.set(file.node, [...this.of(file.node), file]);
    return file;
  }

  delete(file: OpenFile): void {
    this.#byId.delete(file.id);
    this.#byPath.delete(file.path);
    const others = this.of(file.node).filter((other) => other !== file);
    if (others.length > 0) this.#byNode.set(file.node, others);
    else this.#byNode.delete(file.node);
  }

  /** Follows a rename that libfuse is about to record. */
  move(from: ByteString, to: ByteString): void {
    const single = this.at(from);
    for (const file of single ? [single] : this.below(from)) {
      this.#byPath.delete(file.path);
      file.path = to + file.path.slice(from.length);
      this.#byPath.set(file.path, file);
    }
  }

  hide(from: ByteString, to: ByteString): void {
    const file = this.at(from);
    if (file) file.hidden = true;
    this.move(from, to);
  }
}
