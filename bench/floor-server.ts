// A program: serves the directory that it is given with the kernel driver, until it is unmounted. It remembers names
// and attributes, which is the least that `tar` and `ls` need, and drops all data.
import { KernelDriver } from '#dist/fuse/kernel/driver.js';
import { blankInode, type Inode, ROOT } from '#dist/store/index.js';
import type { AttributeChange } from '#dist/vfs/attributes.js';
import type { Caller, Lister, NewNode, NodeId, Stat } from '#dist/vfs/types.js';
import type { Vfs } from '#dist/vfs/vfs.js';
import { constants } from 'node:fs';

const stats: Stat[] = [];
const entries: Map<string, NodeId>[] = [];
/** Every entry that each directory has had, so that a listing can go on from an offset. */
const made: [name: string, node: NodeId][][] = [];

function add(node: NodeId, mode: number, uid: number, gid: number): NodeId {
  stats[node] = { node, inode: blankInode(mode, uid, gid, [0, 0]), nlink: 1, generation: 0, cacheable: true };
  return node;
}

function link(_caller: Caller, node: NodeId, directory: NodeId, name: string): void {
  (entries[directory] ??= new Map()).set(name, node);
  (made[directory] ??= []).push([name, node]);
}

function list(directory: NodeId, after: number, lister: Lister): void {
  const all = made[directory] ?? [];
  for (let at = after; at < all.length; at++) {
    const [name, node] = all[at]!;
    if (entries[directory]!.get(name) !== node) continue;
    if (!lister(name, node, stats[node]!.inode.mode >>> 12, at + 1)) return;
  }
}

function create(caller: Caller, directory: NodeId, name: string | undefined, { mode }: NewNode): NodeId {
  link(caller, stats.length, directory, name!);
  return add(stats.length, mode, caller.uid, caller.gid);
}

function change(node: NodeId, fields: Partial<Inode>): void {
  Object.assign(stats[node]!.inode, fields);
}

function setAttributes(_caller: Caller, node: NodeId, { mode }: AttributeChange): void {
  if (mode !== undefined) change(node, { mode });
}

const vfs: Partial<Vfs> = {
  create,
  link,
  list,
  setAttributes,
  stat: (node) => stats[node]!,
  lookup: (directory, name) => entries[directory]?.get(name),
  makeDirectory: (caller, directory, name, mode) =>
    create(caller, directory, name, { mode: constants.S_IFDIR | mode, umask: 0 }),
  write(_caller, node, offset, { length }) {
    change(node, { size: offset + length });
    return offset;
  },
  remove: (_caller, directory, name) => (entries[directory]!.delete(name), ROOT),
  cachesAbsence: () => true,
  getXattr: () => undefined,
  listXattrs: () => [],
  setXattr() {},
  removeXattr() {},
  forget() {},
  errnoFor: () => 'ENOSYS',
};
const store = { hold() {}, catchUp() {}, log: { info() {}, error: console.error } };

add(ROOT, constants.S_IFDIR | 0o755, process.getuid!(), process.getgid!());
const request = { path: process.argv[2]!, source: 'floor', allowOther: false };
await KernelDriver.mount({ ...vfs, live: { store } } as unknown as Vfs, request);
console.log('mounted');
