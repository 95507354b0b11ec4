/** The sizes behind the page's disk chart. */
import type { Client } from '../sdk/client.js';
import { directoryOf } from '../system/bytes.js';
import type { Usage } from './shapes.js';

const LARGEST = 10;

export interface UsageQuery {
  largest?: boolean;
  below?: string;
}

export async function usage(client: Client, { largest, below = '' }: UsageQuery): Promise<Usage> {
  const { liveBytes, historyBytes, deduplicatedBytes, compressedBytes, originalsBytes, storeBytes } =
    await client.call('status', {});
  const sizes = { liveBytes, historyBytes, deduplicatedBytes, compressedBytes, originalsBytes, storeBytes };
  if (!largest) return sizes;
  // One level more tells a directory from a file.
  const depth = below.split('/').filter(Boolean).length + 2;
  const { checkpoints, paths, moments } = await client.call('du', { depth });
  const parents = new Set(paths.map(({ path }) => directoryOf(path)));
  const shown = paths
    .filter(({ path }) => (path === '.' ? !below : directoryOf(path) === below))
    .slice(0, LARGEST);
  return {
    ...sizes,
    moments,
    checkpoints: checkpoints.sort((a, b) => b.addedBytes - a.addedBytes).slice(0, LARGEST),
    paths: shown,
    directories: shown.map(({ path }) => path).filter((path) => parents.has(path)),
  };
}
