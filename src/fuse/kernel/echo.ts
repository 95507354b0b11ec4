/**
 * Invalidating a cache raises no inotify event; only a system call does. So after a rollback a helper
 * process goes through the motions of creating, touching and removing what changed, and is told that it
 * worked while nothing is done. It is known by its tag, so a server that knows nothing of it, such as a
 * successor, does not obey it either.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { constants } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { blankInode } from '../../store/index.js';
import { codeOf } from '../../system/errors.js';
import type { MountEntry } from '../../system/mounts.js';
import { ECHO_TAG, tagOf } from '../../system/tags.js';
import { SharedTask } from '../../system/tasks.js';
import { PHANTOM } from '../../vfs/control.js';
import type { Echo, Stat } from '../../vfs/types.js';
import { Opcode } from './abi.js';
import type { Context, Outcome } from './handlers.js';

export interface EchoBatch {
  mount: MountEntry;
  echoes: Echo[];
}

const PROGRAM = fileURLToPath(new URL('echo-process.js', import.meta.url));
/** The command has returned by then, and rollbacks in quick succession share a batch. */
const DELAY_MS = 20;
/** Where each of the helper's requests has its name. */
const NAME_AT: Partial<Record<number, number>> = {
  [Opcode.lookup]: 0,
  [Opcode.unlink]: 0,
  [Opcode.rmdir]: 0,
  [Opcode.mknod]: 16,
  [Opcode.mkdir]: 8,
};

export class Echoer {
  #waiting = new Map<string, Echo>();
  #current = new Map<string, Echo>();
  #helper: ChildProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  readonly #sending = new SharedTask(() => this.#send());

  constructor(
    private readonly mount: MountEntry,
    private readonly onError: (error: unknown) => void,
  ) {}

  add(echoes: Echo[]): void {
    for (const echo of echoes) this.#waiting.set(echo.link.join('/'), echo);
    this.#timer ??= setTimeout(() => void this.#sending.run().catch(this.onError), DELAY_MS);
  }

  /** Drops what is waiting, and resolves when the helper has left the mount. */
  quiet(): Promise<void> {
    this.#waiting.clear();
    return this.#sending.run();
  }

  /** Whether the request is one that the helper may make, and is the helper's. */
  claims({ request: { opcode, pid } }: Context): boolean {
    if (
      opcode === Opcode.lookup
        ? this.#current.size === 0
        : opcode !== Opcode.setattr && NAME_AT[opcode] === undefined
    )
      return false;
    return pid !== 0 && tagOf(pid) === ECHO_TAG;
  }

  /** Nothing that the helper is told may be cached, or others would see it too. */
  answer(context: Context): Outcome {
    const { vfs, request, reply } = context;
    if (request.opcode === Opcode.setattr)
      return request.node >= PHANTOM ? 'ENOENT' : void reply.attributes(vfs.stat(request.node));
    const name = request.name(NAME_AT[request.opcode]!);
    const [real, echo] = [vfs.lookup(request.node, name), this.#current.get(`${request.node}/${name}`)];
    if (request.opcode === Opcode.unlink || request.opcode === Opcode.rmdir)
      return real === undefined ? undefined : 'EPERM';
    if (request.opcode === Opcode.lookup && echo?.kind === 'added') return void reply.noEntry(false);
    const pretends = echo?.kind === 'changed' || (echo?.kind === 'removed' && real === undefined);
    const pretended = pretends && this.#pretend(context, echo);
    if (pretended) return void reply.entry({ ...pretended, nlink: 1, cacheable: false });
    if (echo?.kind === 'added') this.#current.delete(`${request.node}/${name}`);
    return real === undefined ? 'ENOENT' : void reply.entry(vfs.stat(real));
  }

  /** The inode that had the name, so that a watch on that file hears of it too. Failing that, a phantom. */
  #pretend({ vfs }: Context, { kind, former, type }: Echo): Stat | undefined {
    if (former && !vfs.live.head.find(former) && vfs.live.limbo.find(former)) return vfs.stat(former);
    if (kind !== 'removed') return undefined;
    const [mode, node] =
      type === 'directory' ? [constants.S_IFDIR, PHANTOM] : [constants.S_IFREG, PHANTOM + 1];
    return {
      node,
      inode: blankInode(mode, process.geteuid!(), process.getegid!(), [0, 0]),
      nlink: 1,
      generation: 0,
      cacheable: false,
    };
  }

  async #send(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    [this.#current, this.#waiting] = [this.#waiting, new Map<string, Echo>()];
    if (this.#current.size === 0) return;
    const batch: EchoBatch = { mount: this.mount, echoes: [...this.#current.values()] };
    // The helper leaves when it has been idle, which may be just now.
    await this.#deliver(batch)
      .then((done) => done || this.#deliver(batch))
      .finally(() => this.#current.clear());
  }

  #deliver(batch: EchoBatch): Promise<boolean> {
    if (!this.#helper?.connected) {
      this.#helper = spawn(process.execPath, [PROGRAM], {
        cwd: '/',
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      });
      this.#helper.on('error', (error) => codeOf(error) === 'EPIPE' || this.onError(error));
    }
    const helper = this.#helper;
    return new Promise((resolve) => {
      const finish = (done: boolean): void => {
        helper.removeAllListeners('message').removeAllListeners('disconnect');
        resolve(done);
      };
      helper.on('message', () => finish(true)).on('disconnect', () => finish(false));
      helper.send(batch, (error) => error && finish(false));
    });
  }
}
