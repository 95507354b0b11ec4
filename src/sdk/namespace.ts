/**
 * A private mount namespace, in which a fork is bound over the paths of its origins. Node has threads, and so cannot
 * enter one itself: util-linux's programs make it and start the commands, each replacing itself with the next.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { EpochfsError, type Finding, messageOf } from '../system/errors.js';
import { isRoot } from '../system/processes.js';
import { runProgram } from '../system/programs.js';

const BIND = `mount=$1 fork=$2; shift 2
for path; do [ ! -d "$path" ] || "$mount" --no-mtab --no-canonicalize --bind -- "$fork" "$path" || exit; done
echo; read -r _`;

function tool(name: string): string {
  const directories = [...(process.env.PATH?.split(delimiter) ?? []), '/usr/bin', '/bin'];
  return directories.map((directory) => join('/', directory, name)).find(fs.existsSync) ?? name;
}

/** What to do about the failure to make one. */
export function namespaceFinding(error: unknown): Finding {
  return {
    cause: `a command in a fork cannot get a mount namespace (${messageOf(error)}), so it reaches the origin by that one's path`,
    fix: 'install util-linux 2.35 or later, and allow user namespaces; on Ubuntu, that is `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`',
  };
}

export class Namespace {
  /** The descriptors keep it alive. */
  private constructor(private readonly descriptors: [kind: string, fd: number][]) {}

  /** With `pid`, it starts from that process's mounts instead of ours, which only root can do. */
  static async create(fork: string, origins: string[], pid?: number): Promise<Namespace> {
    const [program, ...args] = [
      ...(pid === undefined ? [] : [tool('nsenter'), `--mount=/proc/${pid}/ns/mnt`]),
      ...[tool('unshare'), ...(isRoot() ? [] : ['--map-root-user']), '--mount', '--propagation=slave'],
      ...['/bin/sh', '-c', BIND, 'sh', tool('mount'), fork, ...origins],
    ];
    const maker = spawn(program!, args, { cwd: '/', env: { LC_ALL: 'C' } });
    maker.stdin.on('error', () => {});
    const failed = async (): Promise<never> => {
      const [complaint] = await Promise.all([text(maker.stderr), once(maker, 'close')]);
      throw new EpochfsError('MOUNT_FAILED', complaint.trim().split('\n')[0]!);
    };
    try {
      await Promise.race([once(maker.stdout, 'data'), failed()]);
      const kinds = isRoot() ? ['mnt'] : ['user', 'mnt'];
      return await new Namespace(
        kinds.map((kind) => [kind, fs.openSync(`/proc/${maker.pid}/ns/${kind}`, 'r')]),
      ).#tried();
    } finally {
      maker.stdin.end();
    }
  }

  /** The words that run a command inside, as the same user, with no privilege. */
  wrap(command: string[], cwd: string): string[] {
    const enter = this.descriptors.map(
      ([kind, fd]) => `--${kind === 'mnt' ? 'mount' : kind}=/proc/${process.pid}/fd/${fd}`,
    );
    const asSelf = isRoot() ? [] : [`--map-user=${process.geteuid!()}`, `--map-group=${process.getegid!()}`];
    return [
      tool('nsenter'),
      ...enter,
      '--preserve-credentials',
      tool('unshare'),
      ...asSelf,
      `--wd=${cwd}`,
      '--',
      ...command,
    ];
  }

  close(): void {
    for (const [, fd] of this.descriptors.splice(0)) fs.closeSync(fd);
  }

  async #tried(): Promise<this> {
    const [program, ...args] = this.wrap(['/bin/sh', '-c', ':'], '/');
    const { ok, complaint } = await runProgram(program!, args).catch((error: unknown) => ({
      ok: false,
      complaint: messageOf(error),
    }));
    if (ok) return this;
    this.close();
    throw new EpochfsError('MOUNT_FAILED', complaint.split('\n')[0]!);
  }
}
