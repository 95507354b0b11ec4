/** The web server's way to a workspace. It reads no file itself: every byte comes from the history. */
import type { Context } from 'hono';
import type { Input } from '../api/operations/index.js';
import type { DiffStat } from '../api/results/index.js';
import { Registry } from '../home/registry.js';
import { Client } from '../sdk/client.js';
import type { Workspace } from '../sdk/workspace.js';
import { EpochfsError } from '../system/errors.js';
import { readUpTo } from '../system/streams.js';
import { Comparisons, isFixed } from './comparisons.js';
import { HttpError } from './failures.js';
import { Listings } from './listings.js';

const MAX_FILE_BYTES = 10 << 20;

export class Backend {
  readonly client: Client;
  readonly listings = new Listings();
  readonly #diffs = new Comparisons<DiffStat>(({ files }) => files.length);

  constructor(readonly workspace: Workspace) {
    this.client = workspace.client;
  }

  /** For the directory that the request names with `in`, which must be of this workspace. It is not yet connected. */
  clientFor(c: Context): Client {
    const [path, { folder }] = [c.req.query('in'), this.client.place];
    if (path === undefined) return this.client;
    const place = new Registry(folder.home)
      .places()
      .find((one) => one.path === path && one.folder.path === folder.path);
    if (place) return new Client(place);
    throw new EpochfsError(
      'WORKSPACE_NOT_FOUND',
      `${path} is neither this workspace nor one of its forks`,
      '`epochfs status` lists the forks',
    );
  }

  /** Where a side can change, callers share a comparison only if they give the same `snapshot`. */
  diff(c: Context, params: Input<'diffStat'>, snapshot: string | undefined): Promise<DiffStat> {
    const client = this.clientFor(c);
    const key = isFixed(params) ? [params] : snapshot && [params, snapshot];
    return this.#diffs.get(key && JSON.stringify([client.place.path, key]), client, c.req.raw.signal, (own) =>
      own.call('diffStat', params),
    );
  }

  /** A symbolic link gives its target. */
  async read(c: Context, params: Input<'read'>): Promise<Buffer<ArrayBuffer>> {
    const content = await readUpTo(
      MAX_FILE_BYTES,
      this.clientFor(c).stream('read', params, c.req.raw.signal),
    );
    if (content) return content;
    throw new HttpError('TOO_LARGE', `${params.path} is larger than 10 MiB`, 'use `epochfs cat`');
  }
}
