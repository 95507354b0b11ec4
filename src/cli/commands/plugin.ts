import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { PluginOptions, PluginResult, PluginStatus } from '../../agents/index.js';
import { RUNTIME_NAMES, runtimeMeant, type RuntimeName } from '../../agents/runtimes/index.js';
import { toEpochfsError } from '../../system/errors.js';
import { addCommand, type CommonOptions, explain, report } from '../command.js';
import { confirm } from '../confirm.js';
import { done, localTime, plain, printError } from '../terminal.js';
import { hostPath } from '../values.js';

type Flags = CommonOptions & PluginOptions & { runtime?: RuntimeName; yes?: boolean };
type Plugins = typeof import('../../agents/plugins.js');

interface Action<Result> {
  name: string;
  summary: string;
  /** What it does without `--runtime`. */
  details: string;
  /** How it asks before it acts on a harness that it has found. */
  question?: string;
  /** Whether it has anything to do there. */
  concerns?(status: PluginStatus): boolean;
  run(plugins: Plugins, runtime: RuntimeName, flags: Flags): Promise<Result>;
  lines(result: Result): string[] | Promise<string[]>;
}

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

async function statusLines({
  runtime,
  state,
  files,
  notes,
  workspace,
  lastHook,
}: PluginStatus): Promise<string[]> {
  if (state === 'absent') return [`${runtime}: not installed`];
  const { lastHookInWords } = await import('../../agents/doctor.js');
  const fired = workspace
    ? `In ${workspace}, ${lastHookInWords(lastHook, localTime).replace(/\.$/, '')}.`
    : 'The current directory is in no workspace, so turns here get no checkpoints.';
  return [
    `${runtime}: ${state === 'outdated' ? 'outdated or incomplete; install it again' : state}`,
    ...files.map((file) => plain(`  ${file.state.padEnd(9)}  ${file.path} (${file.what})`)),
    ...(runtime === 'skill' ? notes : [fired, ...notes]).map(plain),
  ];
}

const INSTALL: Action<PluginResult> = {
  name: 'install',
  summary: "Add epochfs to an agent's settings",
  details: 'Without --runtime, it finds the agents on this machine and offers each.',
  question: 'Install',
  run: (plugins, runtime, flags) => plugins.installPlugin(runtime, flags),
  lines: (result) => changeLines(result, 'Installed', 'installed already'),
};

const UNINSTALL: Action<PluginResult> = {
  name: 'uninstall',
  summary: 'Remove what install added',
  details: 'Without --runtime, it offers each agent that has the plugin.',
  question: 'Remove',
  concerns: ({ state }) => state !== 'absent',
  run: (plugins, runtime, flags) => plugins.uninstallPlugin(runtime, flags),
  lines: (result) => changeLines(result, 'Removed', 'not installed'),
};

const STATUS: Action<PluginStatus> = {
  name: 'status',
  summary: 'Show whether the plugin is current, when its hook last fired here, and why it may not',
  details: 'Without --runtime, it shows each agent on this machine.',
  run: (plugins, runtime, flags) => plugins.pluginStatus(runtime, flags),
  lines: statusLines,
};

function runtimeName(typed: string): RuntimeName {
  const name = runtimeMeant(typed);
  if (!name) throw new InvalidArgumentError(`Allowed choices are ${RUNTIME_NAMES.join(', ')}.`);
  return name;
}

/** A harness whose settings cannot be read is kept, so that the action reports it. */
async function foundFor(action: Action<unknown>, plugins: Plugins): Promise<RuntimeName[]> {
  const found = await plugins.findHarnesses();
  const isConcerned = (name: RuntimeName): Promise<boolean> =>
    plugins.pluginStatus(name).then(
      (status) => action.concerns!(status),
      () => true,
    );
  const concerned = action.concerns && (await Promise.all(found.map(isConcerned)));
  return found.filter((_, index) => concerned?.[index] ?? true);
}

async function chosenFor(
  action: Action<unknown>,
  plugins: Plugins,
  command: Command,
): Promise<RuntimeName[]> {
  const { path, yes } = command.opts<Flags>();
  if (path !== undefined) command.error('error: --path needs --runtime skill');
  const found = await foundFor(action, plugins);
  if (found.length === 0) {
    const lack = action.concerns ? 'no agent has the plugin' : 'no agent was found on this machine';
    command.error(`error: ${lack}; name one with --runtime: ${RUNTIME_NAMES.join(', ')}`);
  }
  if (!action.question || yes) return found;
  if (!isatty(0))
    command.error(`error: found ${found.join(', ')}; name one with --runtime, or add --yes for all`);
  const chosen: RuntimeName[] = [];
  for (const name of found)
    if (await confirm(`${action.question} the plugin for ${name}?`)) chosen.push(name);
  return chosen;
}

/** One harness that fails does not stop the others. */
async function runOnEach<Result>(action: Action<Result>, plugins: Plugins, command: Command): Promise<void> {
  const [flags, results] = [command.opts<Flags>(), [] as Result[]];
  for (const name of await chosenFor(action, plugins, command)) {
    try {
      results.push(await action.run(plugins, name, flags));
    } catch (error) {
      const { message, hint } = toEpochfsError(error);
      printError(`${name}: ${message}`, hint);
      process.exitCode = 1;
    }
  }
  await report(flags, results, async () =>
    (await Promise.all(results.map(async (one) => action.lines(one)))).flat(),
  );
}

function addAction<Result>(parent: Command, action: Action<Result>, defaultRuntime?: RuntimeName): Command {
  const { name, summary, details, question } = action;
  const runtime = new Option('-r, --runtime <name>', 'the agent')
    .choices(RUNTIME_NAMES)
    .argParser(runtimeName);
  const command = addCommand(parent, name, summary, [
    `plugin ${name}`,
    `plugin ${name} --runtime claude-code`,
  ])
    .addOption(runtime.default(defaultRuntime))
    .option('--path <dir>', 'where the skill goes, with --runtime skill', (path) => resolve(hostPath(path)));
  if (!defaultRuntime) explain(command, `${details} The JSON is then a list.`);
  if (!defaultRuntime && question)
    command.option('-y, --yes', 'take every agent that is found, without asking');
  return command.action(async (flags: Flags) => {
    const plugins = await import('../../agents/plugins.js');
    if (!flags.runtime) return runOnEach(action, plugins, command);
    const result = await action.run(plugins, flags.runtime, flags);
    await report(flags, result, () => action.lines(result));
  });
}

/** Without a `defaultRuntime`, the commands look for the harnesses on this machine. */
export function addPluginCommands(program: Command, defaultRuntime?: RuntimeName): void {
  const plugin = program
    .command('plugin')
    .description('Make an agent take a checkpoint around each of its turns');
  addAction(plugin, INSTALL, defaultRuntime).option(
    '--before-tools',
    'also take a checkpoint before each tool that may write; installing without it takes that away',
  );
  addAction(plugin, UNINSTALL, defaultRuntime);
  addAction(plugin, STATUS, defaultRuntime).option(
    '-w, --workspace <dir|id>',
    'the workspace (default: the one that holds the current directory)',
    hostPath,
  );
}
