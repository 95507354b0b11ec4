/** config and reload. What is not set appears as ws-ckpt's default, under which named snapshots stay here too. */
import { dirname } from 'node:path';
import { type Command, Option } from 'commander';
import type { Config, Settings } from '../api/results/index.js';
import {
  addCleanupOptions,
  changesAnything,
  cleanupChanges,
  type CleanupFlags,
} from '../cli/cleanup-flags.js';
import { done, plain, warn } from '../cli/terminal.js';
import { Workspace } from '../sdk/workspace.js';
import { EpochfsError } from '../system/errors.js';
import { parseDuration } from '../system/durations.js';
import { finish, finishJson } from './output.js';
import { type Flags, formatOption, open, workspaceOption } from './scope.js';

type ConfigFlags = Partial<Flags> & CleanupFlags;
type Keep = number | string;

const DEFAULT_KEEP = 20;
const NO_IMAGE = 'there is no btrfs image; `epochfs config --max-size` limits a store';
const IGNORED = {
  '--img-size': NO_IMAGE,
  '--img-max-percent': NO_IMAGE,
  '--health-check-interval': 'a server that stops is restarted at once',
};

function keepShape(keep: Keep): object {
  return typeof keep === 'number'
    ? { mode: 'count', count: keep }
    : { mode: 'age', raw: keep, secs: parseDuration(keep) };
}

function inEffect(global: Settings, local?: Settings | null): { on: boolean; keep: Keep; disabled: boolean } {
  const on =
    (local?.autoCleanup ?? global.autoCleanup ?? false) &&
    (local?.coversNamed ?? global.coversNamed ?? false);
  const keep = local?.autoCleanupKeep ?? global.autoCleanupKeep ?? DEFAULT_KEEP;
  return { on, keep, disabled: !on || parseInt(String(keep)) === 0 };
}

function policyShape({ id }: Workspace, { global, local }: Config): object {
  const [{ on, keep, disabled }, shared] = [inEffect(global, local), inEffect(global)];
  const { autoCleanup, autoCleanupKeep } = local!;
  return {
    schema: 'ws-ckpt-policy/v1',
    ws_id: id,
    effective: { auto_cleanup: on, auto_cleanup_keep: keepShape(keep), is_disabled: disabled },
    local: {
      auto_cleanup: autoCleanup,
      auto_cleanup_keep: autoCleanupKeep === null ? null : keepShape(autoCleanupKeep),
    },
    global: { auto_cleanup: shared.on, auto_cleanup_keep: keepShape(shared.keep) },
  };
}

function globalFields({ configFile, global, effective }: Config, shape: (keep: Keep) => unknown): object {
  const { on, keep, disabled } = inEffect(global);
  return {
    mount_path: dirname(configFile),
    socket_path: '',
    auto_cleanup: on,
    auto_cleanup_keep: shape(keep),
    auto_cleanup_is_disabled: disabled,
    auto_cleanup_interval_secs: effective.autoCleanupIntervalSecs,
    health_check_interval_secs: 0,
    img_size_gb: 0,
    img_max_percent: 0,
  };
}

function lines(title: string, { configFile, global, local, effective, rule }: Config): string[] {
  const { on, keep } = inEffect(global, local);
  return [
    title,
    `  Config file:           ${plain(configFile)}`,
    `  Auto-cleanup:          ${on ? 'enabled' : 'disabled'}`,
    `  Auto-cleanup keep:     ${keep}`,
    `  Auto-cleanup interval: ${effective.autoCleanupIntervalSecs}s`,
    `  In effect:             ${rule}`,
  ];
}

async function overview({ format }: ConfigFlags): Promise<void> {
  const config = await Workspace.config();
  const locals = await Promise.all((await Workspace.all()).map((workspace) => workspace.config()));
  const total = locals.length;
  const own = locals.filter(({ local }) => (local!.autoCleanup ?? local!.autoCleanupKeep) !== null).length;
  if (format !== 'json')
    return finish([
      ...lines('Global configuration', config),
      '',
      `Workspaces: ${total} total, ${own} with an override, ${total - own} inheriting`,
    ]);
  finishJson({
    schema: 'ws-ckpt-overview/v1',
    config_file: config.configFile,
    global: globalFields(config, (keep) => keep),
    workspaces: { total, with_override: own, inherit_global: total - own },
  });
}

/** Turning cleanup on means that snapshots, which are named, expire, and by ws-ckpt's default count if there is none. */
async function update(scope: Workspace | typeof Workspace, given: Partial<Settings>): Promise<Config> {
  const changes = { ...given, coversNamed: given.autoCleanup === false ? null : given.autoCleanup };
  if (!changes.autoCleanup || (changes.autoCleanupKeep ?? null) !== null) return scope.configure(changes);
  const { global, local } = await scope.config();
  const own = changes.autoCleanupKeep === null ? null : local?.autoCleanupKeep;
  const isSet = (own ?? global.autoCleanupKeep) !== null;
  return scope.configure(isSet ? changes : { ...changes, autoCleanupKeep: DEFAULT_KEEP });
}

async function config(flags: ConfigFlags, command: Command): Promise<void> {
  if (flags.reset && flags.workspace === undefined) command.error('error: --reset needs -w');
  const changes = cleanupChanges(flags);
  const writes = changesAnything(changes);
  if (!writes && !flags.global && flags.workspace === undefined) return overview(flags);
  const workspace = flags.workspace === undefined ? undefined : await open(flags.workspace);
  const scope = workspace ?? Workspace;
  const result = await (writes ? update(scope, changes) : scope.config());
  result.warnings.forEach(warn);
  if (flags.format !== 'json') {
    const title = workspace ? `Configuration of workspace ${workspace.id}` : 'Global configuration';
    return finish(lines(writes ? done(`${title} updated`) : title, result));
  }
  if (workspace) return finishJson(policyShape(workspace, result));
  finishJson({
    schema: 'ws-ckpt-config/v1',
    config_file: result.configFile,
    ...globalFields(result, keepShape),
  });
}

async function reload(): Promise<void> {
  const { warnings } = await Workspace.configure();
  if (warnings.length > 0)
    throw new EpochfsError('INVALID_CONFIG', warnings.join('; '), 'remove the cause, and reload again');
  finish([done('Configuration reloaded')]);
}

export function addConfigCommands(program: Command): void {
  const command = program
    .command('config')
    .description('Show or set automatic cleanup; without -w, for all workspaces')
    .addOption(workspaceOption())
    .addOption(formatOption('text'))
    .action(config);
  addCleanupOptions(command);
  for (const [flag, why] of Object.entries(IGNORED)) {
    command.addOption(new Option(`${flag} <n>`).hideHelp());
    command.on(`option:${flag.slice(2)}`, () => warn(`${flag} has no effect: ${why}`));
  }

  program.command('reload').description('Have running servers read the settings files again').action(reload);
}
