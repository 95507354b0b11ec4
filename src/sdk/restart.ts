/** The client's part of `restart`, which must also get rid of a server that is stopped or stuck. */
import type { RestartResult } from '../api/results/index.js';
import { CannotConnect } from '../home/connection.js';
import { codeOf, tolerating } from '../system/errors.js';
import { whileTrue } from '../system/tasks.js';
import { type Client, withCallerExempt } from './client.js';
import type { RestartOptions } from './options.js';
import { answered } from './status.js';
import { checkIsReplaceable, replaceIfEarlier } from './upgrade.js';

/** Resolves when the server has gone, and says whether the mounts stay as they are. */
export async function retireServer(client: Client, { force, exempt }: RestartOptions): Promise<boolean> {
  const { folder } = client.place;
  const server = folder.server();
  if (!server) return true;
  const signal = (name: NodeJS.Signals): unknown =>
    tolerating(['ESRCH'], () => process.kill(server.pid, name));
  if (server.stopped) signal('SIGCONT');
  await whileTrue(() => folder.server()?.stopped === true);
  checkIsReplaceable(server.pid);
  const stuck = await answered(client).then(
    () => false,
    async (error: unknown) => {
      if (error instanceof CannotConnect) throw error;
      if (codeOf(error) === 'BUSY' && force) await replaceIfEarlier(folder, force);
      if (codeOf(error) === 'SERVER_UNAVAILABLE' && !force) throw error;
      return codeOf(error) === 'SERVER_UNAVAILABLE';
    },
  );
  const { seamless, serverPid } = stuck
    ? (signal('SIGKILL'), { seamless: true, serverPid: server.pid })
    : await client.call('restart', withCallerExempt({ force, exempt }));
  await whileTrue(() => folder.server()?.pid === serverPid);
  await client.close();
  return seamless;
}

export async function restart(client: Client, options: RestartOptions): Promise<RestartResult> {
  const before = client.place.folder.problem();
  const handedOver = await retireServer(client, options);
  const { mounted, serverPid } = await client.call('status', {});
  const seamless = handedOver && client.place.folder.problem() === before;
  if (mounted) client.place.folder.setProblem(undefined);
  return { seamless, serverPid };
}
