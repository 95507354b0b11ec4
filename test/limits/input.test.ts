/** Input and answers past a limit are refused quickly and plainly, under a cap on memory and time. */
import { expect, test } from 'vitest';
import { checkpointNow } from '../../dist/history/checkpoint.js';
import { Store } from '../../dist/store/index.js';
import { shutDown, storePath } from '../faults/damage.js';
import { count, mounted, needsLongRun, sharedFixture, transcript } from '../support/index.js';
import { CAPPED } from './support.js';

const fixture = sharedFixture();
const nested = (levels: number) => '['.repeat(levels) + ']'.repeat(levels);

test('metadata may be nested 64 deep', async () => {
  const { ws, box, a } = fixture();
  await ws.checkpoint({ name: a, metadata: JSON.parse(nested(64)) });
  expect(JSON.stringify((await ws.show(a)).metadata)).toBe(nested(64));
  const cycle: unknown[] = [];
  cycle.push(cycle, cycle);
  for (const metadata of [JSON.parse(nested(65)), JSON.parse(nested(500_000)), cycle])
    await expect(ws.checkpoint({ metadata })).rejects.toThrow(
      'metadata: is nested deeper than the limit of 64 levels',
    );
  expect(await box.trySh(`${CAPPED}; ck --metadata '${nested(4190)}'`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('limit of 64 levels'),
  });
});

test('deeper metadata that a store already holds is given as a string', async () => {
  const box = await mounted();
  await shutDown(box);
  const store = await Store.open(storePath(box, ''), { info() {}, warn() {}, error() {} });
  checkpointNow(store, store.branches.main, { name: 'deep', metadata: nested(4190) });
  await store.close();
  for (const line of ['list --json', 'log --json', 'show deep --json', 'show deep'])
    expect(await box.sh(`${CAPPED}; epochfs ${line}`), line).toContain(nested(4190));
});

test("a hook's event may have 32 MiB", async () => {
  const { box } = fixture();
  const event = `{"type":"bind","session":"s","directory":"/"}`;
  expect(
    await transcript(
      box,
      `${CAPPED}
      epochfs hook claude-code </dev/zero
      yes | epochfs hook skill
      { echo '${event}'; head -c 31M /dev/zero | tr '\\0' ' '; } | epochfs hook mine | cut -c 1-32`,
    ),
  ).toMatchInlineSnapshot(`
    "
    $ ulimit -d 1000000 -t 20
    $ epochfs hook claude-code </dev/zero
    error: the event is larger than the limit of 32 MiB
    hint: send one event, and close standard input
    [exit 1]
    $ yes | epochfs hook skill
    error: the event is larger than the limit of 32 MiB
    hint: send one event, and close standard input
    [exit 1]
    $ { echo '{"type":"bind","session":"s","directory":"/"}'; head -c 31M /dev/zero | tr '\\0' ' '; } | epochfs hook mine | cut -c 1-32
    {"failure":"WORKSPACE_NOT_FOUND"
    "
  `);
});

test('an MCP line over 10 MiB gets an error, and the next one an answer', async () => {
  const { box } = fixture();
  const hello = {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  };
  const padded = (before: string, size: string, after: string) =>
    `printf '%s' '${before}'; head -c ${size} /dev/zero | tr '\\0' x; echo '${after}'`;
  const job = box.start(`${CAPPED}; {
    echo '${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: hello })}'
    ${padded('{"jsonrpc":"2.0","id":2,"method":"ping","params":{"x":"', `${count('LINE_MEGABYTES', 50, 1200)}M`, '"}}')}
    ${padded('{"method":"ping","params":{"id":9,"x":"', '11M', '"},"jsonrpc":"2.0","id":"three"}')}
    ${padded('', '11M', '')}
    ${padded('{"jsonrpc":"2.0","id":4,"method":"ping","params":{"_meta":{"x":"', '9M', '"}}}')}
    read || true; } | epochfs mcp`);
  await job.printed('"id":4');
  const answers = (await job.output())
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const error = 'the message is longer than the limit of 10 MiB';
  expect(answers.map(({ id, error }) => [id, error?.message])).toEqual([
    [1, undefined],
    [2, error],
    ['three', error],
    [undefined, error],
    [4, undefined],
  ]);
});

test('a command takes 10,000 paths, and a purge 1,000', async () => {
  const { box, ws, sh, a } = fixture();
  await sh(`ck ${a}; touch {1..10000}`);
  const paths = Array.from({ length: 10_000 }, (_, n) => String(n + 1));
  expect(await ws.diff(a, 'live', { paths })).toHaveLength(10_000);
  await expect(ws.patch(a, 'live', { paths: Array(1e6).fill('x'.repeat(99)) })).rejects.toThrow(
    '1000000 paths',
  );
  expect(await transcript(box, `${CAPPED}\nepochfs diff latest -- {0..10000}\nepochfs purge --yes {0..1000}`))
    .toMatchInlineSnapshot(`
    "
    $ ulimit -d 1000000 -t 20
    $ epochfs diff latest -- {0..10000}
    error: 10001 paths are more than the limit of 10000
    hint: name the directories that hold them, or give them in several commands
    [exit 1]
    $ epochfs purge --yes {0..1000}
    error: 1001 paths are more than the limit of 1000
    hint: name the directories that hold them, or give them in several commands
    [exit 1]
    "
  `);
});

test('a file in one buffer may have 256 MiB', async () => {
  const { ws, sh, a } = fixture();
  await sh(`truncate -s 1T huge; ck ${a}`);
  await expect(ws.readFile(a, 'huge')).rejects.toThrow('huge is larger than the limit of 256 MiB');
});

test('so may a patch, but the command prints any amount', async (context) => {
  needsLongRun(context);
  const { ws, sh, a, b } = fixture();
  await sh(
    `ck ${a}; yes ${'x'.repeat(999)} | head -c 9M >f || true; for i in {1..30}; do ln f f$i; done; ck ${b}`,
  );
  await expect(ws.patch(a, b)).rejects.toThrow('the patch is larger than the limit of 256 MiB');
  const printed = await sh(`ulimit -d 260000; epochfs diff ${a} ${b} --patch | wc -c`);
  expect(Number(printed)).toBeGreaterThan(31 * 9 * 2 ** 20);
});
