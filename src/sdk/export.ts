/** The client's part of `export`: what a destination's name asks for, and an archive as a stream. */
import type { Input } from '../api/operations/index.js';
import type { ExportResult } from '../api/results/index.js';
import { canonical } from '../home/paths.js';
import { EpochfsError } from '../system/errors.js';
import type { Client } from './client.js';

/** A name that ends in a slash is always a directory's. */
function archiveFor(destination: string): Input<'export'>['archive'] {
  if (/\.tar$/i.test(destination)) return 'tar';
  if (/\.(tar\.gz|tgz)$/i.test(destination)) return 'gzip';
  if (!/^-$|\.(tar\.(xz|bz2|zst|lz4?)|zip)$/i.test(destination)) return undefined;
  throw new EpochfsError(
    'INVALID_PATH',
    `cannot export to ${destination}: only a directory, a .tar or a .tar.gz can be written`,
    'pipe `epochfs export REF -` or `exportStream` onwards, or end the name in a slash for a directory',
  );
}

export function exportTo(client: Client, { destination, ...input }: Input<'export'>): Promise<ExportResult> {
  const archive = archiveFor(destination);
  return client.call('export', { ...input, archive, destination: canonical(destination) });
}

function requireWhole({ damaged: [first, ...more] }: ExportResult): void {
  if (!first) return;
  throw new EpochfsError(
    'STORE_DAMAGED',
    `the archive lacks ${first.path}${more.length > 0 ? ` and ${more.length} more` : ''}: ${first.message}`,
    'run `epochfs fsck --deep`',
  );
}

export async function* exportStream(
  client: Client,
  ref: string,
  onEnd = requireWhole,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  for await (const event of client.stream('archive', { ref }, signal)) {
    if ('ok' in event) onEnd(event);
    else yield event;
  }
}
