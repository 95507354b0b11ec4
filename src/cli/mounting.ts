/** Mounting for any command that needs it, and what its user must be told. */
import type { Bypass, MountResult, Progress } from '../api/results/index.js';
import { currentDirectory } from '../home/paths.js';
import type { MountOptions } from '../sdk/options.js';
import type { Workspace } from '../sdk/workspace.js';
import { isWithin } from '../system/mounts.js';
import { exemptProcesses } from './command.js';
import { bytes, note, warn } from './terminal.js';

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

export function remindToEnter(workspace: { path: string }): void {
  if (isWithin(workspace.path, currentDirectory()))
    warn('your shell still stands in the old directory: run `cd .`');
}

/** Mounts, with a progress bar at a terminal, and prints what the user must know. */
export async function mountWorkspace(
  workspace: Workspace,
  given: MountOptions = {},
  reminds = true,
): Promise<MountResult> {
  const bar = process.stderr.isTTY ? await progressBar() : undefined;
  const options = { ...given, exempt: exemptProcesses(), onProgress: bar?.update };
  const result = await workspace.mount(options).finally(bar?.stop);
  printWarnings(result);
  result.notes?.forEach(note);
  if (reminds && !result.alreadyMounted) remindToEnter(workspace);
  return result;
}
