/**
 * The compiled part of `fuse-native`. Its JavaScript wrapper is not used: that drops timeouts of zero,
 * turns a link count of 0 into 1, cuts xattrs short, and passes the mount point to a shell.
 */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { constants, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { EpochfsError, messageOf, tolerating } from '../../system/errors.js';
import { UNREADABLE } from '../../system/processes.js';
import type { MountRequest } from '../driver.js';
import { mountFailure, optionsFor } from '../mounting.js';

/** The memory that `fuse-native` keeps for one of libfuse's threads. It stands for that thread. */
export type Worker = Buffer;
/** The result or a negative errno, then what the operation hands back. */
export type Answer = [result: number, ...values: unknown[]];
export type Serve = (name: string, worker: Worker, args: unknown[], answer: (answer: Answer) => void) => void;

interface Binding {
  sizeof_fuse_thread_t: number;
  fuse_native_mount(
    path: string,
    options: string,
    state: Buffer,
    kept: object,
    allocate: (size: number) => Worker,
    handlers: unknown[],
    implemented: Uint32Array,
  ): void;
  [opcode: `op_${string}`]: number;
  [signal: `fuse_native_signal_${string}`]: (worker: Worker, ...answer: Answer) => void;
}

const OPCODES = 35;
const MAX_PATH_BYTES = 1023;
const RTLD_NODELETE = 0x1000;
const HELPERS = fileURLToPath(new URL('../../../native/libfuse', import.meta.url));
const OPTIONS = [
  'subtype=epochfs,nonempty,use_ino,big_writes',
  'entry_timeout=0,negative_timeout=0,attr_timeout=0',
  // The binding decodes paths as UTF-8. Converted like this, each byte arrives as one character.
  'modules=iconv,from_code=UTF-8,to_code=ISO-8859-1',
].join(',');

function load(): Binding {
  const entry = createRequire(import.meta.url).resolve('fuse-native');
  const require = createRequire(entry);
  // The package brings its libfuse but does not look for it. Loading that as an addon fails, and leaves it loaded.
  const { lib } = require('fuse-shared-library') as { lib: string };
  tolerating(['ERR_DLOPEN_FAILED'], () =>
    process.dlopen({ exports: {} }, lib, constants.dlopen.RTLD_NOW | RTLD_NODELETE),
  );
  return (require('node-gyp-build') as (directory: string) => Binding)(dirname(entry));
}

function requireBinding(): Binding {
  try {
    return load();
  } catch (error) {
    throw new EpochfsError(
      'MOUNT_FAILED',
      `the fuse-native driver needs the optional package fuse-native, which cannot be loaded: ${messageOf(error).trim().split('\n')[0]}`,
      'install epochfs with its optional dependencies on x86-64, or leave out --driver fuse-native',
    );
  }
}

/** Has libfuse run `fusermount3`, and throws that program's complaint if `mount` fails. */
function withFusermount3(path: string, mount: () => void): void {
  const directory = fs.mkdtempSync(join(tmpdir(), 'epochfs-'));
  const [complaint, { PATH = '/usr/bin:/bin' }] = [join(directory, 'complaint'), process.env];
  Object.assign(process.env, { PATH: `${HELPERS}:${PATH}`, EPOCHFS_FUSERMOUNT_COMPLAINT: complaint });
  try {
    mount();
  } catch {
    const said = tolerating(['ENOENT'], () => fs.readFileSync(complaint, 'utf8').trim());
    throw mountFailure(said || "libfuse refused, and gave its reason in the server's log", path);
  } finally {
    process.env.PATH = PATH;
    fs.rmSync(directory, { recursive: true });
  }
}

export function isDevice(fd: number): boolean {
  return tolerating(UNREADABLE, () => fs.readlinkSync(`/proc/self/fd/${fd}`)) === '/dev/fuse';
}

/** This process's descriptors of /dev/fuse. */
export function deviceDescriptors(): number[] {
  return fs.readdirSync('/proc/self/fd').map(Number).filter(isDevice);
}

/** Mounts, and passes the named operations to `serve`, which must never throw. Returns libfuse's descriptor. */
export function mountWithLibfuse(request: MountRequest, operations: string[], serve: Serve): number {
  if (Buffer.byteLength(request.path) > MAX_PATH_BYTES)
    throw mountFailure(`the fuse-native driver takes a path of at most ${MAX_PATH_BYTES} bytes`);
  const binding = requireBinding();
  fs.closeSync(fs.openSync('/dev/fuse', 'r+'));
  const [handlers, implemented] = [[] as unknown[], new Uint32Array(OPCODES)];
  for (const name of operations) {
    const [opcode, signal] = [binding[`op_${name}`]!, binding[`fuse_native_signal_${name}`]!];
    implemented[opcode] = 1;
    handlers[opcode] = (worker: Worker, _: number, ...args: unknown[]) =>
      serve(name, worker, args, (answer) => signal(worker, ...answer));
  }
  const options = `-ofsname=${request.source},${OPTIONS},${optionsFor(request)}`;
  // The event loop points into `state` for ever, and the binding keeps only its fourth argument alive.
  const state = Buffer.alloc(binding.sizeof_fuse_thread_t);
  const allocate = (size: number): Worker => Buffer.alloc(size);
  const before = deviceDescriptors();
  const added = (): number[] => deviceDescriptors().filter((fd) => !before.includes(fd));
  try {
    withFusermount3(request.path, () =>
      binding.fuse_native_mount(request.path, options, state, { state }, allocate, handlers, implemented),
    );
  } catch (error) {
    // It can fail after it has mounted, and then nobody would answer.
    for (const fd of added()) fs.closeSync(fd);
    throw error;
  }
  return added()[0]!;
}
