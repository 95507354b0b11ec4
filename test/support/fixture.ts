import { join } from 'node:path';
import { beforeEach, onTestFinished } from 'vitest';
import type { Change, Workspace } from '../../src/index.js';
import type { Sandbox } from './sandbox.js';
import { openWorkspace } from './sdk.js';
import { sharedMount } from './shared.js';

/** A mounted sandbox with its workspace open. Going through the SDK saves starting a program for each step. */
export class Fixture {
  /** Names that no other test has used, for checkpoints and for sessions. */
  readonly a: string;
  readonly b: string;

  constructor(
    readonly box: Sandbox,
    readonly ws: Workspace,
  ) {
    [this.a, this.b] = [box.env.a ?? 'a', box.env.b ?? 'b'];
  }

  /** In the script, `ck` needs no program either. */
  sh = (script: string, cwd = this.box.dir) =>
    this.box.sh(`ck() { mkdir ".epochfs/checkpoints/$1"; }; ${script}`, { cwd });

  /** Runs a script whose process is bound to a session. */
  as = async (session: string, script: string) => {
    const job = this.box.start(`echo ready; read; ${script}`);
    await job.printed('ready');
    await this.ws.bind(session, job.pid);
    job.send();
    await job.output();
  };

  turn = async (session: string, script: string) => {
    await this.ws.beginTurn(session);
    await this.as(session, script);
    await this.ws.endTurn(session);
  };

  /** The text of each regular file outside `.git`, without its last newline. */
  files = async (dir = this.box.dir): Promise<Record<string, string>> => {
    const [files] = await this.box.python(
      `report({path[2:]: open(path).read().removesuffix("\\n") for top, _, names in os.walk(".")
         for path in (f"{top}/{name}" for name in names) if "/.git/" not in path})`,
      { cwd: dir },
    );
    return files as Record<string, string>;
  };

  /** A fork at `$T/NAME`, which is closed with the test unless the test has done that. */
  fork = async (name: string, origin = this.ws, from?: string) => {
    const fork = await origin.fork(join(this.box.tmp, name), { from });
    onTestFinished(async () => {
      const { forks } = await this.ws.status();
      if (forks.some(({ path }) => path === fork.path)) await fork.unmount({ force: true });
      await fork.close();
    });
    return fork;
  };
}

export async function openFixture(box: Sandbox): Promise<Fixture> {
  return new Fixture(box, await openWorkspace(box));
}

/** As `sharedMount`. */
export function sharedFixture(...flags: string[]): () => Fixture {
  const box = sharedMount(...flags);
  let fixture: Fixture;
  beforeEach(async () => void (fixture = await openFixture(box())));
  return () => fixture;
}

export const pathsOf = (changes: Change[]) => changes.map(({ path }) => path);
export const REPOSITORY = 'git init -q --template=; echo 1 >f; git add f; git commit -qm one';
