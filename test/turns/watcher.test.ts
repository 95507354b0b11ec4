import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { turnOwner } from '../../src/history/sessions.js';
import { beginTurn, endTurn } from '../../src/history/turn-edges.js';
import { TurnWatcher } from '../../src/server/background/turns.js';
import { Store } from '../../src/store/index.js';
import { silentLog } from '../support/log.js';
import { Queue } from '../../src/system/tasks.js';
import { scratch } from '../support/index.js';

async function watched() {
  const store = await Store.open(join(scratch().tmp, 'store'), silentLog);
  const watcher: TurnWatcher = new TurnWatcher(store, new Queue(() => watcher.endDeadNow()));
  const branch = store.branches.main;
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => (vi.useRealTimers(), store.close()));
  const begin = (changes = {}) =>
    beginTurn(
      store,
      branch,
      store.sessions.ensure('agent'),
      { ...turnOwner(branch, process.pid), ...changes },
      {},
    );
  return { store, branch, watcher, begin };
}

test('the server looks at the sessions only while a turn is open', async () => {
  const { store, branch, watcher, begin } = await watched();
  const looks = vi.spyOn(store.sessions, 'all');
  const looksInAMinute = async () => {
    await vi.advanceTimersByTimeAsync(2000);
    looks.mockClear();
    await vi.advanceTimersByTimeAsync(60_000);
    return looks.mock.calls.length;
  };
  watcher.endDeadNow();
  expect(await looksInAMinute()).toBe(0);
  begin();
  watcher.watch();
  expect(await looksInAMinute()).toBeGreaterThan(0);
  endTurn(store, branch, store.sessions.named('agent')!, {});
  expect(await looksInAMinute()).toBe(0);
});

test('a turn from before a reboot is ended, though a process has the same pid and start time', async () => {
  const { store, watcher, begin } = await watched();
  begin({ boot: 'an earlier one' });
  await watcher.endDead();
  expect(store.checkpoints.all().at(-1)!.name).toMatch(/^after-turn-1-cut-short-/);
  expect(store.sessions.named('agent')!.open).toBeNull();
});
