import { constants } from 'node:fs';
import { crc32 } from 'node:zlib';

export const { S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG } = constants;

/** `data` and `xattrs` are replaced, never changed, so copies share them. */
export interface Node {
  id: number;
  mode: number;
  /** A file's content or a link's target. */
  data: Buffer;
  xattrs: Record<string, string>;
  entries: Map<string, number>;
  /** What the model cannot predict. It is learnt when first seen, and must then stay. */
  mtime?: string;
  ino?: number;
}

/** For each path, `MODE LINKS SIZE CRC XATTRS`. Paths have one character for each byte, and the root is `.`. */
export type Description = Record<string, string>;

export const typeOf = (node: Node) => node.mode & S_IFMT;
export const isDirectory = (node: Node) => typeOf(node) === S_IFDIR;
export const isFile = (node: Node) => typeOf(node) === S_IFREG;
export const parentOf = (path: string) => path.slice(0, path.lastIndexOf('/'));
export const nameOf = (path: string) => path.slice(path.lastIndexOf('/') + 1);
export const isBelow = (path: string, directory: string) => path.startsWith(`${directory}/`);

let lastId = 0;
export const newId = () => ++lastId;

export function newNode(mode: number, data = Buffer.alloc(0)): Node {
  return { id: newId(), mode, data, xattrs: {}, entries: new Map() };
}

export function describeNode({ mode, data, xattrs }: Node, links: number): string {
  const pairs = Object.entries(xattrs).map(([name, value]) => `${name}=${value}`);
  return `${mode.toString(8)} ${links} ${data.length} ${data.length && crc32(data)} ${pairs.sort()}`;
}

/** One state of a workspace, in memory. */
export class Tree {
  constructor(
    public root = newNode(S_IFDIR | 0o755),
    public nodes = new Map([[root.id, root]]),
  ) {}

  /** A node's id may change on the way. */
  copy(idOf = (node: Node) => node.id): Tree {
    const ids = new Map(this.walk().map(([, node]) => [node.id, idOf(node)]));
    const nodes = new Map<number, Node>();
    for (const [old, id] of ids) {
      const node = this.nodes.get(old)!;
      const entries = new Map([...node.entries].map(([name, child]) => [name, ids.get(child)!]));
      nodes.set(id, { ...node, id, entries });
    }
    return new Tree(nodes.get(ids.get(this.root.id)!), nodes);
  }

  find(path: string): Node | undefined {
    return path === '.'
      ? this.root
      : this.nodes.get(this.find(parentOf(path))?.entries.get(nameOf(path)) ?? 0);
  }

  walk(path = '.', node = this.root): [string, Node][] {
    const below = [...node.entries].flatMap(([name, id]) => this.walk(`${path}/${name}`, this.nodes.get(id)));
    return [[path, node], ...below];
  }

  /** The link count of each node that has a name. */
  links(): Map<number, number> {
    const links = new Map<number, number>();
    for (const [, node] of this.walk()) {
      const subdirectories = [...node.entries.values()].filter((id) => isDirectory(this.nodes.get(id)!));
      links.set(node.id, isDirectory(node) ? 2 + subdirectories.length : (links.get(node.id) ?? 0) + 1);
    }
    return links;
  }

  describe(): Description {
    const links = this.links();
    return Object.fromEntries(
      this.walk().map(([path, node]) => [path, describeNode(node, links.get(node.id)!)]),
    );
  }
}
