/**
 * Runs a bundled program with the code that V8 compiled for it on an earlier run, since agents start one at
 * every step. V8 tells neither its own builds apart nor two sources of one length, keeps no checksum, and
 * crashes on code that does not fit. So each entry is made on this machine, and holds its key and a checksum.
 */
import fs from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { Script } from 'node:vm';
import { requireAddon } from './addon.js';
import { withFile } from './durable.js';
import { FILESYSTEM_TYPE, isOnFuse, isWithin, mountTable } from './mounts.js';

/** More than there are commands. An entry has about 300 KB, and the oldest go first. */
const MAX_ENTRIES = 64;
/** More than `src` has files. */
const MAX_MODULES = 2048;
const CHECKSUM_BYTES = 4;
const WRITABLE_BY_OTHERS = 0o022;

/** A bundle, which is in ASCII. It sets a byte of `modules` for each module that it runs. */
type Program = (require: NodeJS.Require, programPath: string, modules: Uint8Array) => void;

interface Compiled {
  code: Buffer;
  /** The modules whose code it has. */
  modules: Buffer;
}

interface Entry {
  path: string;
  key: Buffer;
}

/** Without the cache a program only starts more slowly, so no failure here is the user's concern. */
function ignoringFailure<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Changes whenever the file is written or replaced. */
function identity({ dev, ino, size, ctimeMs }: fs.Stats): number[] {
  return [dev, ino, size, ctimeMs];
}

function isPrivate({ uid, mode }: fs.Stats): boolean {
  return uid === process.geteuid!() && (mode & WRITABLE_BY_OTHERS) === 0;
}

/** A cache there would be a change to the user's files, and would hang the commands that free a stuck mount. */
function isInWorkspace(path: string): boolean {
  return mountTable(FILESYSTEM_TYPE).some((mount) => isWithin(mount.path, path));
}

/** Each command has an entry of its own, which holds just the functions that it calls. */
function entryFor(bundle: fs.Stats): Entry | undefined {
  const { XDG_CACHE_HOME = '', HOME = '', NODE_OPTIONS } = process.env;
  const base = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME, '.cache');
  if (!isAbsolute(base) || isInWorkspace(base)) return undefined;
  const node = [identity(fs.statSync('/proc/self/exe')), process.versions.v8, process.execArgv, NODE_OPTIONS];
  const key = Buffer.from(JSON.stringify([node, identity(bundle), process.argv[2]]));
  return { path: join(base, 'epochfs', `${requireAddon().checksum(key).toString(16)}.v8`), key };
}

/** The file is the code, the modules, the key, and the checksum of those. */
function load({ path, key }: Entry): Compiled | undefined {
  const data = withFile(path, 'r', (fd) => {
    const stats = fs.fstatSync(fd);
    return isPrivate(stats) ? requireAddon().mapFile(fd, stats.size, 0) : undefined;
  });
  if (typeof data !== 'object') return undefined;
  const body = data.subarray(0, -CHECKSUM_BYTES);
  if (requireAddon().checksum(body) !== data.readUInt32LE(body.length)) return undefined;
  if (!body.subarray(-key.length).equals(key)) return undefined;
  const end = body.length - key.length - MAX_MODULES;
  return { code: body.subarray(0, end), modules: body.subarray(end, -key.length) };
}

/** Only inside the user's own: `sudo` may keep HOME, and must leave nothing of root's there. */
function makeDirectory(path: string): void {
  if (fs.existsSync(path) || fs.statSync(dirname(path)).uid !== process.geteuid!()) return;
  fs.mkdirSync(path, { mode: 0o700 });
}

/** This also clears the drafts of writers that were killed. */
function removeOldest(directory: string): void {
  const entries = fs
    .readdirSync(directory)
    .filter((name) => name.includes('.v8'))
    .map((name) => join(directory, name))
    .map((path) => ({ path, time: fs.lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  const newestFirst = entries.sort((a, b) => b.time - a.time);
  for (const { path } of newestFirst.slice(MAX_ENTRIES - 1)) fs.rmSync(path, { force: true });
}

/** It needs no sync: what a power cut leaves fails its checksum. */
function save({ path, key }: Entry, script: Script, modules: Uint8Array): void {
  const directory = dirname(path);
  if (isInWorkspace(directory)) return;
  [dirname(directory), directory].forEach(makeDirectory);
  if (!isPrivate(fs.statSync(directory))) return;
  fs.accessSync(directory, fs.constants.W_OK);
  removeOldest(directory);
  const data = Buffer.concat([script.createCachedData(), modules, key, Buffer.alloc(CHECKSUM_BYTES)]);
  data.writeUInt32LE(
    requireAddon().checksum(data.subarray(0, -CHECKSUM_BYTES)),
    data.length - CHECKSUM_BYTES,
  );
  const draft = `${path}.${process.pid}`;
  try {
    fs.writeFileSync(draft, data, { flag: 'wx', mode: 0o600 });
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/**
 * Runs the bundle that lies beside the program. A run that has succeeded fills the cache at its end, if that lacked
 * any module that it ran.
 */
export function runCached(require: NodeJS.Require, programPath: string): void {
  const filename = `${programPath}.bundle`;
  const { entry, cached, source } = withFile(filename, 'r', (fd) => {
    const stats = fs.fstatSync(fd);
    const entry = ignoringFailure(() => entryFor(stats));
    const cached = entry && ignoringFailure(() => load(entry));
    // With the code at hand, V8 looks at little of the source.
    const mapped = cached && !isOnFuse(filename) && requireAddon().mapFile(fd, stats.size, 1);
    return { entry, cached, source: typeof mapped === 'string' ? mapped : fs.readFileSync(fd, 'latin1') };
  });
  const script = new Script(source, { filename, cachedData: cached?.code });
  const known = script.cachedDataRejected ? undefined : cached?.modules;
  const modules = known ? new Uint8Array(known) : new Uint8Array(MAX_MODULES);
  process.on('exit', (code) => {
    if (entry && code === 0 && !known?.equals(modules)) ignoringFailure(() => save(entry, script, modules));
  });
  (script.runInThisContext() as Program)(require, programPath, modules);
}
