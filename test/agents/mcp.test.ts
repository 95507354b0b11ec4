import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openWorkspace, Sandbox } from '../support/index.js';

let box: Sandbox;
let client: Client;

beforeAll(async () => {
  box = new Sandbox();
  await box.sh('mkdir src; echo one > src/a.txt; echo kept > b.txt');
  await box.mount();
  client = new Client({ name: 'test', version: '1' });
  const args = ['-C', `${box.dir}/src`, 'epochfs', 'mcp'];
  await client.connect(new StdioClientTransport({ command: 'env', args, env: box.env }));
  // The client checks each result against the schemas that it has seen.
  await client.listTools();
});

afterAll(async () => {
  await client.close();
  await box.dispose();
});

async function call(name: string, input: object = {}) {
  const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
  if (isError) throw new Error(content[0].text);
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  expect(Buffer.byteLength(content[0].text)).toBeLessThan(32_000);
  return structuredContent;
}

test('every tool has schemas, and says whether it reads or destroys', async () => {
  const { tools } = await client.listTools();
  const named = (hint: string) => tools.filter((tool) => tool.annotations[hint]).map(({ name }) => name);
  expect(named('readOnlyHint')).toEqual([
    'list',
    'diff',
    'preview',
    'status',
    'verify',
    'resume',
    'blame',
    'history',
    'deleted',
  ]);
  expect(named('destructiveHint')).toEqual([
    'rollback',
    'undo',
    'redo',
    'config',
    'schedule',
    'delete',
    'save',
  ]);
  for (const { inputSchema, outputSchema } of tools) {
    expect(inputSchema.additionalProperties).toBe(false);
    expect(outputSchema.type).toBe('object');
  }
});

test('checkpoint, look, preview, roll back and return', async () => {
  expect(await call('checkpoint', { name: 'base', message: 'é <b>' })).toMatchObject({ message: 'é <b>' });
  await box.sh('echo two > src/a.txt; rm b.txt');
  expect(await call('status')).toMatchObject({ path: box.dir, state: 'mounted', unsaved: true });
  expect((await call('diff', { patch: true })).files).toMatchObject([
    { kind: 'removed', path: 'b.txt' },
    { path: 'src/a.txt', added: 1, removed: 1, patch: expect.stringContaining('-one\n+two') },
  ]);
  expect(await call('preview', { ref: 'base' })).toMatchObject({ target: 'base', changed: 2 });
  await expect(call('rollback', { ref: 'base', path: ['b.txt'] })).rejects.toThrow(/path/);
  expect(await box.sh('ls; cat src/a.txt')).toBe('src\ntwo\n');

  await call('rollback', { ref: 'base', paths: ['b.txt'] });
  expect(await box.sh('cat b.txt src/a.txt')).toBe('kept\ntwo\n');
  const { previous } = await call('rollback', { ref: 'base' });
  expect(await box.sh('cat src/a.txt')).toBe('one\n');
  await call('rollback', { ref: previous });
  expect(await box.sh('cat src/a.txt')).toBe('two\n');
});

test("a diff has an ignored file's patch only when it is asked for", async () => {
  await call('checkpoint', { name: 'no-secret' });
  await box.sh('echo .env > .gitignore; echo secret > src/.env');
  const secretIn = async (input: object) =>
    (await call('diff', { from: 'no-secret', patch: true, ...input })).files.at(-1);
  for (const input of [{}, { paths: ['.'] }, { paths: ['src'] }]) {
    const file = await secretIn(input);
    expect([file.path, file.ignored, file.patch]).toEqual(['src/.env', true, undefined]);
  }
  for (const input of [{ all: true }, { paths: ['./src/.env'] }])
    expect((await secretIn(input)).patch).toContain('+secret');
  await call('rollback', { ref: 'no-secret' });
  await call('delete', { name: 'no-secret' });
});

test("inside its own turn, undo takes back the caller's changes, and another's turn stops a rollback", async () => {
  const workspace = await openWorkspace(box);
  await workspace.beginTurn('other', { pid: box.start('sleep 60').pid });
  await expect(call('rollback', { ref: 'base' })).rejects.toThrow(/TURN_OPEN.*other/);
  await workspace.endTurn('other');

  await workspace.beginTurn('mine', { message: 'edit a' });
  await box.sh('echo theirs > c.txt');
  const edit = box.start('read; echo three > src/a.txt');
  await workspace.bind('mine', edit.pid);
  edit.send();
  await edit.output();
  expect((await call('status')).session).toBe('mine');
  expect((await call('preview', { action: 'undo' })).changes).toMatchObject([{ path: 'src/a.txt' }]);
  await call('undo');
  expect(await box.sh('cat src/a.txt c.txt')).toBe('two\ntheirs\n');
  await call('redo');
  expect(await box.sh('cat src/a.txt c.txt')).toBe('three\ntheirs\n');
  await workspace.endTurn('mine');
});

