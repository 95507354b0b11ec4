/**
 * What the helper that raises inotify events is told: that its calls worked, while nothing is done. It is known
 * by its tag, so a server that knows nothing of it, such as a successor, does not obey it either.
 */
import { constants } from 'node:fs';
import { blankInode, isDirectory } from '../../store/index.js';
import { ECHO_TAG, tagOf } from '../../system/tags.js';
import { inoOfSpareName, PHANTOM } from '../../vfs/control.js';
import type { Echo, Stat } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import { Opcode } from './abi.js';
import type { Context, Outcome } from './handlers.js';

/** Where each of the helper's requests has its name. A rename's is that of its source. */
const NAME_AT: Partial<Record<number, number>> = {
  [Opcode.lookup]: 0,
  [Opcode.unlink]: 0,
  [Opcode.rmdir]: 0,
  [Opcode.symlink]: 0,
  [Opcode.mknod]: 16,
  [Opcode.mkdir]: 8,
  [Opcode.rename2]: 16,
};
const TAKES_NAME_AWAY = new Set<number>([Opcode.unlink, Opcode.rmdir, Opcode.rename2]);

/** What stands in for the inode behind a name that has gone, since the kernel would mark the real one as removed. */
function phantom({ type }: Echo): Stat {
  const [mode, node] = type === constants.S_IFDIR ? [type, PHANTOM] : [constants.S_IFREG, PHANTOM + 1];
  const inode = blankInode(mode, process.geteuid!(), process.getegid!(), [0, 0]);
  return { node, inode, nlink: 1, generation: 0, cacheable: false };
}

/** The inode that a spare name stands for. A directory of the live tree has none, since the kernel would move it there. */
function behindSpareName(vfs: Vfs, name: string): Stat | undefined {
  const ino = inoOfSpareName(name);
  if (!ino) return undefined;
  const inode = vfs.live.head.find(ino);
  if (inode ? isDirectory(inode) : !vfs.live.limbo.find(ino)) return undefined;
  return { ...vfs.stat(ino), cacheable: false };
}

export class Pretence {
  /** The names that the running helper must find as they were before. Undefined when none runs. */
  #names: Map<string, Echo> | undefined;

  /** One helper at a time. */
  async during<T>(echoes: Echo[], run: () => Promise<T>): Promise<T> {
    const named = echoes.filter(({ kind }) => kind === 'added' || kind === 'moved' || kind === 'removed');
    this.#names = new Map(named.map((echo) => [echo.link.join('/'), echo]));
    return run().finally(() => (this.#names = undefined));
  }

  /** Whether the request is one that the helper may make, and is the helper's. */
  claims({ request: { opcode, pid } }: Context): boolean {
    if (opcode === Opcode.lookup ? !this.#names : opcode !== Opcode.setattr && NAME_AT[opcode] === undefined)
      return false;
    return pid !== 0 && tagOf(pid) === ECHO_TAG;
  }

  /** Nothing untrue may be cached, or others would see it too. */
  answer(context: Context): Outcome {
    const { vfs, request, reply } = context;
    if (request.opcode === Opcode.setattr)
      return request.node >= PHANTOM
        ? 'ENOENT'
        : void reply.attributes({ ...vfs.stat(request.node), cacheable: false });
    const name = request.name(NAME_AT[request.opcode]!);
    const real = vfs.lookup(request.node, name);
    // Unless the name is free and the kernel knows that, it would take it from a real inode.
    if (TAKES_NAME_AWAY.has(request.opcode))
      return real === undefined && !vfs.live.former ? this.#took(context) : 'EPERM';
    const key = `${request.node}/${name}`;
    const echo = this.#names?.get(key);
    if (request.opcode !== Opcode.lookup) this.#names?.delete(key);
    else if (echo && echo.kind !== 'removed') return void reply.noEntry(false);
    if (real !== undefined) return void reply.entry(vfs.stat(real));
    const pretended = request.opcode === Opcode.lookup && (echo ? phantom(echo) : behindSpareName(vfs, name));
    return pretended ? void reply.entry(pretended) : 'ENOENT';
  }

  /** After a rename, the helper may know that the new name exists. */
  #took({ request }: Context): void {
    if (request.opcode !== Opcode.rename2) return;
    this.#names?.delete(`${request.u64(0)}/${request.name(16 + request.name(16).length + 1)}`);
  }
}
