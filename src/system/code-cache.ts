/**
 * Runs a bundled program with the code that V8 compiled for it on an earlier run, since agents start one at
 * every step. V8 tells neither its own builds apart nor two sources of one length, keeps no checksum, and
 * crashes on code that does not fit. So each entry is made on this machine, and holds its key and a checksum.
 */
import fs from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { withFile } from './durable.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from './mounts.js';

/** More than there are commands. An entry has about 400 KB, and the oldest go first. */
const MAX_ENTRIES = 64;
const CHECKSUM_BYTES = 4;
const WRITABLE_BY_OTHERS = 0o022;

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
  return { path: join(base, 'epochfs', `${crc32(key).toString(16)}.v8`), key };
}

function readWithStats(path: string): [Buffer, fs.Stats] {
  return withFile(path, 'r', (fd) => {
    const stats = fs.fstatSync(fd);
    return [fs.readFileSync(fd), stats];
  });
}

/** The file is the code, the key, and the checksum of both. */
function load({ path, key }: Entry): Buffer | undefined {
  const [data, stats] = readWithStats(path);
  const body = data.subarray(0, -CHECKSUM_BYTES);
  const isWhole = crc32(body) === data.readUInt32LE(body.length) && body.subarray(-key.length).equals(key);
  return isWhole && isPrivate(stats) ? body.subarray(0, -key.length) : undefined;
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
function save({ path, key }: Entry, script: Script): void {
  const directory = dirname(path);
  if (isInWorkspace(directory)) return;
  [dirname(directory), directory].forEach(makeDirectory);
  if (!isPrivate(fs.statSync(directory))) return;
  fs.accessSync(directory, fs.constants.W_OK);
  removeOldest(directory);
  const data = Buffer.concat([script.createCachedData(), key, Buffer.alloc(CHECKSUM_BYTES)]);
  data.writeUInt32LE(crc32(data.subarray(0, -CHECKSUM_BYTES)), data.length - CHECKSUM_BYTES);
  const draft = `${path}.${process.pid}`;
  try {
    fs.writeFileSync(draft, data, { flag: 'wx', mode: 0o600 });
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Returns the script's value. A run that lacked the cache fills it at its end, if it has succeeded. */
export function runCached(filename: string): unknown {
  const [source, stats] = readWithStats(filename);
  const entry = ignoringFailure(() => entryFor(stats));
  const cachedData = entry && ignoringFailure(() => load(entry));
  const script = new Script(source.toString(), { filename, cachedData });
  if (entry && (!cachedData || script.cachedDataRejected))
    process.on('exit', (code) => code === 0 && ignoringFailure(() => save(entry, script)));
  return script.runInThisContext();
}
