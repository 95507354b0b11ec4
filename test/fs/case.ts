import { constants } from 'node:fs';
import { lstat, open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Sandbox } from '../support/index.js';

/** An empty directory on the filesystem under test. */
export function placeIn(box: Sandbox, dir: string) {
  const at = (name: string) => join(dir, name);
  return {
    at,
    text: (name: string) => readFile(at(name), 'latin1'),
    stat: (name: string) => lstat(at(name), { bigint: true }),
    /** Opens a file for reading and writing, making it if need be. */
    create: (name: string) => open(at(name), constants.O_RDWR | constants.O_CREAT, 0o644),
    sh: (script: string) => box.sh(script, { cwd: dir }),
    python: (code: string) => box.python(code, { cwd: dir }),
  };
}

export type Place = ReturnType<typeof placeIn>;

/** Cases by name. Names are unique across the suite, because `fuse-native-limits.ts` refers to them. */
export type Cases = Record<string, (place: Place) => Promise<void>>;

/** 'ok', or the name of the errno with which the call failed. */
export function outcome(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'ok',
    (error) => error.code,
  );
}
