/** A workspace's figures in Prometheus's text format. Its server only counts. */
import type { Context } from 'hono';
import { AggregatorRegistry } from 'prom-client';
import type { Result } from '../api/operations/index.js';
import type { RemoteInfo, WorkspaceStatus } from '../api/results/index.js';
import type { Client } from '../sdk/client.js';
import { status } from '../sdk/status.js';
import { BOUNDS_MS, type Latency } from '../system/latencies.js';
import { within } from '../system/tasks.js';
import type { Backend } from './backend.js';
import { queryOf } from './requests.js';

/** Prometheus waits for 10 seconds by default. */
const PATIENCE_MS = 5000;

interface Sample {
  labels: Record<string, string | number>;
  value: number;
  metricName?: string;
}

interface Metric {
  name: string;
  help: string;
  type: 'gauge' | 'histogram';
  values: Sample[];
}

/** One without a value is left out, since 0 would be a claim. */
function gauge(name: string, help: string, value: number | boolean | null | undefined): Metric {
  const values = value === null || value === undefined ? [] : [{ labels: {}, value: Number(value) }];
  return { name: `epochfs_${name}`, help, type: 'gauge', values };
}

function histogram(kind: string, help: string, latencies: Latency[]): Metric {
  const name = `epochfs_${kind}_request_duration_seconds`;
  const values = latencies.flatMap(({ operation, counts, totalMs }): Sample[] => {
    let total = 0;
    const buckets = counts.map((count, at) => ({
      metricName: `${name}_bucket`,
      labels: { operation, le: at < BOUNDS_MS.length ? (BOUNDS_MS[at]! * 1000) / 1e6 : '+Inf' },
      value: (total += count),
    }));
    return [
      ...buckets,
      { metricName: `${name}_sum`, labels: { operation }, value: totalMs / 1000 },
      { metricName: `${name}_count`, labels: { operation }, value: total },
    ];
  });
  return { name, help, type: 'histogram', values };
}

function ofRemotes(remotes: RemoteInfo[]): Metric[] {
  const each = (name: string, help: string, read: (remote: RemoteInfo) => number): Metric => ({
    ...gauge(`remote_${name}`, help, null),
    values: remotes.map((remote) => ({ labels: { remote: remote.name }, value: read(remote) })),
  });
  return [
    each('unpushed_checkpoints', 'How many checkpoints the remote lacks.', ({ behind }) => behind),
    each('lag_seconds', 'The age of the oldest checkpoint that the remote lacks.', ({ behindSince }) =>
      behindSince === null ? 0 : Math.max(Date.now() - Date.parse(behindSince), 0) / 1000,
    ),
    each('failing', 'Whether the last push or fetch in the background failed.', ({ problem }) =>
      Number(!!problem),
    ),
  ];
}

function ofServer(state: WorkspaceStatus, counters: Result<'counters'>): Metric[] {
  return [
    gauge('mounted', 'Whether the directory is mounted.', state.mounted),
    gauge('problem', 'Whether `epochfs status` reports a problem.', state.problem !== null),
    gauge('checkpoints', 'How many checkpoints there are.', state.checkpointCount),
    gauge('store_bytes', 'What the store takes on the disk.', state.storeBytes),
    gauge('live_bytes', 'The file data of the live tree.', state.liveBytes),
    gauge(
      'history_bytes',
      'The file data beyond that, before deduplication and compression.',
      state.historyBytes,
    ),
    gauge('absent_bytes', 'The file data that is still only on a remote.', state.absentBytes),
    gauge(
      'index_lag_seconds',
      'The age of the oldest change that the index lacks.',
      counters.indexLagSeconds,
    ),
    gauge(
      'originals_lag_seconds',
      'The age of the oldest change that the originals lack.',
      counters.originalsLagSeconds,
    ),
    gauge(
      'originals_failing',
      'Whether the originals cannot be updated.',
      state.originals && !!state.originals.problem,
    ),
    ...ofRemotes(state.remotes),
    histogram('filesystem', "The time that the server took over the kernel's requests.", counters.filesystem),
    histogram(
      'control',
      'The time that the server took over the requests of commands and programs.',
      counters.control,
    ),
  ];
}

async function measure(client: Client): Promise<Metric[]> {
  const asked = Promise.all([status(client), client.call('counters', {})]);
  const answers = await within(PATIENCE_MS, asked).catch(() => undefined);
  return [
    gauge('server_up', "Whether the workspace's server answered.", answers !== undefined),
    ...(answers ? ofServer(...answers) : []),
  ];
}

export async function sendMetrics(backend: Backend, c: Context): Promise<Response> {
  queryOf(c, {});
  const client = backend.clientFor(c);
  const metrics = (await measure(client)).filter(({ values }) => values.length > 0);
  if (client !== backend.client) void client.close();
  // This is how the library takes what another process has counted.
  const registry = AggregatorRegistry.aggregate([
    metrics.map((metric) => ({ ...metric, aggregator: 'first' })),
  ]);
  registry.setDefaultLabels({ workspace: client.place.path });
  return c.body(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
}
