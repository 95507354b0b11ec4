/** The server process: the only writer of one workspace's store. It runs while something is mounted or a client is connected. */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { pino } from 'pino';
import { toFailure } from '../../api/wire.js';
import { EXIT_RESTART, type Start, tellKeeper } from '../../home/keeper-link.js';
import { Folder, type WorkspaceRecord } from '../../home/folder.js';
import { Store } from '../../store/index.js';
import { codeOf, EpochfsError, toEpochfsError, tolerating } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import { CollectionScheduler } from '../background/collection.js';
import { Policies } from '../background/policies.js';
import { RemoteKeeper } from '../background/remotes.js';
import { finishInterrupted, handOver } from '../handover.js';
import { dropCachesIfRepaired, restoreIfAsked } from '../repair.js';
import { ServedWorkspace } from '../workspace.js';
import { ControlServer } from './control-socket.js';

/** How long a new server waits for the client that started it. */
const FIRST_CLIENT_MS = 3000;
/** How long a successor waits for the store, which its dying predecessor may still hold. */
const [LOCK_ATTEMPTS, LOCK_PAUSE_MS] = [500, 20];

const folder = new Folder(process.argv[2]!);
const { held, interrupted } = JSON.parse(process.argv[3]!) as Start;
/** The keeper points standard output at the log file. A full disk loses lines, and nothing else. */
const log = pino(
  { base: { pid: process.pid } },
  { write: (line) => void tolerating(['ENOSPC', 'EDQUOT'], () => fs.writeSync(1, line)) },
);

/** A new, empty store would be taken for the present state. */
function requireStore({ phase, path }: WorkspaceRecord): void {
  if (phase === 'plain' || phase === 'importing' || !folder.isStoreGone()) return;
  const hint = `run \`epochfs unmount ${shellQuote(path)}\` to get the files back`;
  throw new EpochfsError('STORE_DAMAGED', `the store is gone from ${folder.storePath}`, hint);
}

async function openStore(): Promise<Store> {
  const isSuccessor = held.length > 0 || interrupted;
  for (let attempt = 1; ; attempt++) {
    const keeper = folder.keeper() ?? process.ppid;
    if (keeper !== process.ppid) throw new EpochfsError('STORE_LOCKED', 'another server has the store open');
    try {
      await restoreIfAsked(folder);
      return await Store.open(folder.storePath, log);
    } catch (error) {
      if (codeOf(error) !== 'STORE_LOCKED' || !isSuccessor || attempt === LOCK_ATTEMPTS) throw error;
      await sleep(LOCK_PAUSE_MS);
    }
  }
}

/** Ends the process once what is under way is done. At a `restart` the mounts stay, for a successor. */
function leave(workspace: ServedWorkspace, control: ControlServer, restart: boolean): void {
  if (control.isLeaving) return;
  control.turnAway();
  void workspace.queue.run(async () => {
    if (restart) await handOver(workspace);
    else
      await workspace
        .shutDown()
        .catch((err: unknown) => log.error({ err }, 'cannot leave the directory plain'));
    await control.close();
    if (!workspace.forgotten)
      await workspace.store.close().catch((err: unknown) => log.error({ err }, 'cannot close the store'));
    process.exit(restart ? EXIT_RESTART : 0);
  });
}

async function serve(): Promise<void> {
  requireStore(folder.read());
  const workspace = new ServedWorkspace(folder, await openStore());
  folder.setKeeper(process.ppid);
  const stop = (): void => leave(workspace, control, false);
  const stopIfIdle = (): void => void (control.isIdle && !workspace.isServing && stop());
  const collection = new CollectionScheduler(workspace);
  const policies = new Policies(workspace, collection);
  const restart = (): void => leave(workspace, control, true);
  const control: ControlServer = new ControlServer({ workspace, collection, policies, restart }, stopIfIdle);
  workspace.forks.publish();
  workspace.turns.endDeadNow();
  await workspace.takeOver(held);
  await dropCachesIfRepaired(workspace);
  await finishInterrupted(workspace, interrupted);
  workspace.onFewerMounts = stopIfIdle;
  const remotes = new RemoteKeeper(workspace);
  workspace.onMounted = () => {
    remotes.start();
    // A checkpoint's code runs too seldom to get hot, so it is compiled at its first call. For what comes before the mount, that would only cost time and memory.
    setFlagsFromString('--always-sparkplug --no-lazy-feedback-allocation');
  };
  if (workspace.main.driver) workspace.onMounted();
  folder.setServer(process.pid);
  await control.listen();
  process.on('SIGTERM', stop).on('SIGINT', stop);
  setTimeout(stopIfIdle, FIRST_CLIENT_MS);
  await tellKeeper({ type: 'ready' });
  log.info({ path: workspace.record.path }, 'serving');
}

process.umask(0o077);
process.on('SIGHUP', () => {});
process.on('uncaughtException', (err) => {
  log.fatal({ err }, 'the server crashed');
  // Exiting would wait for threads that may be waiting for this one.
  process.kill(process.pid, 'SIGUSR2');
});

await serve().catch(async (err: unknown) => {
  if (codeOf(err) !== 'STORE_LOCKED') log.error({ err }, 'the server cannot start');
  await tellKeeper({ type: 'failed', failure: toFailure(toEpochfsError(err)) });
  process.exit(1);
});
