/**
 * The keeper process: it holds a workspace's /dev/fuse descriptors, so that its mounts outlive the
 * server, and starts a new server when one dies. It does as little as it can, so that it does not.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import {
  DESCRIPTOR_SOCKET,
  EXIT_RESTART,
  HEAP_GROWTH_FLAG,
  type HeldMount,
  passedOn,
  SERVER_PROGRAM,
  type Start,
  type ToKeeper,
} from '../../home/keeper-link.js';
import { Folder } from '../../home/folder.js';
import { checked, requireAddon, socketPair } from '../../system/addon.js';
import { tolerating } from '../../system/errors.js';

const V8_FLAGS = [
  // A checkpoint's code runs too seldom to count as in use.
  '--no-flush-bytecode',
  HEAP_GROWTH_FLAG,
];
/** This many failures within the window are a crash loop. */
const [MAX_FAILURES, WINDOW_MS] = [5, 60_000];
/** A server that is killed while it is starting may be too large for the memory. */
const MAX_KILLS_AT_START = 20;
/** How long a dying server gets to be reaped. A thread stuck in the kernel can prevent that until its successor runs. */
const REAP_MS = 200;
const MAX_LOG_BYTES = 4 << 20;

class Keeper {
  readonly #held = new Map<number, HeldMount>();
  #server: ChildProcess | undefined;
  #failures: number[] = [];
  #killsAtStart = 0;
  #stopping = false;
  #attaching = false;
  /** Why the last server could not start, if it said. */
  #complaint: string | undefined;

  constructor(
    private readonly folder: Folder,
    inherited: HeldMount[],
  ) {
    for (const mount of inherited) this.#held.set(mount.branch, mount);
  }

  start(): void {
    const [ours, theirs] = socketPair();
    const { descriptors, held } = passedOn([...this.#held.values()], DESCRIPTOR_SOCKET + 1);
    const log = this.#openLog();
    const server = spawn(
      process.execPath,
      [
        ...V8_FLAGS,
        SERVER_PROGRAM,
        this.folder.path,
        JSON.stringify({ held, interrupted: this.#attaching } satisfies Start),
      ],
      {
        stdio: ['ignore', log, log, 'ipc', theirs, ...descriptors],
      },
    );
    for (const fd of [log, theirs]) if (typeof fd === 'number') fs.closeSync(fd);
    // It may have to mount afresh, and holds nothing for a moment then.
    this.#attaching ||= held.length > 0;
    this.#server = server;
    this.#watch(server, ours);
  }

  stop(): void {
    this.#stopping = true;
    this.#server?.kill('SIGTERM');
  }

  #watch(server: ChildProcess, socket: number): void {
    let [ready, ended] = [false, false];
    const end = (): void => {
      if (ended) return;
      ended = true;
      fs.closeSync(socket);
      this.#ended(server, ready);
    };
    server.on('message', (message: ToKeeper) => {
      ready ||= message.type === 'ready';
      if (!ended) this.#receive(message, socket);
    });
    server
      .on('error', end)
      .on('close', end)
      .on('disconnect', () => setTimeout(end, REAP_MS));
  }

  #receive(message: ToKeeper, socket: number): void {
    if (message.type === 'hold') {
      const { mount } = message;
      this.#release(mount.branch);
      this.#held.set(mount.branch, {
        ...mount,
        fd: mount.fd && checked<number>(requireAddon().receiveDescriptor(socket), 'recvmsg'),
      });
    } else if (message.type === 'release') {
      this.#release(message.branch);
    } else if (message.type === 'attaching') {
      this.#attaching = message.active;
    } else {
      this.#complaint = message.type === 'failed' ? message.failure.message : undefined;
      if (message.type === 'ready') this.#attaching = false;
      if (process.connected) process.send!(message, () => process.connected && process.disconnect());
    }
  }

  #release(branch: number): void {
    const fd = this.#held.get(branch)?.fd;
    if (fd) fs.closeSync(fd);
    this.#held.delete(branch);
  }

  #ended({ exitCode, signalCode }: ChildProcess, wasReady: boolean): void {
    const needed = this.#held.size > 0 || this.#attaching;
    if (exitCode === 0 || this.#stopping || !needed) process.exit(0);
    const killed = exitCode === null && (signalCode ?? 'SIGKILL') === 'SIGKILL';
    this.#killsAtStart = wasReady ? 0 : this.#killsAtStart + Number(killed);
    this.#failures = this.#failures.filter((time) => Date.now() - time < WINDOW_MS);
    if (!killed && exitCode !== EXIT_RESTART) this.#failures.push(Date.now());
    if (this.#failures.length < MAX_FAILURES && this.#killsAtStart < MAX_KILLS_AT_START) return this.start();
    const cause = this.#complaint ?? signalCode ?? `exit code ${exitCode}`;
    this.folder.setProblem(
      `the server is in a crash loop (${cause}) and was stopped; see its log, then run \`epochfs mount\``,
    );
    // Exiting closes the descriptors, which fails every waiting caller.
    process.exit(1);
  }

  #openLog(): number | 'ignore' {
    const { logPath } = this.folder;
    if ((fs.statSync(logPath, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES)
      fs.renameSync(logPath, `${logPath}.1`);
    return tolerating(['ENOSPC', 'EDQUOT', 'ENOENT'], () => fs.openSync(logPath, 'a', 0o600)) ?? 'ignore';
  }
}

const keeper = new Keeper(new Folder(process.argv[2]!), JSON.parse(process.argv[3]!) as HeldMount[]);
process
  .on('SIGTERM', () => keeper.stop())
  .on('SIGINT', () => keeper.stop())
  .on('SIGHUP', () => {});
keeper.start();
