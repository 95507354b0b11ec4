// A program: serves the directory that it is given with the kernel driver, until it is unmounted. It remembers names
// and attributes, which is the least that `tar` needs, and drops all data.
import { KernelDriver } from '#dist/fuse/kernel/driver.js';
import { blankInode, type Inode, ROOT } from '#dist/store/index.js';
import type { AttributeChange } from '#dist/vfs/attributes.js';
import type { Caller, NewNode, NodeId, Stat } from '#dist/vfs/types.js';
import type { Vfs } from '#dist/vfs/vfs.js';
import { constants } from 'node:fs';

const stats: Stat[] = [];
const entries: Map<string, NodeId>[] = [];

function add(node: NodeId, mode: number, uid: number, gid: number): NodeId {
  stats[node] = { node, inode: blankInode(mode, uid, gid, [0, 0]), nlink: 1, generation: 0, cacheable: true };
  return node;
}

function link(_caller: Caller, node: NodeId, directory: NodeId, name: string): void {
  (entries[directory] ??= new Map()).set(name, node);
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
