import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { decode, encode } from '@msgpack/msgpack';
import { expect, test } from 'vitest';
import { FIRST_SEGMENT, flip, hex, shutDown, storePath, withIndex } from '../faults/damage.js';
import { mounted, openWorkspace, type Sandbox, sharedServer } from '../support/index.js';

const server = sharedServer();

/** Changes index records and gives them valid checksums, so that only the digest can tell. */
function rewrite(box: Sandbox, prefix: string, change: (value) => unknown) {
  return withIndex(box, async (index) => {
    for await (const [key, sealed] of index.iterator({ gte: prefix, lt: `${prefix}~` })) {
      const value = decode(sealed.subarray(4));
      change(value);
      const [body, checksum] = [encode(value), Buffer.alloc(4)];
      checksum.writeUInt32LE(crc32(body, crc32(key)));
      await index.put(key, Buffer.concat([checksum, body]));
    }
  });
}

test('an altered claim, test result, command or label fails, and nothing acts on it', async () => {
  const box = await mounted('echo 1 >a');
  const workspace = await openWorkspace(box);
  const labels = ['claim', 'result', 'command', 'label', 'intact'];
  for (const label of labels) await workspace.save({ label, goal: 'Honest', tests: ['false'] });
  const [claim, result, command, label] = (await workspace.log()).slice(1);
  await workspace.close();
  await shutDown(box);
  const replace = ({ epoch }, part: string, from: string, to: string) =>
    rewrite(box, `d${hex(epoch)}`, ({ handoff }) => (handoff[part] = handoff[part].replace(from, to)));
  await replace(claim, 'reported', 'Honest', 'Forged');
  await replace(result, 'observed', '"exitCode":1', '"exitCode":0');
  await replace(command, 'observed', '"command":"false"', `"command":"touch ${box.tmp}/ran"`);
  await rewrite(box, `c${hex(label.epoch)}`, (checkpoint) => (checkpoint.label = 'other'));
  await box.mount();

  const failure = {
    verdict: 'failed',
    confidence: 0,
    handoff: null,
    problem: expect.stringMatching(/altered/),
  };
  for (const { name } of [result, command, label])
    expect(await workspace.verify(name)).toMatchObject(failure);
  expect(await box.tryJson('verify', 'claim')).toMatchObject({ code: 2, ...failure });
  expect((await workspace.verify('intact')).verdict).toBe('clean');
  const resumed = await box.tryJson('resume', 'claim');
  expect(resumed).toMatchObject({ code: 2, markdown: expect.stringContaining('Integrity FAILED') });
  expect(resumed.markdown).not.toMatch(/Forged|VERIFIED/);
  await expect(workspace.replay('command')).rejects.toMatchObject({ code: 'INTEGRITY_FAILED' });
  await expect(workspace.restore('command')).rejects.toMatchObject({ code: 'INTEGRITY_FAILED' });
  expect(fs.readdirSync(box.tmp)).toEqual([]);
  const { problems } = await workspace.fsck();
  expect(problems.flatMap(({ checkpoints }) => checkpoints)).toEqual(
    [claim, result, command, label].map(({ name }) => name),
  );

  await workspace.purge(['a']);
  expect(await workspace.verify('claim')).toMatchObject(failure);
});

test('altered data fails, under a server that has just found it intact, in the journal and in a pack', async () => {
  const box = await mounted('echo unique-content >a');
  const workspace = await openWorkspace(box);
  await workspace.save();
  const verdicts = async (damage: () => void, mend: () => void) => {
    const before = (await workspace.verify()).verdict;
    damage();
    const during = (await workspace.verify()).verdict;
    mend();
    return [before, during, (await workspace.verify()).verdict];
  };
  const segment = storePath(box, FIRST_SEGMENT);
  const toggle = (path: string) => () => flip(path, 'unique-', 8);
  expect(await verdicts(toggle(segment), toggle(segment))).toEqual(['clean', 'failed', 'clean']);
  await workspace.gc();
  const pack = join(storePath(box, 'packs'), fs.readdirSync(storePath(box, 'packs'))[0]);
  expect(await verdicts(toggle(pack), toggle(pack))).toEqual(['clean', 'failed', 'clean']);
  const move = (from: string, to: string) => () => fs.renameSync(from, to);
  const away = join(box.tmp, 'pack');
  expect(await verdicts(move(pack, away), move(away, pack))).toEqual(['clean', 'failed', 'clean']);
});

test('a file renamed in the index, with valid checksums, fails', async () => {
  const box = await mounted('echo 1 >first-name');
  await box.json('save');
  await shutDown(box);
  const rename = (value) => {
    for (const [key, field] of Object.entries(value ?? {}))
      if (field === 'first-name') value[key] = 'other-name';
      else if (typeof field === 'object') rename(field);
  };
  await rewrite(box, 'I', rename);
  const problem = "the checkpoint's files have been altered since it was saved";
  expect(await box.tryJson('verify')).toMatchObject({ code: 2, verdict: 'failed', problem });
});

test('a digest that builds on an earlier reading equals one that reads everything', async () => {
  const box = await server.mounted(
    'mkdir -p d/e f; head -c 600000 /dev/urandom >d/e/big; echo 1 >d/x; ln d/x f/x',
  );
  const workspace = await openWorkspace(box);
  const edits = [
    'true',
    'echo 2 >>d/x',
    'echo 3 >>d/e/big',
    'mv d/e f/',
    'chmod 700 f/e',
    'truncate -s 1G f/x',
    'rm d/x',
  ];
  const names = [];
  for (const edit of edits) names.push(await box.sh(edit).then(async () => (await workspace.save()).name));
  for (const deep of [false, true])
    for (const name of names)
      expect((await workspace.verify(name, { deep })).integrity).toEqual({ ok: true, problem: null });
});

test("purge takes a file out of a handoff and out of its tests' output, and the handoff stays usable", async () => {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  await box.sh('echo 1 >a; echo hunter2-hunter2 >.env');
  const { observed } = await workspace.save({ goal: 'Kept', tests: ['cat .env'] });
  expect(observed.tests[0].outputTail).toBe('hunter2-hunter2\n');
  await workspace.purge(['.env']);
  expect(await workspace.verify('latest', { deep: true })).toMatchObject({
    verdict: 'clean',
    confidence: 85,
    tests: [{ stale: true }],
    handoff: { reported: { goal: 'Kept' }, observed: { purged: true, tests: [{ outputTail: '' }] } },
  });
  expect(await box.trySh('grep -rl hunter2 "$EPOCHFS_HOME"')).toMatchObject({ code: 1, stdout: '' });
  expect((await workspace.fsck({ deep: true })).problems).toEqual([]);
});

test('a handoff survives a crash straight after save', async () => {
  const box = await mounted('echo 1 >a');
  const { digest } = await box.json('save', 'x');
  await box.killDaemons();
  await box.mount();
  expect(await box.json('verify', 'x')).toMatchObject({ verdict: 'clean', handoff: { digest } });
});
