/** Reading and replacing the settings files. This is loaded on demand, because the cron library takes time to load. */
import { createHash } from 'node:crypto';
import { ruleInWords } from '../api/cleanup-rule.js';
import type { Config, Schedule, Settings } from '../api/results/index.js';
import { checkedCron, nextRun, tidied } from '../home/cron.js';
import type { Folder } from '../home/folder.js';
import type { Registry } from '../home/registry.js';
import { cleansUnasked, effectiveOf, ruleOf, SettingsFile, sizeLimitOf } from '../home/settings.js';
import { EpochfsError, messageOf, notForSessions } from '../system/errors.js';
import { lockLimitOf } from '../system/processes.js';
import { durationInWords } from '../system/quantities.js';
import { isSessionTag } from '../system/tags.js';
import { Client } from './client.js';

function inWords(effective: Config['effective']): string {
  const [rule, interval] = [ruleOf(effective), effective.autoCleanupIntervalSecs];
  const when =
    interval === 0
      ? 'That happens only on `epochfs prune`.'
      : `That is checked every ${durationInWords(interval).replace(/^1 /, '')}.`;
  const budget = 'Older automatic history also goes when it outgrows its share of the disk.';
  const limit = `Above ${effective.maxSize}, the oldest automatic and safety checkpoints are deleted.`;
  return [
    ruleInWords(rule),
    rule && when,
    cleansUnasked(effective) && budget,
    sizeLimitOf(effective) < Infinity && limit,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Has each running server read its settings again. One that fails is named, and does not stop the others. */
async function notify(folders: Folder[]): Promise<string[]> {
  const tell = async (folder: Folder): Promise<string[]> => {
    const client = new Client({ folder, path: folder.readOrGuess().path });
    const failed = (error: unknown): string[] => [
      `the server in ${folder.path} has not taken up the settings: ${messageOf(error)}`,
    ];
    const warnings = await client.call('reload', {}).then(() => [], failed);
    await client.close();
    return warnings;
  };
  return (await Promise.all(folders.filter((folder) => folder.keeper() !== undefined).map(tell))).flat();
}

function describe(file: SettingsFile, global: Settings, local: Settings | null): Omit<Config, 'warnings'> {
  const effective = effectiveOf(global, local);
  return { configFile: file.path, local, global, effective, rule: inWords(effective) };
}

function fileOf(folder: Folder): SettingsFile {
  // Writing must not bring back the folder of a workspace that has been forgotten.
  folder.read();
  return new SettingsFile(folder.path, 'workspace');
}

function apply(file: SettingsFile, changes: Partial<Settings> | undefined): Settings {
  const isChange = Object.values(changes ?? {}).some((value) => value !== undefined);
  if (isChange && isSessionTag(lockLimitOf('self'))) throw notForSessions('change what history is kept');
  if (isChange) file.change(changes!);
  return file.read().settings;
}

export async function globalConfig(registry: Registry, changes?: Partial<Settings>): Promise<Config> {
  const file = new SettingsFile(registry.home, 'global');
  const described = describe(file, apply(file, changes), null);
  return { ...described, warnings: changes ? await notify(registry.folders()) : [] };
}

export async function workspaceConfig(folder: Folder, changes?: Partial<Settings>): Promise<Config> {
  const file = fileOf(folder);
  const global = new SettingsFile(folder.home, 'global').read().settings;
  const described = describe(file, global, apply(file, changes));
  return { ...described, warnings: changes ? await notify([folder]) : [] };
}

function scheduleOf(cron: string): Schedule {
  const id = createHash('sha256').update(cron).digest('hex').slice(0, 6);
  return { id, cron, nextRun: nextRun(cron)!.toISOString() };
}

export function schedules(folder: Folder): Schedule[] {
  return fileOf(folder).read().schedules.map(scheduleOf);
}

async function setSchedules(folder: Folder, wanted: Schedule[]): Promise<void> {
  fileOf(folder).setSchedules(wanted.map(({ cron }) => cron));
  const [warning] = await notify([folder]);
  if (warning)
    throw new EpochfsError(
      'SERVER_UNAVAILABLE',
      `the schedules are saved, but ${warning}`,
      'remove the cause, then run `epochfs config --reload`',
    );
}

export async function addSchedule(folder: Folder, cron: string): Promise<Schedule> {
  const added = scheduleOf(checkedCron(cron));
  await setSchedules(folder, [...schedules(folder), added]);
  return added;
}

export async function removeSchedule(folder: Folder, idOrCron: string): Promise<Schedule> {
  const all = schedules(folder);
  const removed = all.find(({ id, cron }) => [id, cron].includes(tidied(String(idOrCron))));
  if (!removed)
    throw new EpochfsError(
      'SCHEDULE_NOT_FOUND',
      `schedule not found: ${idOrCron}`,
      '`epochfs schedule list` shows the schedules',
    );
  await setSchedules(
    folder,
    all.filter((schedule) => schedule !== removed),
  );
  return removed;
}
