import { type Command, Option } from 'commander';
import {
  type Bypass,
  type MountOptions,
  type MountResult,
  type Progress,
  Workspace,
} from '../../sdk/index.js';
import { tolerating } from '../../system/errors.js';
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
import { bytes, count, done, plain, warn } from '../terminal.js';

interface MountFlags extends CommonOptions, Pick<MountOptions, 'driver' | 'allowOther' | 'force'> {
  foreground?: boolean;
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

function printWarnings({ bypassed, warnings }: { bypassed: Bypass[]; warnings: string[] }): void {
  for (const { path, keptAs } of bypassed) {
    warn(`a write to ${path} bypassed the mount; it is kept${keptAs === path ? '' : ` as ${keptAs}`}`);
  }
  warnings.forEach(warn);
}

function remindToEnter(workspace: Workspace): void {
  const cwd = tolerating(['ENOENT'], () => process.cwd());
  if (cwd && isWithin(workspace.path, cwd)) warn('your shell still stands in the old directory: run `cd .`');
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

async function stayUntilUnmounted(workspace: Workspace): Promise<void> {
  process.chdir('/');
  const signalled = new Promise<true>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(true));
  });
  if (await Promise.race([signalled, workspace.untilUnmounted()]))
    printWarnings(await workspace.unmount({ force: true }));
}

export function addMountCommands(program: Command): void {
  addWorkspaceCommand(program, 'mount', 'Mount a directory in place, and keep its history from now on', [
    'mount ~/code/app',
    'mount . --allow-other',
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
    .action(async (directory: string | undefined, flags: MountFlags, command: Command) => {
      const workspace = await Workspace.create(
        exactlyOne(command, 'DIR or -w', [directory, flags.workspace]),
      );
      const result = await mountWorkspace(workspace, flags);
      const { id, path } = workspace;
      await report(flags, { wsId: id, path, ...result }, () => [
        done(
          `${result.alreadyMounted ? 'Already mounted' : 'Mounted'} ${plain(path)} (${id}, ${result.driver} driver)`,
        ),
      ]);
      if (flags.foreground) await stayUntilUnmounted(workspace);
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
        const workspace = await Workspace.open(
          atMostOne(command, 'DIR and -w', [directory, flags.workspace]),
        );
        const result = await workspace.unmount({
          forget: flags.forget,
          force: flags.force,
          exempt: exemptProcesses(),
        });
        printWarnings(result);
        if (result.wasMounted) remindToEnter(workspace);
        const history = result.forgotten ? 'its history is deleted' : 'its history is kept';
        await report(flags, { wsId: workspace.id, path: workspace.path, ...result }, () => [
          done(
            `Unmounted ${plain(workspace.path)}: ${count(result.updated, 'entry', 'entries')} updated; ${history}`,
          ),
        ]);
      },
    );
}
