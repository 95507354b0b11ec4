/** push, pull and clone. */
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { PullResult, PushResult, Traffic, TransferProgress } from '../../api/results/index.js';
import { Workspace } from '../../sdk/workspace.js';
import { exemptProcesses, openWorkspace, report } from '../command.js';
import { remindToEnter } from '../mounting.js';
import { addOperation, type Invocation } from '../operation.js';
import { addPasswordOption, type PasswordFlags, withPassword } from '../password.js';
import { brief, bytes, count, done, localTime, note, plain, table, warn } from '../terminal.js';
import { hostPath } from '../values.js';

const LISTED = 10;
const CLEAR_LINE = '\r\x1b[K';

/** At a terminal, one line says how far it has come. */
function transfer<T>(
  flags: PasswordFlags,
  action: (options: { password?: string; onProgress?: (progress: TransferProgress) => void }) => Promise<T>,
): Promise<T> {
  const show = (text: string): void => void (process.stderr.isTTY && process.stderr.write(CLEAR_LINE + text));
  const onProgress = ({ checkpoints, totalCheckpoints, sentBytes, receivedBytes }: TransferProgress): void =>
    show(
      `${checkpoints}/${totalCheckpoints} checkpoints | ${bytes(sentBytes)} sent | ${bytes(receivedBytes)} received`,
    );
  return withPassword(flags, (password) => action({ password, onProgress }).finally(() => show('')));
}

function trafficOf({ requests, sentBytes, receivedBytes }: Traffic): string {
  return `${bytes(sentBytes + receivedBytes)} in ${count(requests, 'request')}`;
}

function pushedLine(result: PushResult): string {
  const [where, { length }] = [`${plain(result.remote)} (${plain(result.url)})`, result.checkpoints];
  return done(
    length === 0
      ? `${where} is up to date`
      : `Pushed ${count(length, 'checkpoint')} to ${where}: ${trafficOf(result)}`,
  );
}

/** The first operand is a remote if it can be one, and otherwise a checkpoint. */
async function push({ command, flags, given }: Invocation<'push', PasswordFlags>): Promise<void> {
  const [workspace, [first = '']] = [await openWorkspace(flags), command.args];
  const isRemote =
    /^(?!epoch\/\d+$|@).*\/|^\.\.?$/s.test(first) ||
    (first && (await workspace.remotes()).some(({ name }) => name === first));
  const [remote, refs] = isRemote ? [first, command.args.slice(1)] : [undefined, command.args];
  const result = await transfer(flags, (options) => workspace.push(remote, { ...given, refs, ...options }));
  if (result.unsaved && refs.length === 0)
    note('the changes since the last checkpoint are not pushed; run `epochfs checkpoint`, then push again');
  await report(flags, result, () => [pushedLine(result)]);
}

async function pulledLines(result: PullResult): Promise<string[]> {
  const { checkpoints, remote } = result;
  if (checkpoints.length === 0) return [done(`${plain(remote)} has nothing new`)];
  const rows = checkpoints
    .slice(-LISTED)
    .map(({ localName, machine, createdAt, message }) => [
      plain(localName!),
      plain(machine),
      localTime(createdAt),
      brief(message),
    ]);
  return [
    done(`Pulled ${count(checkpoints.length, 'checkpoint')} from ${plain(remote)}: ${trafficOf(result)}`),
    ...(await table(['CHECKPOINT', 'MACHINE', 'CREATED', 'MESSAGE'], rows)),
    ...(checkpoints.length > LISTED ? [`… and ${checkpoints.length - LISTED} older`] : []),
    'Your files are as they were. `epochfs merge CHECKPOINT` brings in the changes of one.',
  ];
}

async function pull({
  flags,
  given: { remote, ...given },
}: Invocation<'pull', PasswordFlags>): Promise<void> {
  const workspace = await openWorkspace(flags);
  const result = await transfer(flags, (options) => workspace.pull(remote, { ...given, ...options }));
  result.warnings.forEach(warn);
  await report(flags, result, () => pulledLines(result));
}

async function clone({
  command,
  flags,
  given: { url, ...given },
}: Invocation<'clone', PasswordFlags>): Promise<void> {
  const directory = (command.processedArgs[1] as string | undefined) ?? flags.workspace ?? basename(url);
  const result = await transfer(flags, (options) =>
    Workspace.clone(url, directory, { ...given, exempt: exemptProcesses(), ...options }),
  );
  result.warnings.forEach(warn);
  remindToEnter(result);
  await report(flags, result, () => [
    done(
      `Cloned ${count(result.checkpoints.length, 'checkpoint')} into ${plain(result.path)}, which shows ${plain(result.checkpoint)}`,
    ),
    ...(result.absentBytes > 0
      ? [
          `  ${bytes(result.absentBytes)} will be fetched ${given.lazy ? 'as it is read' : 'in the background, or sooner if it is read'}.`,
        ]
      : []),
  ]);
}

const PUSH = `The remote is remembered. It sends only what is missing there, holds up no writer, and goes on where an
interrupted push stopped. The credentials and the endpoint come from AWS's usual variables and files.`;

export function addTransferCommands(program: Command): void {
  const pushing = ['push s3://bucket/app', 'push', 'push /mnt/backup/app release-1'];
  addPasswordOption(
    addOperation(program, 'push', { details: PUSH, examples: pushing, omit: ['remote', 'refs'] }, push),
  )
    .usage('[options] [REMOTE] [REF...]')
    .argument(
      '[operands...]',
      "a remote's name, s3://BUCKET/PREFIX or a directory with a slash in it (default: the last one used); then only these checkpoints",
    );
  addPasswordOption(
    addOperation(program, 'pull', { examples: ['pull', 'pull --data'], operands: ['remote'] }, pull),
  );
  const cloning = {
    examples: ['clone s3://bucket/app ~/app', 'clone /mnt/backup/app --from release-1 --lazy'],
    workspaceHelp: 'the directory, as an option',
  };
  addPasswordOption(
    addOperation(program, 'clone', { ...cloning, operands: ['url'], omit: ['directory'] }, clone),
  ).argument('[dir]', "a new or empty directory (default: the address's last part)", hostPath);
}
