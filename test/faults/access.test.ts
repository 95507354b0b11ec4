import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { decode } from '@msgpack/msgpack';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { encodeMessage } from '../../src/api/wire.js';
import { isRoot, needsRoot, NOBODY, openWorkspace, Sandbox } from '../support/index.js';
import { FIRST_SEGMENT, flip, folderOf, pidOf, storePath } from './damage.js';

let box: Sandbox;
beforeAll(async () => {
  box = new Sandbox();
  await box.sh('mkdir "$T/outside" d; echo theirs >"$T/outside/f"; ln -s "$T/outside" link; echo ours >d/f');
  await box.mount(...(isRoot ? ['--allow-other'] : []));
});
afterAll(() => box.dispose());

test('another user reaches neither the store nor the socket, and only what the modes allow', async (context) => {
  needsRoot(context);
  await box.sh('echo secret >private; chmod 600 private; echo x >shared; chmod 6777 shared');
  const results = await box.python(`
    import socket
    with user(${NOBODY}):
      report(attempt(read, '${storePath(box, FIRST_SEGMENT)}'))
      report(attempt(socket.socket(socket.AF_UNIX).connect, '${join(folderOf(box), 'control.sock')}'))
      report(attempt(read, 'private'), attempt(write, 'new'), attempt(os.mkdir, '.epochfs/checkpoints/theirs'))
      os.write(os.open('shared', os.O_WRONLY), b'y')
    report(oct(os.stat('shared').st_mode))`);
  expect(results).toEqual([...Array(5).fill('EACCES'), '0o100777']);
});

test('a bad control message gets an error or a closed socket, and the server goes on', async () => {
  const server = pidOf(box, 'server');
  const answerTo = async (message: Buffer) => {
    const socket = net.connect(join(folderOf(box), 'control.sock'));
    socket.write(message);
    const [data] = await Promise.race([once(socket, 'data'), once(socket, 'close')]);
    socket.destroy();
    return data ? (decode(data.subarray(4)) as { failure: { code: string } }).failure.code : 'closed';
  };
  const requests = [
    ['toString', {}],
    ['checkpoint', { name: 7 }],
    ['checkpoint', { unknown: true }],
    ['export', { ref: 'live', destination: 'relative' }],
    ['restart', null],
  ];
  for (const [method, params] of requests)
    expect(await answerTo(encodeMessage({ id: 1, method, params }))).toBe('INVALID_ARGUMENT');
  for (const bytes of [
    encodeMessage('text'),
    Buffer.from('ffffffff', 'hex'),
    Buffer.from('01000000c1', 'hex'),
  ])
    expect(await answerTo(bytes)).toBe('closed');
  expect(pidOf(box, 'server')).toBe(server);
});

test('names, messages and metadata are taken up to their limits, and refused past them', async () => {
  const workspace = await openWorkspace(box);
  const largest = {
    name: 'n'.repeat(255),
    message: 'm'.repeat(64 << 10),
    metadata: 'd'.repeat((1 << 20) - 2),
  };
  for (const [field, value] of Object.entries(largest))
    await expect(workspace.checkpoint({ [field]: `${value}x` })).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
    });
  expect(await workspace.checkpoint(largest)).toMatchObject(largest);
});

test('fsck and export escape the control characters of a damaged name', async () => {
  await box.sh(`echo to-be-damaged >$'\\e[2Jname'`);
  flip(storePath(box, FIRST_SEGMENT), 'to-be-damaged');
  const printed = await box.sh(`{ epochfs fsck --deep || epochfs export live "$T/copy" || rm *name; } 2>&1`);
  expect(printed.split('\\x1b[2Jname').length).toBeGreaterThan(2);
  expect(printed).not.toContain('\x1b');
});

test('import, export and unmount follow no symbolic link', async () => {
  const outside = await box.tree(join(box.tmp, 'outside'), ['mtime', 'inode']);
  await box.sh(
    `test -L link; rm -r link d; mkdir link; echo ours >link/f; ln -s "$T/outside" d; ln -s "$T/outside/f" l`,
  );
  const tree = await box.tree();
  await box.json('export', 'live', join(box.tmp, 'linked'));
  await box.unmount();
  expect(await box.tree()).toEqual(tree);
  expect(await box.tree(join(box.tmp, 'linked'))).toEqual(tree);
  expect(await box.tree(join(box.tmp, 'outside'), ['mtime', 'inode'])).toEqual(outside);
  expect(fs.statSync(box.home).mode & 0o777).toBe(0o700);
});
