import { type Command, Option } from 'commander';
import { canonical, currentDirectory } from '../../home/paths.js';
import {
  type Bypass,
  EpochfsError,
  mountAll,
  type MountOptions,
  type MountResult,
  type Progress,
  Workspace,
} from '../../sdk/index.js';
import { isWithin } from '../../system/mounts.js';
import {
  addWorkspaceCommand,
  atMostOne,
  type CommonOptions,
  exactlyOne,
  exemptProcesses,
  nonBlank,
  report,
} from '../command.js';
import { bytes, count, done, plain, printError, warn } from '../terminal.js';

interface MountFlags extends CommonOptions, Pick<MountOptions, 'driver' | 'allowOther' | 'force'> {
  foreground?: boolean;
  all?: boolean;
}

async function progressBar(): Promise<{ update: (progress: Progress) => void; stop: () => void }> {
  const { default: progress } = await import('cli-progress');
  const format = 'Importing {bar} {percentage}% | {value}/{total} files | {size}';
  const bar = new progress.SingleBar(
    { format, clearOnComplete: true, linewrap: true },
    progress.Presets.shades_classic,
  );
  return {
    update({ files, totalFiles, bytes: size }) {
      if (!bar.isActive) bar.start(totalFiles, 0, { size: '' });
      bar.update(files, { size: bytes(size) });
    },
    stop: () => bar.stop(),
  };
}

export function printWarnings({ bypassed, warnings }: { bypassed: Bypass[]; warnings: string[] }): void {
  for (const { path, keptAs } of bypassed) {
    warn(`a write to ${path} bypassed the mount; it is kept${keptAs === path ? '' : ` as ${keptAs}`}`);
  }
  warnings.forEach(warn);
}

function remindToEnter(workspace: { path: string }): void {
  if (isWithin(workspace.path, currentDirectory()))
    warn('your shell still stands in the old directory: run `cd .`');
}

/** Mounts, with a progress bar at a terminal, and prints what the user must know. */
export async function mountWorkspace(
  workspace: Workspace,
  { driver, allowOther, force }: MountOptions = {},
): Promise<MountResult> {
  const bar = process.stderr.isTTY ? await progressBar() : undefined;
  const options = { driver, allowOther, force, exempt: exemptProcesses(), onProgress: bar?.update };
  const result = await workspace.mount(options).finally(bar?.stop);
  printWarnings(result);
  if (!result.alreadyMounted) remindToEnter(workspace);
  return result;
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
function checkIsWhole({ id, path }: Workspace, named: string | undefined): void {
  if (named === undefined || named === id || [named, canonical(named)].includes(path)) return;
  throw new EpochfsError(
    'INVALID_PATH',
    `${named} is not the path of the workspace, ${path}`,
    `to delete all of its history, run \`epochfs unmount --forget ${id}\``,
  );
}

function mountedLine({ id, path }: { id: string; path: string }, result: MountResult): string {
  return done(
    `${result.alreadyMounted ? 'Already mounted' : 'Mounted'} ${plain(path)} (${id}, ${result.driver} driver)`,
  );
}

async function mountEach(flags: MountFlags): Promise<void> {
  const outcomes = await mountAll({ force: flags.force, exempt: exemptProcesses() });
  for (const outcome of outcomes) {
    if ('error' in outcome) printError(`${outcome.path}: ${outcome.error.message}`, outcome.error.hint);
    else printWarnings(outcome.result);
    if ('error' in outcome) process.exitCode = 1;
    else if (!outcome.result.alreadyMounted) remindToEnter(outcome);
  }
  const shaped = outcomes.map(({ id, path, ...rest }) => ({
    wsId: id,
    path,
    ...('result' in rest ? rest.result : rest),
  }));
  await report(flags, shaped, () =>
    outcomes.length === 0
      ? ['No workspace was left mounted.']
      : outcomes.flatMap((outcome) => ('result' in outcome ? mountedLine(outcome, outcome.result) : [])),
  );
}

export function addMountCommands(program: Command): void {
  addWorkspaceCommand(program, 'mount', 'Mount a directory in place, and keep its history from now on', [
    'mount ~/code/app',
    'mount . --allow-other',
    'mount --all',
  ])
    .argument('[dir]', 'the directory', nonBlank)
    .addOption(
      new Option('--driver <driver>', 'what serves the mount (default: kernel)').choices([
        'kernel',
        'fuse-native',
      ]),
    )
    .option('--allow-other', 'let other users and containers reach it, as far as its modes allow')
    .option('--foreground', 'stay until it is unmounted, and unmount it on Ctrl-C')
    .option('--force', 'mount although other processes stand in the directory')
    .addOption(
      new Option('--all', 'mount every workspace that was left mounted, as after a reboot').conflicts([
        'workspace',
        'driver',
        'allowOther',
        'foreground',
      ]),
    )
    .action(async (directory: string | undefined, flags: MountFlags, command: Command) => {
      if (atMostOne<unknown>(command, 'DIR and --all', [directory, flags.all]) === true)
        return mountEach(flags);
      const workspace = await Workspace.create(
        exactlyOne(command, 'DIR or -w', [directory, flags.workspace]),
      );
      const result = await mountWorkspace(workspace, flags);
      const signalled = flags.foreground ? stopSignal() : undefined;
      const { id, path } = workspace;
      await report(flags, { wsId: id, path, ...result }, () => [mountedLine(workspace, result)]);
      if (signalled) await stayUntilUnmounted(workspace, signalled);
    });

  addWorkspaceCommand(program, 'unmount', 'Make a workspace a plain, current directory again', [
    'unmount ~/code/app',
    'unmount ~/code/app --forget',
  ])
    .argument('[dir]', 'the directory', nonBlank)
    .option('--forget', 'also delete its history')
    .option('--force', 'unmount although other processes are using it')
    .action(
      async (
        directory: string | undefined,
        flags: CommonOptions & { forget?: boolean; force?: boolean },
        command: Command,
      ) => {
        const named = atMostOne(command, 'DIR and -w', [directory, flags.workspace]);
        const workspace = await Workspace.open(named);
        if (flags.forget) checkIsWhole(workspace, named);
        const result = await workspace.unmount({
          forget: flags.forget,
          force: flags.force,
          exempt: exemptProcesses(),
        });
        printWarnings(result);
        if (result.wasMounted) remindToEnter(workspace);
        const history = result.forgotten ? 'its history is deleted' : 'its history is kept';
        const outcome = result.checkpoint
          ? `its last state is the checkpoint ${result.checkpoint}`
          : `${count(result.updated, 'entry', 'entries')} updated; ${history}`;
        await report(flags, { wsId: workspace.id, path: workspace.path, ...result }, () => [
          done(`Unmounted ${plain(workspace.path)}: ${outcome}`),
        ]);
      },
    );
}
