import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { isRunning, killIfAlive, notedPid, type Sandbox, scratch, until } from '../support/index.js';
import { BUCKET, CREDENTIALS } from './servers.js';

/** A remote's address, and the port of its server if it has one. */
export interface Address {
  url: string;
  port?: number;
}

export const inBucket = ({ port }: { port: number }): Address => ({
  url: `s3://${BUCKET}/a b+é/${randomUUID()}`,
  port,
});
export const inDirectory = (): Address => ({ url: join(scratch().tmp, 'remote') });

/** A sandbox has its own state directory, so to a remote it is a machine. Scripts have the address in `$R`. */
export function machine({ url, port }: Address, box = scratch()): Sandbox {
  Object.assign(box.env, CREDENTIALS, { R: url, EPOCHFS_PASSWORD: 'pässword' });
  if (port) box.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${port}`;
  return box;
}

/** Runs `prepare`, mounts the result, and runs `script` in the mount. */
export async function origin(address: Address, prepare: string, script = 'ck one; epochfs push "$R"') {
  const box = machine(address);
  await box.sh(`${prepare}; cd "$T"; epochfs mount "$W"; cd "$W"; ${script}`);
  return box;
}

export async function cloned(address: Address, ...flags: string[]): Promise<Sandbox> {
  const box = machine(address);
  await box.spawn(['epochfs', 'clone', address.url, box.dir, ...flags]).output();
  return box;
}

export const remote = async (box: Sandbox, words: string) =>
  JSON.parse(await box.sh(`epochfs remote ${words} --json`));

/** Every checkpoint that the remote lists can be read whole. Gives their names. */
export async function wholeCheckpoints(box: Sandbox): Promise<string[]> {
  expect(await remote(box, 'check --deep')).toMatchObject({ ok: true, incomplete: [] });
  return (await remote(box, 'show')).map(({ name }: { name: string }) => name).filter(isOwnName);
}

const isOwnName = (name: string) => !name.startsWith('mount-');

/** The keeper then starts another. */
export async function killServer({ home }: Sandbox): Promise<void> {
  const [folder] = fs.readdirSync(join(home, 'workspaces'));
  const pid = notedPid(join(home, 'workspaces', folder), 'server')!;
  killIfAlive(pid);
  await until('the server to end', () => !isRunning(pid));
}

/** Shell code that writes a file of so many kB that do not compress. */
export const noise = (path: string, kB: number) => `head -c ${kB}000 /dev/urandom >${path}`;