test('a locked file stops a rollback, unless it has force', async () => {
  await box.sh('echo 1 > locked');
  const holder = box.startPython(
    'import fcntl; fcntl.lockf(os.open("locked", os.O_RDWR), fcntl.LOCK_EX); print("ready"); input()',
  );
  await holder.printed('ready');
  expect((await call('preview', { ref: 'base' })).locked).toEqual([`locked: python3 (pid ${holder.pid})`]);
  await expect(call('rollback', { ref: 'base' })).rejects.toThrow(/BUSY.*python3[^]*user agrees/);
  const { previous } = await call('rollback', { ref: 'base', force: true });
  holder.kill();
  await holder.result();
  await call('rollback', { ref: previous });
});

test('delete takes only a whole name, and never a pin', async () => {
  await call('checkpoint', { name: 'release', pin: true });
  await call('checkpoint', { name: 'scrap' });
  await expect(call('delete', { name: 'release' })).rejects.toThrow('CHECKPOINT_PINNED');
  await expect(call('delete', { name: 'release', force: true })).rejects.toThrow(/force/);
  await expect(call('delete', { name: 'latest' })).rejects.toThrow('CHECKPOINT_NOT_FOUND');
  await call('delete', { name: 'scrap' });
  const { checkpoints } = await call('list', { kind: 'named' });
  expect(checkpoints.map(({ name }) => name)).toEqual(['release', 'base']);
});

test('config, schedule and fork', async () => {
  expect(await call('config', { auto_cleanup_keep: '7d' })).toMatchObject({ auto_cleanup_keep: '7d' });
  await expect(call('config', { max_size: 'lots' })).rejects.toThrow(/lots/);
  expect((await call('schedule', { add: '0 12 * * *' })).schedules).toMatchObject([{ cron: '0 12 * * *' }]);
  await expect(call('schedule', { add: 'noon' })).rejects.toThrow(/noon/);
  expect((await call('schedule', { remove: '0 12 * * *' })).schedules).toEqual([]);

  const { path } = await call('fork', { directory: '../t/try', from: 'base' });
  expect(await box.sh('cat "$T/try/src/a.txt"')).toBe('one\n');
  expect(await call('status', { workspace: path })).toMatchObject({ path: `${box.tmp}/try` });
  await expect(call('status', { workspace: box.tmp })).rejects.toThrow('WORKSPACE_NOT_FOUND');
});

test('save, verify and resume', async () => {
  const claims = { goal: 'Count to three', next_steps: ['Write four'], do_not: ['src/a.txt'] };
  const { name, tests } = await call('save', { ...claims, tests: ['rm b.txt; exit 3'] });
  expect(tests).toEqual([{ command: 'rm b.txt; exit 3', exit_code: 3 }]);
  expect(await call('verify')).toMatchObject({ name, verdict: 'clean' });
  await box.sh('echo four > src/a.txt');
  expect(await call('verify')).toMatchObject({ verdict: 'drift', changed: 1, forbidden: ['src/a.txt'] });
  expect((await call('resume', { ref: name })).markdown).toContain('Write four');
});

test('a large result comes in pages that leave nothing out', async () => {
  await call('checkpoint', { name: 'small' });
  await box.sh('mkdir many; seq 50000 > many/0; cd many; touch $(seq -f "%0200g" 300)');
  const [first] = (await call('diff', { from: 'small', paths: ['many/0'], patch: true })).files;
  expect(first).toMatchObject({ added: 50000, patch_truncated: true });
  const seen = new Set<string>();
  for (let offset = 0; offset !== null;) {
    const page = await call('diff', { from: 'small', limit: 200, offset });
    for (const { path } of page.files) seen.add(path);
    offset = page.next_offset;
  }
  expect([...seen].filter((path) => path.startsWith('many/'))).toHaveLength(301);
  expect(await call('preview', { ref: 'small' })).toMatchObject({ changed: 302 });
});

test("blame, a file's history and recovering", async () => {
  await box.sh('epochfs run --session writer -- sh -c "echo 1 >draft; echo 2 >draft; rm draft"');
  expect((await call('deleted')).deleted[0]).toMatchObject({ path: 'draft', type: 'file' });
  expect((await call('history', { path: 'draft' })).versions.map(({ change }) => change)).toEqual([
    'removed',
    'modified',
    'added',
  ]);
  expect(await call('recover', { path: 'draft' })).toMatchObject({ path: 'draft', files: 1 });
  expect((await call('blame', { path: 'draft' })).lines).toMatchObject([
    { line: 1, text: '2', by: 'session', session: 'writer', turn: 1 },
  ]);
});
