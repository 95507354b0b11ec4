import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../system/durable.js';
import { EpochfsError } from '../system/errors.js';
import { damaged } from './errors.js';

export const FORMAT_VERSION = 1;

/** Starts the name under which a repair keeps the index as it was. */
export const KEPT_INDEX_PREFIX = 'index.before-';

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
  if (format?.version !== FORMAT_VERSION || typeof format.salt !== 'number')
    throw damaged(`${pathIn(directory)} is damaged`);
  return { version: format.version, salt: format.salt };
}

function parse(text: string): Partial<Format> | undefined {
  try {
    return JSON.parse(text) as Partial<Format>;
  } catch {
    return undefined;
  }
}

export function createFormat(directory: string, salt = randomInt(2 ** 32)): Format {
  const format = { version: FORMAT_VERSION, salt };
  replaceFile(pathIn(directory), `${JSON.stringify(format)}\n`);
  return format;
}
