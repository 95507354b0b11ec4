import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { type ByteString, toText } from '../../system/bytes.js';
import type { Log } from '../../system/log.js';
import type { MountEntry } from '../../system/mounts.js';
import { Queue } from '../../system/tasks.js';
import { deviceDescriptors } from './binding.js';
import type { Task } from './helper-process.js';
import type { OpenFile } from './open-files.js';

const PROGRAM = fileURLToPath(new URL('helper-process.js', import.meta.url));
const IDLE_MS = 30_000;
/** A rename can move the file while a task is on its way. */
const ATTEMPTS = 5;

/**
 * Has system calls made on our own mount, one task at a time. They come from another process, because
 * a thread of ours that waited for our own answer would outlive a kill, and every caller would hang with it.
 */
export class Helper {
  /** The file that the task under way is for. */
  target: OpenFile | undefined;
  /** Set by the driver when the helper's system call has reached `target`. */
  arrived = false;
  readonly #queue = new Queue();
  #child: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;
  #closed = false;
  #device = 0;

  constructor(
    private readonly root: ByteString,
    private readonly log: Log,
  ) {}

  isCaller(pid: number): boolean {
    return pid === this.#child?.pid;
  }

  /** Learns the mount's device number, and fails unless a request to the mount is answered. */
  async check({ minor }: MountEntry): Promise<void> {
    this.#device = (minor & 0xff) + (minor >> 8) * 2 ** 20;
    const outcome = await this.#send('refresh', '/');
    this.#kill();
    if (outcome !== 'ok') throw new Error(`the fuse-native driver cannot serve a request here (${outcome})`);
  }

  /** Never rejects. A file that is closed meanwhile needs nothing more. */
  async run(action: Task['action'], files: OpenFile[]): Promise<void> {
    await Promise.all(files.map((file) => this.#queue.run(() => this.#perform(action, file))));
  }

  close(): void {
    this.#closed = true;
    this.#kill();
  }

  async #perform(action: Task['action'], file: OpenFile): Promise<void> {
    const needed = (): boolean => !this.#closed && file.handles > 0 && !(action === 'hide' && file.hidden);
    let outcome = '';
    [this.target, this.arrived] = [file, false];
    for (let attempt = 0; attempt < ATTEMPTS && !this.arrived && needed(); attempt++)
      outcome = await this.#send(action, file.path);
    this.target = undefined;
    if (!this.arrived && needed())
      this.log.warn({ action, outcome, path: toText(file.path) }, 'cannot reach an open file');
  }

  async #send(action: Task['action'], path: ByteString): Promise<string> {
    clearTimeout(this.#idle);
    const ended = new AbortController();
    const abort = (): void => ended.abort();
    try {
      const child = (this.#child ??= this.#spawn()).once('exit', abort);
      child.send({
        action,
        path,
        root: this.root,
        device: this.#device,
        server: process.pid,
      } satisfies Task);
      const [outcome] = (await once(child, 'message', ended)) as [string];
      child.off('exit', abort);
      this.#idle = setTimeout(() => this.#kill(), IDLE_MS).unref();
      return outcome;
    } catch {
      this.#kill();
      return 'the helper process ended';
    }
  }

  #spawn(): ChildProcess {
    const stdio: ('ignore' | 'ipc' | number)[] = ['ignore', 'ignore', 2, 'ipc'];
    // libfuse's descriptors would be inherited, and keep the mounts waiting for a dead server.
    for (const fd of deviceDescriptors()) stdio[fd] = 2;
    const child = spawn(process.execPath, [PROGRAM], {
      cwd: '/',
      stdio: Array.from(stdio, (entry) => entry ?? 'ignore'),
    });
    return child.on('error', (err) => this.log.warn({ err }, 'the helper process failed'));
  }

  /** Killed, so that it makes no system call that we would no longer recognise. */
  #kill(): void {
    clearTimeout(this.#idle);
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
  }
}
