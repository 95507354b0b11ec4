/** The settings that OpenClaw and Hermes keep for ws-ckpt's plugins, and that ours honour. */
import fs from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { checkedCron } from '../../../home/cron.js';
import { looksLikeId } from '../../../home/paths.js';
import { Workspace } from '../../../sdk/workspace.js';
import { replaceFile } from '../../../system/durable.js';
import { codeOf, EpochfsError, messageOf, tolerating } from '../../../system/errors.js';
import { noticeOf } from '../../hooks/messages.js';
import { readText } from '../../install/files.js';
import { expandHome } from './environment.js';

export interface PluginSettings {
  /** The default is the directory that the agent works in. */
  workspace?: string;
  autoCheckpoint: boolean;
  cronSchedules: string[];
}

/** Where a harness keeps them. */
export interface SettingsFile {
  runtime: string;
  path: string;
  /** The object that holds the settings, with any overrides. `text` is undefined if there is no file. */
  parse(text: string | undefined): unknown;
  /** The text with one setting changed. */
  set(text: string | undefined, key: keyof PluginSettings, value: unknown): string;
}

function refuse(key: string, value: unknown, wanted: string): never {
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `${key} cannot be ${JSON.stringify(value).slice(0, 80)}`,
    `give ${wanted}`,
  );
}

function checkedWorkspace(value: unknown): string | undefined {
  const path = typeof value === 'string' ? expandHome(value.trim()) : undefined;
  if (path === '') return undefined;
  return path && (isAbsolute(path) || looksLikeId(path))
    ? path
    : refuse('workspace', value, 'an absolute path');
}

function checkedFlag(value: unknown): boolean {
  const word = typeof value === 'string' ? value.trim() : JSON.stringify(value);
  if (!/^(true|yes|on|1|false|no|off|0)$/i.test(word)) refuse('autoCheckpoint', value, 'true or false');
  return /^(true|yes|on|1)$/i.test(word);
}

export function checkedSettings(given: unknown): PluginSettings {
  if (typeof given !== 'object' || Array.isArray(given)) refuse('the settings', given, 'names with values');
  const { workspace, autoCheckpoint, cronSchedules } = (given ?? {}) as Record<string, unknown>;
  return {
    workspace: checkedWorkspace(workspace ?? ''),
    autoCheckpoint: checkedFlag(autoCheckpoint ?? true),
    cronSchedules: [...new Set([cronSchedules ?? []].flat().map(checkedCron))],
  };
}

/** The file is read each time, so an edit needs no restart. */
export function readSettings(file: SettingsFile): PluginSettings {
  try {
    return checkedSettings(file.parse(readText(file.path)) ?? null);
  } catch (error) {
    const hint = error instanceof EpochfsError ? error.hint : 'mend that file';
    throw new EpochfsError('INVALID_CONFIG', `${file.path}: ${messageOf(error).split('\n')[0]}`, hint);
  }
}

/** Gives the workspace these schedules. Those that it has from elsewhere are never removed, hence the record. */
export async function applySchedules(workspace: Workspace, runtime: string, wanted: string[]): Promise<void> {
  const path = join(dirname((await workspace.config()).configFile), `${runtime}-schedules.json`);
  const added = JSON.parse(tolerating(['ENOENT'], () => fs.readFileSync(path, 'utf8')) ?? '[]') as string[];
  const present = (await workspace.schedules()).map(({ cron }) => cron);
  const stale = added.filter((cron) => !wanted.includes(cron));
  const missing = wanted.filter((cron) => !present.includes(cron));
  if (stale.length + missing.length === 0) return;
  for (const cron of stale) if (present.includes(cron)) await workspace.removeSchedule(cron);
  const ours = wanted.filter((cron) => added.includes(cron) || missing.includes(cron));
  replaceFile(path, JSON.stringify(ours));
  for (const cron of missing) await workspace.addSchedule(cron);
}

/** Does nothing if the directory is in no workspace: the turn hooks say so. */
export async function syncSchedules(directory: string, runtime: string, wanted: string[]): Promise<void> {
  const workspace = await Workspace.open(directory).catch((error: unknown) => {
    if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
  });
  if (workspace) await applySchedules(workspace, runtime, wanted).finally(() => workspace.close());
}

/**
 * Where a turn's checkpoints go, if anywhere, with the schedules brought up to date. Settings that cannot be
 * read are no reason to leave the agent's own directory unprotected.
 */
export async function directoryForTurn(
  file: SettingsFile,
  agentDirectory: string,
): Promise<{ directory?: string; notice?: string }> {
  let directory: string | undefined = agentDirectory;
  try {
    const { workspace = agentDirectory, autoCheckpoint, cronSchedules } = readSettings(file);
    directory = autoCheckpoint ? workspace : undefined;
    await syncSchedules(workspace, file.runtime, cronSchedules);
    return { directory };
  } catch (error) {
    return { directory, notice: noticeOf(error) };
  }
}

/** Where `/undo` and `/redo` act. It throws rather than guess. */
export function directoryForCommand(file: SettingsFile, agentDirectory: string): string {
  const { workspace = agentDirectory, autoCheckpoint } = readSettings(file);
  if (autoCheckpoint) return workspace;
  const hint = `turn it on in ${file.path}, or ask the agent to roll back to a checkpoint`;
  throw new EpochfsError('NOTHING_TO_DO', 'turns have no checkpoints while autoCheckpoint is off', hint);
}

/** What the installer should say of the settings. */
export function settingsWarnings(file: SettingsFile): string[] {
  try {
    if (readSettings(file).autoCheckpoint) return [];
    return [`turns get no checkpoints while autoCheckpoint is off in ${file.path}.`];
  } catch (error) {
    return [`its settings are not used: ${messageOf(error)}.`];
  }
}
