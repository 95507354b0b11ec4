import fs from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { EpochfsError, messageOf } from './errors.js';
import { isOnFuse } from './mounts.js';
import { packagePath } from './package.js';
import { shellQuote } from './shell.js';

/** Bytes that end in a zero byte. */
export type CString = Buffer & { readonly brand: 'CString' };
export type Watcher = { readonly brand: 'Watcher' };
export type NativeSocket = { readonly brand: 'NativeSocket' };

/** The functions of `native/`. A negative number is an errno. */
export interface Addon {
  mapFile(fd: number, length: number, asText: 0): Buffer | number;
  mapFile(fd: number, length: number, asText: 1): string | number;
  checksum(data: Buffer): number;
  openSocket(path: CString, onReady: () => void): NativeSocket | number;
  pollSocket(socket: NativeSocket, events: number, keepsAlive: number): number;
  readSocket(socket: NativeSocket, into: Buffer): number;
  writeSocket(socket: NativeSocket, data: Buffer): number;
  closeSocket(socket: NativeSocket): number;
  mount(source: CString, target: CString, type: CString, flags: number, options: CString): number;
  socketPair(into: Buffer): number;
  sendDescriptor(socket: number, fd: number): number;
  receiveDescriptor(socket: number): number;
  send(fd: number, reply: Buffer, length: number): number;
  receive(fd: number, request: Buffer, spinMicroseconds: number): number;
  watch(fd: number, onReadable: () => void): Watcher | number;
  unwatch(watcher: Watcher): number;
  writeEach(fd: number, messages: Buffer, count: number): Promise<Buffer | number>;
  sharedMappings(major: number, minor: number): Promise<Buffer | number>;
  callInHelper(input: Buffer): Promise<Buffer | number>;
  isLatestMountAt(major: number, minor: number, path: CString): number;
  cacheRange(path: CString, offset: number, length: number): Promise<Buffer | number>;
  readFiles(directory: number, names: CString, room: number): Promise<Buffer> | number;
  pageSize(): number;
  trimMemory(): number;
  lockLimit(pid: number): number;
  setLockLimit(pid: number, limit: number): number;
  statAt(directory: number, name: CString, into: Buffer): number;
  openAt(directory: number, name: CString, flags: number): number;
  writeAt(fd: number, data: Buffer, length: number, offset: number): number;
  startWriteback(fd: number): Promise<unknown>;
  xattrListLength(fd: number): number;
  listXattrs(path: CString, into: Buffer): number;
  getXattr(path: CString, name: CString, into: Buffer): number;
  setXattr(path: CString, name: CString, value: Uint8Array): number;
  removeXattr(path: CString, name: CString): number;
  setTimes(path: CString, atime: number, atimeNanos: number, mtime: number, mtimeNanos: number): number;
  makeNode(path: CString, mode: number, device: number): number;
  seek(fd: number, offset: number, whence: number): number;
  lockFile(fd: number): number;
}

let loaded: Addon | undefined;

function open(path: string): object {
  const addon = { exports: {} };
  process.dlopen(addon, path);
  return addon.exports;
}

/**
 * A project may have its own epochfs, inside its workspace, which a mapped addon would keep from being unmounted.
 * `TMPDIR` may lie there too. Undefined if the file needs no copy, or if /tmp takes none or lets none run.
 */
function openCopy(path: string): object | undefined {
  let directory: string | undefined;
  try {
    if (!isOnFuse(path)) return undefined;
    directory = fs.mkdtempSync('/tmp/epochfs-');
    fs.copyFileSync(path, `${directory}/addon.node`);
    return open(`${directory}/addon.node`);
  } catch {
    return undefined;
  } finally {
    if (directory) fs.rmSync(directory, { recursive: true });
  }
}

function load(): Addon {
  const native = packagePath('native');
  const unusable = (cause: string): never => {
    throw new EpochfsError(
      'MOUNT_FAILED',
      `the native addon ${cause}`,
      `install a C compiler (on Debian or Ubuntu, gcc and libc6-dev), then run \`sh ${shellQuote(`${native}/build.sh`)}\``,
    );
  };
  // Only a function that the addon lacks is looked for in its prototype.
  const lacking = new Proxy({}, { get: (_, name) => unusable(`is out of date: it lacks ${String(name)}`) });
  try {
    const path = `${native}/prebuilt/linux-${process.arch}.node`;
    return Object.setPrototypeOf(openCopy(path) ?? open(path), lacking) as Addon;
  } catch (error) {
    return unusable(`cannot be loaded: ${messageOf(error).split('\n')[0]}`);
  }
}

/** Both drivers need it: without it, an import would lose xattrs and holes, and an unmount devices too. */
export function requireAddon(): Addon {
  return (loaded ??= load());
}

/** For where a function that it lacks would be missed too late. The addon's sources, which lie beside it, name them all. */
export function requireWholeAddon(): void {
  const [addon, native] = [requireAddon(), packagePath('native')];
  for (const file of fs.readdirSync(native).filter((name) => name.endsWith('.c')))
    for (const [, name] of fs.readFileSync(`${native}/${file}`, 'utf8').matchAll(/EXPORT\("(\w+)"/g))
      Reflect.get(addon, name!);
}

export function cString(text: string | Buffer): CString {
  return Buffer.concat([Buffer.from(text), Buffer.alloc(1)]) as CString;
}

/** Passes a success through, and throws a failure in the shape of Node's own errors. */
export function checked<T>(result: T | number, call: string): T {
  if (typeof result !== 'number' || result >= 0) return result as T;
  const [code, description] = getSystemErrorMap().get(result) ?? ['EIO', `errno ${-result}`];
  throw Object.assign(new Error(`${code}: ${description}, ${call}`), { code, errno: result });
}

export function socketPair(): [number, number] {
  const pair = new Int32Array(2);
  checked(requireAddon().socketPair(Buffer.from(pair.buffer)), 'socketpair');
  return [pair[0]!, pair[1]!];
}
