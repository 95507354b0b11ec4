/** System calls on a mount of our own, which `native/helper.c` makes from another process. */
import { checked, requireAddon } from '../system/addon.js';
import { type ByteString, directoryOf, fromText, toBuffer } from '../system/bytes.js';
import type { MountEntry } from '../system/mounts.js';
import { NO_TAG, type Tag } from '../system/tags.js';
import { within } from '../system/tasks.js';

const ACTIONS = {
  testLock: 'L',
  lookUp: 'K',
  touch: 'T',
  stat: 'A',
  syncfs: 'S',
  create: 'C',
  unlink: 'U',
  rmdir: 'R',
  moveHere: 'M',
} as const;

/** The argument of `create` is the type's mode bits, and that of `moveHere` the source's path. */
export type HelperCall = readonly [action: keyof typeof ACTIONS, path: ByteString, argument?: ByteString];

/** What one helper is given. It takes some milliseconds over them. */
export const CALLS_PER_HELPER = 256;
/** A helper is killed after this long. One that cannot even be killed is left behind a second later. */
const HELPER_SECONDS = 5;

function encode([action, path, argument = '']: HelperCall): ByteString {
  return `${ACTIONS[action]}\0${directoryOf(path) || '.'}\0${path.slice(path.lastIndexOf('/') + 1)}\0${argument}\0`;
}

/** Gives each call's result, which is negative for an errno. It rejects if the helper dies or takes too long. */
export async function callInHelper(
  { major, minor, path }: MountEntry,
  calls: HelperCall[],
  tag: Tag = NO_TAG,
): Promise<Int32Array> {
  const header = BigUint64Array.from([major, minor, tag, HELPER_SECONDS, calls.length], BigInt);
  const strings = toBuffer(`${fromText(path)}\0${calls.map(encode).join('')}`);
  const running = requireAddon().callInHelper(Buffer.concat([Buffer.from(header.buffer), strings]));
  const results = checked(await within((HELPER_SECONDS + 1) * 1000, running), 'the helper process');
  return new Int32Array(new Uint8Array(results).buffer);
}
