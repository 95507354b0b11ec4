/** What the power cuts and the kills have found, each at its shortest. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Folder } from '../../src/home/folder.js';
import { Database } from '../../src/store/index/database.js';
import { layouts } from '../../src/store/index/layout.js';
import { ROOT, Store } from '../../src/store/index.js';
import { silentLog } from '../support/log.js';
import { Live } from '../../src/vfs/live.js';
import { Direct } from '../store/direct.mjs';
import { scratch } from '../support/index.js';

test('a store whose creation was cut short by a power cut is created afresh', async () => {
  const directory = join(scratch().tmp, 'store');
  fs.mkdirSync(join(directory, 'index'), { recursive: true });
  fs.writeFileSync(join(directory, 'index/CURRENT'), 'MANIFEST-000001\n');
  fs.writeFileSync(join(directory, 'index/MANIFEST-000001'), '');
  const store = await Store.open(directory, silentLog);
  expect(store.branches.all()).toHaveLength(1);
  await store.close();
});

/** A closed index with two records in tables and one in its log, and where each edit of its manifest starts. */
async function smallIndex() {
  const index = join(scratch().tmp, 'index');
  const database = await Database.open(index, true);
  const table = database.table(layouts.segmentFiles);
  for (const key of ['a', 'b', 'c']) {
    await database.compact();
    table.put(key, 1);
    await database.flush(Promise.resolve());
  }
  await database.close();
  const name = fs.readFileSync(join(index, 'CURRENT'), 'utf8').trim();
  const [manifest, edits] = [fs.readFileSync(join(index, name)), [] as number[]];
  for (let at = 0; at < manifest.length; at += 7 + manifest.readUInt16LE(at + 4)) edits.push(at);
  const keysWith = async (otherManifest: Uint8Array) => {
    const copy = fs.mkdtempSync(index);
    fs.cpSync(index, copy, { recursive: true });
    fs.writeFileSync(join(copy, name), otherManifest);
    const opened = await Database.open(copy, false);
    const records = await opened
      .table(layouts.segmentFiles)
      .all()
      .finally(() => opened.close());
    return records.map(([key]) => key).join('');
  };
  return { manifest, edits, keysWith };
}

test("an index opens whole when only the first sector of its manifest's last edit reached the disk", async () => {
  const { manifest, edits, keysWith } = await smallIndex();
  const torn = Buffer.from(manifest.subarray(edits.at(-1))).fill(0, 12);
  expect(await keysWith(Buffer.concat([manifest, torn]))).toBe('abc');
});

test('damage to a synced edit of the manifest is never taken for a torn one', async () => {
  const { manifest, edits, keysWith } = await smallIndex();
  for (const at of edits) {
    const outcome = await keysWith(manifest.with(at, manifest[at] ^ 1)).catch((error) => error.code);
    expect(['STORE_DAMAGED', 'abc']).toContain(outcome);
  }
});

test('a move, which may be answered after many other requests, is known to the next server as made', async () => {
  const direct = await new Direct(join(scratch().tmp, 'store')).start();
  const caller = (request: number) => ({ uid: 0, gid: 0, pid: 0, request });
  for (const path of ['./a', './a/d', './b']) direct.mkdir(path, 0o755);
  direct.vfs.rename(caller(2), direct.inoOf('./a'), 'd', direct.inoOf('./b'), 'd', 0);
  for (let request = 4; request < 1000; request += 2)
    direct.vfs.setAttributes(caller(request), ROOT, { mode: request % 4 ? 0o755 : 0o700 });
  await direct.stop();
  const store = await Store.open(direct.directory, silentLog);
  const live = new Live(store, store.branches.main);
  expect([2, 998, 1000].map((request) => live.hasApplied(request))).toEqual([true, true, false]);
  await store.close();
});

test('a server that takes over never removes the note that names its keeper', () => {
  const folder = new Folder(scratch().tmp);
  folder.setKeeper(process.pid);
  const killedHere = vi.spyOn(fs, 'symlinkSync').mockImplementation(() => {});
  onTestFinished(() => killedHere.mockRestore());
  folder.setKeeper(process.pid);
  expect(folder.keeper()).toBe(process.pid);
});
