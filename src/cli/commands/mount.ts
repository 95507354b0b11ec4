import { type Command, Option } from 'commander';
import type { Failure, MountResult } from '../../api/results/index.js';
import { canonical } from '../../home/paths.js';
import {
  mountAll,
  type MountOutcome,
  unmount as unmountOne,
  unmountAll,
  type Unmounted,
  type UnmountOutcome,
} from '../../sdk/all-workspaces.js';
import { Workspace } from '../../sdk/workspace.js';
import { EpochfsError } from '../../system/errors.js';
import { atMostOne, type CommonOptions, exactlyOne, exemptProcesses, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { mountWorkspace, printWarnings, remindToEnter } from '../mounting.js';
import { addOperation, type Invocation } from '../operation.js';
import { count, done, plain, printError, word } from '../terminal.js';
import { nonBlank } from '../values.js';

interface MountFlags extends CommonOptions {
  foreground?: boolean;
  all?: boolean;
}

function stopSignal(): Promise<true> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(true));
  });
}

async function stayUntilUnmounted(workspace: Workspace, signalled: Promise<true>): Promise<void> {
  process.chdir('/');
  if (await Promise.race([signalled, workspace.untilUnmounted()]))
    return printWarnings(await workspace.unmount({ force: true }));
  // There is no status after `unmount --forget`.
  const status = await workspace.status().catch(() => undefined);
  if (status?.problem) throw new EpochfsError('NOT_MOUNTED', status.problem);
}

/** Someone who names a subdirectory does not mean the history of everything around it. */
function checkIsWhole({ id, path }: Workspace, named: string | undefined, discard = false): void {
  if (named === undefined || named === id || [named, canonical(named)].includes(path)) return;
  throw new EpochfsError(
    'INVALID_PATH',
    `${named} is not the path of the workspace, ${path}`,
    `to delete all of its history, run \`epochfs unmount ${discard ? `--discard ${word(path)}` : `--forget ${id}`}\``,
  );
}

function mountedLine({ id, path }: { id: string; path: string }, result: MountResult): string {
  return done(
    `${result.alreadyMounted ? 'Already mounted' : 'Mounted'} ${plain(path)} (${id}, ${result.driver} driver)`,
  );
}

function printFailure({ path, error }: { path: string; error: Failure }): void {
  printError(`${path}: ${error.message}`, error.hint);
  process.exitCode = 1;
}

function outcomeJson({ id, path, ...rest }: MountOutcome | UnmountOutcome): object {
  return { wsId: id, path, ...('result' in rest ? rest.result : rest) };
}

async function mountEach(force: boolean | undefined, flags: CommonOptions): Promise<void> {
  const outcomes = await mountAll({ force, exempt: exemptProcesses() });
  for (const outcome of outcomes) {
    if ('error' in outcome) printFailure(outcome);
    else printWarnings(outcome.result);
    if ('result' in outcome && !outcome.result.alreadyMounted) remindToEnter(outcome);
  }
  await report(flags, outcomes.map(outcomeJson), () =>
    outcomes.length === 0
      ? ['No workspace was left mounted.']
      : outcomes.flatMap((outcome) => ('result' in outcome ? mountedLine(outcome, outcome.result) : [])),
  );
}

async function mount({ command, flags, given }: Invocation<'mount', MountFlags>): Promise<void> {
  const [directory] = command.args;
  if (atMostOne<unknown>(command, 'DIR and --all', [directory, flags.all]) === true)
    return mountEach(given.force, flags);
  const workspace = await Workspace.create(exactlyOne(command, 'DIR or -w', [directory, flags.workspace]));
  const result = await mountWorkspace(workspace, given);
  const signalled = flags.foreground ? stopSignal() : undefined;
  const { id, path } = workspace;
  await report<CommandJson['mount']>(flags, { wsId: id, path, ...result }, () => [
    mountedLine(workspace, result),
  ]);
  if (signalled) await stayUntilUnmounted(workspace, signalled);
}

