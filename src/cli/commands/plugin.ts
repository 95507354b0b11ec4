import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { PluginOptions, PluginResult } from '../../agents/index.js';
import { RUNTIME_NAMES, type RuntimeName } from '../../agents/runtimes/index.js';
import { addCommand, type CommonOptions, report } from '../command.js';
import { done, plain } from '../terminal.js';
import { hostPath } from '../values.js';

type Flags = CommonOptions & PluginOptions & { runtime: RuntimeName };

function changeLines({ runtime, files, notes }: PluginResult, verb: string, already: string): string[] {
  const changed = files.filter((file) => file.changed);
  return [
    done(
      changed.length > 0 ? `${verb} the plugin for ${runtime}` : `The plugin for ${runtime} is ${already}`,
    ),
    ...changed.map(({ path, what }) => plain(`  ${path} (${what})`)),
    ...notes.map(plain),
  ];
}

function statusLines({ runtime, state, files, notes }: PluginResult): string[] {
  if (state === 'absent') return [`${runtime}: not installed`];
  return [
    `${runtime}: ${state === 'outdated' ? 'outdated or incomplete; install it again' : state}`,
    ...files.map((file) => plain(`  ${file.state.padEnd(9)}  ${file.path} (${file.what})`)),
    ...notes.map(plain),
  ];
}

/** Without a `defaultRuntime`, one must be named. */
export function addPluginCommands(program: Command, defaultRuntime?: RuntimeName): void {
  const plugin = program
    .command('plugin')
    .description('Make an agent take a checkpoint around each of its turns');
  const add = (
    name: string,
    summary: string,
    method: 'installPlugin' | 'uninstallPlugin' | 'pluginStatus',
    lines: (result: PluginResult) => string[],
  ): Command =>
    addCommand(plugin, name, summary, [`plugin ${name} --runtime claude-code`])
      .addOption(
        new Option('-r, --runtime <name>', 'the agent')
          .choices(RUNTIME_NAMES)
          .default(defaultRuntime)
          .makeOptionMandatory(),
      )
      .option('--path <dir>', 'where the skill goes, with --runtime skill', (path) => resolve(hostPath(path)))
      .action(async (flags: Flags) => {
        const plugins = await import('../../agents/plugins.js');
        const result = await plugins[method](flags.runtime, flags);
        await report(flags, result, () => lines(result));
      });

  add('install', "Add epochfs to an agent's settings", 'installPlugin', (result) =>
    changeLines(result, 'Installed', 'installed already'),
  ).option(
    '--before-tools',
    'also take a checkpoint before each tool that may write; installing without it takes that away',
  );
  add('uninstall', 'Remove what install added', 'uninstallPlugin', (result) =>
    changeLines(result, 'Removed', 'not installed'),
  );
  add('status', 'Show whether the plugin is installed and current', 'pluginStatus', statusLines);
}
