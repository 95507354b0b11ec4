/** Metrics and remotes, through the HTTP API. */
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { Latencies } from '../../src/system/latencies.js';
import { mounted, scratch, until } from '../support/index.js';
import { originOf, serve } from '../web/support.js';

/** The value of each series, by its name and its labels other than the workspace. */
async function scrape(api): Promise<Record<string, number>> {
  const lines = (await (await api.send('metrics')).text())
    .split('\n')
    .filter((line) => /^epochfs_/.test(line));
  const short = (line: string) => line.replace(/^epochfs_|,?workspace="(\\.|[^"])*"/g, '').replace('{}', '');
  return Object.fromEntries(lines.map((line) => short(line).split(' ')).map(([key, value]) => [key, +value]));
}

test('a duration falls into the first bucket whose bound it does not pass', () => {
  const latencies = new Latencies();
  for (const ms of [0, 0.01, 0.02, 1, 60_000]) latencies.add('read', ms);
  const counts = [2, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];
  expect(latencies.all()).toEqual([{ operation: 'read', counts, totalMs: 60_001.03 }]);
});

test('metrics count requests, follow each lag, and say when the server does not answer', async () => {
  const box = scratch();
  Object.assign(box.env, { EPOCHFS_PASSWORD: 'test', EPOCHFS_QUIET_MS: '500' });
  await box.mount();
  const api = await serve(box);
  expect((await api.send('metrics', { headers: {} })).status).toBe(401);
  await box.sh(
    'mkdir a b c; echo 12345 >f; sync f; ck one; epochfs remote add far $T/remote; epochfs push; ck two',
  );
  expect(await scrape(api)).toMatchObject({
    server_up: 1,
    mounted: 1,
    live_bytes: 6,
    'filesystem_request_duration_seconds_count{operation="mkdir"}': 3,
    'filesystem_request_duration_seconds_bucket{operation="mkdir",le="+Inf"}': 3,
    'filesystem_request_duration_seconds_count{operation="fsync"}': 1,
    'control_request_duration_seconds_count{operation="checkpoint"}': 2,
    'remote_unpushed_checkpoints{remote="far"}': 1,
    'remote_failing{remote="far"}': 0,
  });

  const lags = ['index_lag_seconds', 'originals_lag_seconds', 'remote_lag_seconds{remote="far"}'];
  const allLags = (holds: (lag: number) => boolean) => async () => {
    const metrics = await scrape(api);
    return lags.every((name) => holds(metrics[name]));
  };
  const writer = box.start('while echo more >>f; do sleep 0.05; done');
  await until(
    'each to lag',
    allLags((lag) => lag > 0),
  );
  writer.kill();
  await box.sh('epochfs push');
  await until(
    'each to catch up',
    allLags((lag) => lag === 0),
  );

  const response = await api.send('metrics');
  expect(response.headers.get('Content-Type')).toBe('text/plain; version=0.0.4; charset=utf-8');
  expect(await response.text()).toContain(
    `# TYPE epochfs_mounted gauge\nepochfs_mounted{workspace="${box.dir}"} 1\n`,
  );

  const { server_pid: pid } = await box.status();
  process.kill(pid, 'SIGSTOP');
  expect(await scrape(api).finally(() => process.kill(pid, 'SIGCONT'))).toEqual({ server_up: 0 });
});

test('a caller can push, clone, pull and look after a remote, but not use the secrets of ui for another', async () => {
  const box = await mounted('echo 1 >f');
  // Whatever gets past the check finds no credentials, and a server of this test's own.
  let reached = 0;
  const endpoint = await originOf(createServer((_, response) => (reached++, response.writeHead(403).end())));
  Object.assign(box.env, {
    EPOCHFS_PASSWORD: 'own',
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
  });
  const api = await serve(box);
  const [url, directory, password] = [`${box.tmp}/remote`, `${box.tmp}/clone`, 'given'];
  const codeOf = async (route: string, body: object) => {
    const { status, error } = await api.post(route, body);
    return `${status} ${error?.code}`;
  };
  const bodies = (address: string) =>
    Object.entries({
      ...Object.fromEntries(
        ['push', 'pull', 'list-remote', 'check-remote', 'prune-remote'].map((name) => [
          name,
          { remote: address },
        ]),
      ),
      'add-remote': { name: 'new', url: address },
      clone: { url: address, directory },
    });
  for (const [route, body] of bodies(url))
    expect(await codeOf(route, body), route).toBe('400 PASSWORD_NEEDED');
  for (const [route, body] of bodies('s3://bucket/app'))
    expect(await codeOf(route, { ...body, password }), route).toBe('403 FORBIDDEN');
  for (const [route, body] of bodies('../remote'))
    expect(await codeOf(route, { ...body, password }), route).toBe('404 REMOTE_NOT_FOUND');
  expect([reached, await box.sh('ls -A $T')]).toEqual([0, '']);

  await api.post('checkpoint', { name: 'one' });
  expect(await api.post('add-remote', { name: 'far', url, password })).toMatchObject({ status: 200, url });
  expect((await api.post('push', { remote: 'far' })).checkpoints).toContain('one');
  for (const bad of ['relative', `${box.dir}/in/side`, `${box.home}/x`, url])
    expect(await codeOf('clone', { url, directory: bad, password }), bad).toMatch(/^400 INVALID_/);
  expect(await codeOf('clone', { url, directory })).toBe('400 WRONG_PASSWORD');
  expect(await api.post('clone', { url: 'far', directory, password })).toMatchObject({
    path: directory,
    checkpoint: 'one',
  });
  expect(await box.sh('ls; cd $T/clone; cat f; ck two >&2; EPOCHFS_PASSWORD=given epochfs push >&2')).toBe(
    'f\n1\n',
  );
  expect(await api.post('pull')).toMatchObject({ checkpoints: [{ name: 'two' }] });
  expect(await api.post('check-remote', { remote: `${url}/` })).toMatchObject({ ok: true });
  expect(await api.post('prune-remote', { delete: ['two'] })).toMatchObject({ forgotten: [{ name: 'two' }] });
  expect(await api.post('remove-remote', { remote: 'far', force: true })).toMatchObject({ name: 'far' });
  expect(await (await api.send('remotes')).json()).toEqual([]);
});
