/** The flags of the cleanup settings. */
import { type Command, Option } from 'commander';
import type { Settings } from '../api/results/index.js';
import { countOrAge, interval } from './time-values.js';

export interface CleanupFlags {
  global?: boolean;
  enableAutoCleanup?: boolean;
  disableAutoCleanup?: boolean;
  autoCleanupKeep?: number | string;
  autoCleanupInterval?: number;
  reset?: boolean;
}

/** The flags that `epochfs config` and `ws-ckpt config` share. */
export function addCleanupOptions(command: Command): Command {
  return command
    .addOption(new Option('-g, --global', 'the settings of all workspaces').conflicts('workspace'))
    .addOption(new Option('--enable-auto-cleanup', 'turn cleanup on').conflicts('disableAutoCleanup'))
    .option('--disable-auto-cleanup', 'turn cleanup off')
    .option(
      '--auto-cleanup-keep <count|age>',
      'what to keep, such as 20 or 30d; 0 turns cleanup off',
      countOrAge,
    )
    .option(
      '--auto-cleanup-interval <time>',
      'how often cleanup runs: seconds, a duration, or never',
      interval,
    )
    .option('--reset', 'unset the settings of this scope, before any others apply');
}

export function cleanupChanges(flags: CleanupFlags): Partial<Settings> {
  const otherwise = flags.reset ? null : undefined;
  return {
    autoCleanup: flags.disableAutoCleanup ? false : (flags.enableAutoCleanup ?? otherwise),
    autoCleanupKeep: flags.autoCleanupKeep ?? otherwise,
    autoCleanupIntervalSecs: flags.autoCleanupInterval ?? otherwise,
  };
}

export function changesAnything(changes: Partial<Settings>): boolean {
  return Object.values(changes).some((value) => value !== undefined);
}
