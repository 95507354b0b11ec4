import { once } from 'node:events';
import net from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/index.js';

const SOCKET_MODULE = new URL('../../dist/home/addon-socket.js', import.meta.url);

test('a command ends cleanly although the server closes its idle connection just then', async () => {
  const box = scratch();
  const path = join(box.tmp, 'socket');
  const server = net.createServer((connection) => connection.end()).listen(path);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const script = `
    const { AddonSocket } = await import('${SOCKET_MODULE}');
    new AddonSocket({ onData() {}, onClose() {} }).connect('${path}');
    process.on('exit', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300));`;
  expect(await box.spawn(['node', '--input-type=module', '-e', script]).result()).toMatchObject({ code: 0 });
});
