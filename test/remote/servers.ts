/** Real S3 servers on the loopback address, with made-up credentials. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net, { type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { isLong, Job, projectRoot, until } from '../support/index.js';

export const BUCKET = 'bucket';
export const CREDENTIALS = {
  AWS_ACCESS_KEY_ID: `GK${'0'.repeat(24)}`,
  AWS_SECRET_ACCESS_KEY: '1'.repeat(64),
  AWS_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
};
const { AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: SECRET } = CREDENTIALS;

export interface Server {
  port: number;
  /** Where it keeps its objects. */
  data: string;
  job: Job;
}

async function freePort(): Promise<number> {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

const answers = (url: string) =>
  fetch(url).then(
    ({ ok }) => ok,
    () => false,
  );

async function minio(program: string, server: Server): Promise<void> {
  const { port, data } = server;
  fs.mkdirSync(join(data, 'objects', BUCKET), { recursive: true });
  const env = { HOME: data, PATH: process.env.PATH, MINIO_ROOT_USER: KEY, MINIO_ROOT_PASSWORD: SECRET };
  const argv = [program, 'server', '--quiet', '--address', `127.0.0.1:${port}`, join(data, 'objects')];
  server.job = new Job(argv, '/', { ...env, MINIO_UPDATE: 'off', MINIO_BROWSER: 'off' });
  await until('MinIO', () => answers(`http://127.0.0.1:${port}/minio/health/cluster`));
}

async function garage(program: string, server: Server): Promise<void> {
  const { port, data } = server;
  const env = { GARAGE_CONFIG_FILE: join(data, 'garage.toml'), RUST_LOG: 'error' };
  fs.writeFileSync(
    env.GARAGE_CONFIG_FILE,
    `metadata_dir = "${data}/meta"\ndata_dir = "${data}/objects"\nreplication_factor = 1
     rpc_bind_addr = "127.0.0.1:${await freePort()}"\nrpc_secret = "${'2'.repeat(64)}"
     [s3_api]\ns3_region = "us-east-1"\napi_bind_addr = "127.0.0.1:${port}"`,
  );
  server.job = new Job([program, 'server'], '/', env);
  const start = (words: string) => new Job([program, ...words.split(' ')], '/', env);
  await until('Garage', async () => (await start('status').result()).code === 0);
  for (const words of [
    `layout assign -z one -c 10G ${(await start('node id -q').output()).slice(0, 16)}`,
    'layout apply --version 1',
    `key import --yes ${KEY} ${SECRET}`,
    `bucket create ${BUCKET}`,
    `bucket allow --read --write ${BUCKET} --key ${KEY}`,
  ])
    await start(words).output();
}

const SERVERS = { minio: [minio, 'minio-server'], garage: [garage, 'garage'] } as const;

/** One server for all the tests of a file or `describe` block. */
export function s3Server(name: keyof typeof SERVERS): Server {
  const [server, [start, from]] = [{} as Server, SERVERS[name]];
  let lack = name === 'garage' && !isLong ? 'only `make test-long` runs it' : '';
  beforeAll(async () => {
    if (lack) return;
    const script = join(projectRoot, 'test/conda-program.sh');
    const program = execFileSync('sh', [script, name, from], { encoding: 'utf8' }).trim();
    if (!program) return void (lack = `needs ${name}, which \`make test\` installs with micromamba`);
    Object.assign(server, { port: await freePort(), data: fs.mkdtempSync(join(tmpdir(), 'epochfs-s3-')) });
    await start(program, server);
  });
  beforeEach(({ skip }) => skip(lack !== '', lack));
  afterAll(async () => {
    server.job?.kill();
    await server.job?.result();
    if (server.data) fs.rmSync(server.data, { recursive: true });
  });
  return server;
}
