/** What a workspace remembers of its remotes. The file holds their keys, but no password and no credentials. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { replaceFile } from '../system/durable.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import type { Folder } from './folder.js';

export interface RemoteRecord {
  name: string;
  url: string;
  keys: Record<string, string>;
  /** `turns`, or a cron expression. */
  auto: string | null;
  /** The variables that say where it is, and whose credentials to use. */
  settings: Record<string, string>;
  /** The ids of the checkpoints that were pushed or pulled. What either side has deleted since does not come back by itself. */
  seen: string[];
  pushedAt: string | null;
  /** Set while it keeps data for us that we may have yet to fetch. */
  isClaimed?: true;
}

export interface RemotesRecord {
  machine: { id: string; name: string };
  /** Whether data is fetched only when it is read. */
  lazy: boolean;
  /** The default comes first. */
  remotes: RemoteRecord[];
}

function pathIn({ path }: Folder): string {
  return join(path, 'remotes.json');
}

export function readRemotes(folder: Folder): RemotesRecord {
  const [text, id] = [
    tolerating(['ENOENT'], () => fs.readFileSync(pathIn(folder), 'utf8')),
    randomBytes(8).toString('hex'),
  ];
  const name = `${hostname()
    .split('.')[0]!
    .replace(/[^\w-]/g, '-')
    .slice(0, 40)}-${id.slice(0, 4)}`;
  try {
    const record =
      text === undefined
        ? { machine: { id, name }, lazy: false, remotes: [] }
        : (JSON.parse(text) as RemotesRecord);
    return { ...record, remotes: [...record.remotes] };
  } catch {
    throw new EpochfsError(
      'INVALID_CONFIG',
      `${pathIn(folder)} is damaged`,
      'delete it, then run `epochfs pull URL` for each remote',
    );
  }
}

export function writeRemotes(folder: Folder, record: RemotesRecord): void {
  replaceFile(pathIn(folder), `${JSON.stringify(record)}\n`);
}
