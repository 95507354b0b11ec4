import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkout, sh } from './shell.js';

export const [BUCKET, LATENCY_MS] = ['bucket', 20];
const [USER, SECRET] = ['benchmark', 'benchmark-secret'];

export interface Wire {
  reads: number;
  /** Puts and listings, which S3 prices alike. */
  writes: number;
  sentBytes: number;
  receivedBytes: number;
}

export async function condaProgram(name: string, from: string): Promise<string> {
  const path = await sh('sh "$@"', join(checkout, 'test/conda-program.sh'), name, from);
  if (!path) throw new Error(`it needs ${name}, or micromamba to install that`);
  return path;
}

async function listening(server: http.Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

const quiet = (): Wire => ({ reads: 0, writes: 0, sentBytes: 0, receivedBytes: 0 });

/**
 * Runs `work` with AWS's variables set for a MinIO of its own, behind a proxy that delays each request.
 * `meter` gives what has passed the proxy since it was last called.
 */
export async function withS3(data: string, work: (meter: () => Wire) => Promise<void>): Promise<void> {
  const probe = http.createServer();
  const port = await listening(probe);
  await Promise.all([
    once(probe.close(), 'close'),
    mkdir(join(data, 'objects', BUCKET), { recursive: true }),
  ]);
  const settings = {
    MINIO_ROOT_USER: USER,
    MINIO_ROOT_PASSWORD: SECRET,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
  };
  const minio = spawn(
    await condaProgram('minio', 'minio-server'),
    ['server', '--address', `127.0.0.1:${port}`, join(data, 'objects')],
    { env: { HOME: data, PATH: process.env.PATH, ...settings }, stdio: 'ignore' },
  );
  let wire = quiet();
  const proxy = http.createServer((request, answer) => {
    const { method, url: path = '', headers } = request;
    if (method !== 'DELETE') wire[method === 'PUT' || path.includes('list-type=') ? 'writes' : 'reads']++;
    wire.sentBytes += Number(headers['content-length'] ?? 0);
    const onward = (): http.ClientRequest =>
      http.request({ host: '127.0.0.1', port, method, path, headers }, (reply) => {
        reply.on('data', ({ length }: Buffer) => (wire.receivedBytes += length));
        reply.pipe(answer.writeHead(reply.statusCode!, reply.headers));
      });
    setTimeout(() => request.pipe(onward().on('error', () => answer.destroy())), LATENCY_MS);
  });
  const variables = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${await listening(proxy)}`,
    AWS_ACCESS_KEY_ID: USER,
    AWS_SECRET_ACCESS_KEY: SECRET,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, variables);
  try {
    while (!(await fetch(`http://127.0.0.1:${port}/minio/health/cluster`).catch(() => undefined))?.ok) {
      if (minio.exitCode !== null) throw new Error('MinIO did not start');
      await sleep(50);
    }
    await work(() => ([wire] = [quiet(), wire])[1]);
  } finally {
    proxy.close().closeAllConnections();
    if (minio.kill('SIGKILL')) await once(minio, 'exit');
  }
}
