/** Ways to break a sandbox's workspace. */
import fs from 'node:fs';
import { join } from 'node:path';
import { Level } from 'level';
import { expect } from 'vitest';
import { isRunning, killIfAlive, notedPid, type Sandbox, until } from '../support/index.js';

export function folderOf(box: Sandbox, dir = box.dir): string {
  const parent = join(box.home, 'workspaces');
  const folders = fs.readdirSync(parent).map((name) => join(parent, name));
  return folders.find((folder) =>
    fs.readFileSync(join(folder, 'workspace.json.copy'), 'utf8').includes(`"${dir}"`),
  )!;
}

export function storePath(box: Sandbox, name: string): string {
  return join(folderOf(box), 'store', name);
}

export const FIRST_SEGMENT = 'journal/0000000001.journal';

export function logOf(box: Sandbox): string {
  return fs.readFileSync(join(folderOf(box), 'server.log'), 'utf8');
}

export function pidOf(box: Sandbox, role: 'keeper' | 'server'): number | undefined {
  return notedPid(folderOf(box), role);
}

export async function kill(box: Sandbox, ...roles: ('keeper' | 'server')[]): Promise<void> {
  const pids = roles.flatMap((role) => pidOf(box, role) ?? []);
  pids.forEach(killIfAlive);
  await until('the killed processes to end', () => !pids.some(isRunning));
}

/** As a reboot leaves it: no keeper, no server, no mount. */
export async function reboot(box: Sandbox): Promise<void> {
  await kill(box, 'keeper', 'server');
  await box.sh('fusermount3 -uz "$W"', { cwd: '/' });
}

/** Not mounted but still covered, and with the index up to date. */
export async function shutDown(box: Sandbox): Promise<void> {
  await box.sh('fusermount3 -uz "$W"', { cwd: '/' });
  await atRest(box);
}

export function atRest(box: Sandbox) {
  return until('the keeper to end', () => !pidOf(box, 'keeper'));
}

/** Flips the byte that lies `offset` after the first place where `text` is in the file. */
export function flip(path: string, text: string, offset = 0): void {
  const data = fs.readFileSync(path);
  const at = data.indexOf(text);
  expect(at).toBeGreaterThan(-1);
  const fd = fs.openSync(path, 'r+');
  fs.writeSync(fd, Buffer.from([data[at + offset] ^ 0xff]), 0, 1, at + offset);
  fs.closeSync(fd);
}

export async function withIndex(box: Sandbox, use: (index: Level<string, Buffer>) => Promise<unknown>) {
  const index = new Level<string, Buffer>(storePath(box, 'index'), { valueEncoding: 'buffer' });
  // A killed server's last threads hold LevelDB's lock for a moment after the process looks ended.
  await until('the index to be free', () =>
    index.open().then(
      () => true,
      (error) => (error.cause?.code === 'LEVEL_LOCKED' ? false : Promise.reject(error)),
    ),
  );
  await use(index).finally(() => index.close());
}

export function hex(value: number | string): string {
  return Number(value).toString(16).padStart(10, '0');
}

/** A small volume at `path`. The sandbox detaches it. */
export async function volume(
  box: Sandbox,
  path: string,
  megabytes: number,
  type: 'tmpfs' | 'ext4' = 'tmpfs',
) {
  const mount =
    type === 'tmpfs'
      ? `mount -t tmpfs -o size=${megabytes}m tmpfs "$P"`
      : `truncate -s ${megabytes}M "$T/image"; mkfs.ext4 -q -m 0 -b 4096 "$T/image"; mount -o loop "$T/image" "$P"`;
  await box.sh(`PATH=$PATH:/usr/sbin; mkdir -p "$P"; ${mount}`, { cwd: '/', env: { P: path } });
}