function unmountedLine({ path, result }: Unmounted): string {
  if (result.discarded) return done(`Discarded ${plain(path)}`);
  const history = result.forgotten ? 'its history is deleted' : 'its history is kept';
  const outcome = result.checkpoint
    ? `its last state is the checkpoint ${result.checkpoint}`
    : `${count(result.updated, 'entry', 'entries')} updated; ${history}`;
  return done(
    `Unmounted ${plain(path)}${result.asOf === undefined ? `: ${outcome}` : ', without its store'}`,
  );
}

function printAdvice({ path, result }: Unmounted): void {
  printWarnings(result);
  if (result.wasMounted) remindToEnter({ path });
}

async function unmountEach(force: boolean | undefined, flags: CommonOptions): Promise<void> {
  const outcomes = await unmountAll({ force, exempt: exemptProcesses() });
  for (const outcome of outcomes) {
    if ('error' in outcome) printFailure(outcome);
    else printAdvice(outcome);
  }
  await report(flags, outcomes.map(outcomeJson), () =>
    outcomes.length === 0
      ? ['No workspace is mounted.']
      : outcomes.flatMap((outcome) => ('result' in outcome ? unmountedLine(outcome) : [])),
  );
}

async function unmount({ command, flags, given }: Invocation<'unmount', { all?: boolean }>): Promise<void> {
  const named = atMostOne(command, 'DIR and -w', [command.args[0], flags.workspace]);
  if (atMostOne<unknown>(command, 'DIR and --all', [named, flags.all]) === true)
    return unmountEach(given.force, flags);
  const known =
    given.forget || given.discard ? await Workspace.open(named).catch(() => undefined) : undefined;
  if (known) checkIsWhole(known, named, given.discard);
  const outcome = await unmountOne(named, { ...given, exempt: exemptProcesses() });
  const { id, path, result } = outcome;
  printAdvice(outcome);
  await report<CommandJson['unmount']>(flags, { wsId: id, path, ...result }, () => [unmountedLine(outcome)]);
}

const MOUNT_DETAILS = `It returns when the mount is ready, and changes nothing if it is mounted already. The first mount
of a tracked subdirectory of a git repository needs --force. An idle shell does not stop a mount. --driver and
--allow-other last across a reboot, until the next unmount. Unless you are root, --allow-other needs
the line user_allow_other in /etc/fuse.conf. With --foreground, SIGINT, SIGTERM and SIGHUP act as
\`unmount --force\`, and the exit code is 1 if the mount goes away by other means. With --all, a
workspace that fails does not stop the rest, and gives exit code 1.`;

const UNMOUNT_DETAILS = `It also works on a workspace whose mount is gone. If it fails, the workspace is mounted again.
--forget needs the workspace's own path or id, and deletes the history only once the directory is
whole. After --force, the other processes get an error at their next use of the mount. If the store is
gone, it puts back the originals, which follow the mount, and says how old they are; with --force it does
so too if the store does not open, and for each file that is damaged in the store. With --all, a workspace that fails does not stop the rest, and gives
exit code 1.`;

export function addMountCommands(program: Command): void {
  const all = new Option('--all', 'mount every workspace that was left mounted, as after a reboot');
  addOperation(
    program,
    'mount',
    {
      details: MOUNT_DETAILS,
      workspaceHelp: 'the directory, as an option',
      examples: ['mount ~/code/app', 'mount . --allow-other', 'mount --all'],
    },
    mount,
  )
    .argument('[dir]', 'the directory', nonBlank)
    .option('--foreground', 'stay until it is unmounted, and unmount it on Ctrl-C')
    .addOption(all.conflicts(['workspace', 'driver', 'allowOther', 'foreground']));
  addOperation(
    program,
    'unmount',
    {
      details: UNMOUNT_DETAILS,
      examples: [
        'unmount ~/code/app',
        'unmount ~/code/app --forget',
        'unmount ../try-1 --discard',
        'unmount --all',
      ],
    },
    unmount,
  )
    .argument('[dir]', 'the directory', nonBlank)
    .addOption(
      new Option('--all', 'close every fork, and unmount every workspace').conflicts([
        'workspace',
        'forget',
        'discard',
      ]),
    );
}
