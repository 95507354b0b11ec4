import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../system/durable.js';
import { EpochfsError } from '../system/errors.js';

export const FORMAT_VERSION = 2;

/** Starts the name under which a repair keeps the index as it was. */
export const KEPT_INDEX_PREFIX = 'index.before-';

/** The path of one, until the user confirms the repair by deleting it. */
export function keptIndexIn(directory: string): string | undefined {
  const name = fs.readdirSync(directory).find((name) => name.startsWith(KEPT_INDEX_PREFIX));
  return name && join(directory, name);
}

export interface Format {
  version: number;
  /** Seeds the checksums of journal frames. */
  salt: number;
}

function pathIn(directory: string): string {
  return join(directory, 'format.json');
}

/** Undefined if there is no store here. A store of a later version is refused. */
export function readFormat(directory: string): Format | undefined {
  if (!fs.existsSync(pathIn(directory))) return undefined;
  const format = parse(fs.readFileSync(pathIn(directory), 'utf8'));
  if (typeof format?.version === 'number' && format.version > FORMAT_VERSION) {
    throw new EpochfsError(
      'STORE_TOO_NEW',
      `the store has format version ${format.version}, and this epochfs reads up to version ${FORMAT_VERSION}`,
      'upgrade epochfs',
    );
  }
  const { version, salt, checksum } = format ?? {};
  const isKnown =
    typeof salt === 'number' &&
    (version === 1 ? checksum === undefined : version === 2 && checksum === crc32(String(salt)));
  if (!isKnown)
    throw new EpochfsError('STORE_DAMAGED', `${pathIn(directory)} is damaged`, 'run `epochfs fsck --repair`');
  return { version: version!, salt };
}

function parse(text: string): Partial<Format & { checksum: number }> | undefined {
  try {
    return JSON.parse(text) as Partial<Format & { checksum: number }>;
  } catch {
    return undefined;
  }
}

export function writeFormat(directory: string, salt = randomInt(2 ** 32)): Format {
  const format = { version: FORMAT_VERSION, salt };
  replaceFile(pathIn(directory), `${JSON.stringify({ ...format, checksum: crc32(String(salt)) })}\n`);
  return format;
}
