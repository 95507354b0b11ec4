import { Command } from 'commander';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { GROUPS } from '../../src/cli/commands/all.js';
import { projectRoot, Sandbox } from '../support/index.js';

const box = new Sandbox();
/** More than a pipe or a socket holds. */
const LARGE = 900_000;

beforeAll(async () => {
  await box.mount();
  await withSdk(`await workspace.checkpoint({ name: 'large', metadata: 'x'.repeat(${LARGE}) });`);
});
afterAll(() => box.dispose());

const OPEN = `const { Workspace } = await import('${projectRoot}/dist/index.js');
  const workspace = await Workspace.open(process.env.W);`;
const withSdk = (code: string) => box.spawn(['node', '--input-type=module', '-e', OPEN + code]).output();

test('each command is listed under the names that it has', () => {
  for (const [names, get] of Object.values(GROUPS).flat()) {
    const program = new Command().enablePositionalOptions();
    get()(program);
    expect(program.commands.flatMap((command) => [command.name(), ...command.aliases()])).toEqual(names);
  }
});

test("a checkpoint and the end of a turn load none of Node's slow modules", async () => {
  const printed = await box.sh(`
    echo "process.on('exit', () => fs.writeSync(2, process.moduleLoadList.join('\\n') + '\\n'))" |
      sed "1i const fs = require('fs');" >$T/list.cjs
    listing() { NODE_OPTIONS="-r $T/list.cjs" epochfs "$@" 2>&1; }
    event() { printf '{"type":"%s","session":"s","directory":"%s","pid":%s}' $1 "$W" $$; }
    event turn-start | epochfs hook mine >/dev/null
    listing checkpoint; event turn-end | listing hook mine`);
  expect(printed).toMatch(/Checkpoint created[^]*"checkpoint":"after-turn-1[^]*NativeModule fs\n/);
  expect(printed.match(/^NativeModule (net|stream|tty|zlib|crypto|child_process)$/gm)).toBeNull();
});

test.each(['True', 'False'])(
  'a full pipe gets all of the output, with blocking set to %s',
  async (blocks) => {
    const [code, length] = await box.python(`
    import fcntl, json, os, select, subprocess
    reader, writer = os.pipe()
    os.set_blocking(writer, ${blocks})
    child = subprocess.Popen(['epochfs', 'show', 'large', '--json'], stdout=writer)
    os.close(writer)
    select.select([reader], [], [])
    shown = json.load(os.fdopen(reader))
    report(child.wait())
    report(len(shown['metadata']))`);
    expect([code, length]).toEqual([0, LARGE]);
  },
);

test('a reader that leaves is no failure, and a full disk is one', async () => {
  const script = `
    epochfs show large --json | head -c 1; echo " \${PIPESTATUS[0]}"
    epochfs list >/dev/full || echo $?`;
  expect(await box.trySh(script)).toMatchObject({ stdout: '{ 0\n1\n', stderr: '' });
});

test('a worker thread can end while its connection is idle or waits', async () => {
  const worker = `(async () => {
    ${OPEN}
    await workspace.list();
    for await (const _ of workspace.watch()) require('node:worker_threads').parentPort.postMessage('watching');
  })()`;
  const printed = await withSdk(`
    const { Worker } = await import('node:worker_threads');
    const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
    worker.once('message', async (message) => console.log(message, await worker.terminate()));`);
  expect(printed).toBe('watching 1\n');
});
