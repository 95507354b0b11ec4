import type { Command } from 'commander';
import type { Config, Settings } from '../../api/results/index.js';
import { Workspace } from '../../sdk/workspace.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { addWorkspaceCommand, type CommonOptions, openWorkspace, report } from '../command.js';
import { addCleanupOptions, changesAnything, cleanupChanges, type CleanupFlags } from '../cleanup-flags.js';
import { plain, table, warn } from '../terminal.js';
import { nonBlank, sizeLimit } from '../values.js';

interface ConfigFlags extends CommonOptions, CleanupFlags {
  coversNamed?: boolean;
  maxSize?: string;
  moments?: string;
  reload?: boolean;
}

const LABELS: [keyof Settings, string][] = [
  ['autoCleanup', 'auto_cleanup'],
  ['autoCleanupKeep', 'auto_cleanup_keep'],
  ['autoCleanupIntervalSecs', 'auto_cleanup_interval_secs'],
  ['coversNamed', 'covers_named'],
  ['maxSize', 'max_size'],
  ['moments', 'moments'],
];

async function lines({ configFile, local, global, effective, rule }: Config): Promise<string[]> {
  const source = (key: keyof Settings): string =>
    local && local[key] !== null ? 'workspace' : global[key] !== null ? 'global' : 'default';
  const rows = LABELS.map(([key, label]) => [label, String(effective[key]), source(key)]);
  return [...(await table(['SETTING', 'VALUE', 'FROM'], rows)), '', rule, `File: ${plain(configFile)}`];
}

/** Outside a workspace the global settings are shown, but changing them takes -g. */
async function scopeOf(flags: ConfigFlags, writes: boolean): Promise<Workspace | typeof Workspace> {
  if (flags.global) return Workspace;
  return openWorkspace(flags).catch((error: unknown) => {
    if (flags.workspace !== undefined || codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    if (!writes) return Workspace;
    throw new EpochfsError('WORKSPACE_NOT_FOUND', messageOf(error), 'pick one with -w, or all with -g');
  });
}

export function addConfigCommand(program: Command): void {
  const command = addWorkspaceCommand(program, 'config', 'Show or set how long checkpoints are kept', [
    'config',
    'config --auto-cleanup-keep 7d --max-size 20G',
    'config -g --auto-cleanup-keep 50 --covers-named',
    'config -g --disable-auto-cleanup',
  ]);
  addCleanupOptions(command)
    .option('--covers-named', 'let cleanup delete named checkpoints and handoffs too')
    .option('--no-covers-named', 'keep them, as by default')
    .option('--max-size <size>', 'the size limit of a store, such as 20G; 0 is none', sizeLimit)
    .option('--moments <size>', "the moments' budget, such as 500M; or auto, or off", nonBlank)
    .option('--reload', 'have running servers read the files again, after you have edited one')
    .addHelpText('after', '\nTurning cleanup off also turns off the disk budget.')
    .action(async (flags: ConfigFlags) => {
      const otherwise = flags.reset ? null : undefined;
      const changes = {
        ...cleanupChanges(flags),
        coversNamed: flags.coversNamed ?? otherwise,
        maxSize: flags.maxSize ?? otherwise,
        moments: flags.moments ?? otherwise,
      };
      const writes = changesAnything(changes);
      const scope = await scopeOf(flags, writes);
      const config = await (writes ? scope.configure(changes) : scope.config());
      // An edit of the global file concerns every server, wherever this is run.
      if (flags.reload) config.warnings = (await Workspace.configure()).warnings;
      config.warnings.forEach(warn);
      await report(flags, config, () => lines(config));
    });
}
