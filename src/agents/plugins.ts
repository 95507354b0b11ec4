/** Installing, removing and checking a runtime's plugin. */
import { existsSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { currentDirectory } from '../home/paths.js';
import type { Place } from '../home/registry.js';
import { existingPlace, registryOf } from '../sdk/places.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { epochfsMountAt, isWithin } from '../system/mounts.js';
import { lastHook, type LastHook } from './hooks/last-event.js';
import { checkWritable, editFile, isLink, removeEmpty, type TextEdit, tryEdit } from './install/files.js';
import type { Installer, Part, PluginOptions } from './install/installer.js';
import { noCheckpointWarning } from './install/warnings.js';
import { findRuntime, RUNTIME_NAMES, type RuntimeName } from './runtimes/index.js';

/** `outdated` means that it is there, but installing again would change it. */
export type PluginState = 'installed' | 'outdated' | 'absent';

export interface PluginFile {
  what: string;
  path: string;
  state: PluginState;
  /** Whether this call wrote or removed it. */
  changed: boolean;
}

export interface PluginResult {
  runtime: RuntimeName;
  state: PluginState;
  files: PluginFile[];
  notes: string[];
}

export interface PluginStatus extends PluginResult {
  /** The path of the workspace that is reported on. Null if there is none. */
  workspace: string | null;
  /** The harness's latest event in that workspace or its forks. */
  lastHook: LastHook | null;
}

/** What begins a note that says why a plugin may not work. */
export const WARNING = 'Warning: ';

/** An option that would do nothing is refused: with `path`, a user may mean to spare the settings at home. */
async function installerFor(name: RuntimeName, options: PluginOptions): Promise<Installer> {
  const runtime = findRuntime(name);
  if (!runtime) {
    const hint = `choose one of ${RUNTIME_NAMES.join(', ')}`;
    throw new EpochfsError('INVALID_ARGUMENT', `there is no runtime ${name}`, hint);
  }
  if (name !== 'skill' && options.path !== undefined) {
    const hint = `leave out --path; the plugin goes where ${name} keeps your settings`;
    throw new EpochfsError('INVALID_ARGUMENT', 'only the skill takes a path', hint);
  }
  return (await runtime.install()).installer;
}

const adding =
  (part: Part): TextEdit =>
  (text) =>
    part.add(text);
const removing =
  (part: Part): TextEdit =>
  (text) =>
    text === undefined ? undefined : (part.remove(text) ?? (isLink(part.path) ? part.blank : undefined));

function wouldChange(path: string, edit: TextEdit): boolean {
  const [before, after] = tryEdit(path, edit);
  return before !== after;
}

function stateOf(part: Part): PluginState {
  if (!wouldChange(part.path, removing(part))) return 'absent';
  return wouldChange(part.path, adding(part)) ? 'outdated' : 'installed';
}

/** Every file is tried first, so that one that is refused leaves all as they were. */
function editAll(parts: Part[], editOf: (part: Part) => TextEdit): Part[] {
  const due = parts.filter((part) => wouldChange(part.path, editOf(part)));
  for (const { path } of due) checkWritable(path);
  return due.filter((part) => editFile(part.path, editOf(part)));
}

function resultOf(
  runtime: RuntimeName,
  parts: Part[],
  changed: Part[] = [],
  notes: string[] = [],
): PluginResult {
  const files = parts.map((part) => ({
    what: part.what,
    path: part.path,
    state: stateOf(part),
    changed: changed.includes(part),
  }));
  const [state = 'absent', other] = new Set(files.map((file) => file.state));
  return { runtime, state: other ? 'outdated' : state, files, notes };
}

/** A plugin whose settings cannot be read is no reason to refuse the skill. */
async function skillWarnings(): Promise<string[]> {
  const plugins = RUNTIME_NAMES.filter((name) => name !== 'skill');
  const results = await Promise.allSettled(plugins.map((name) => pluginStatus(name)));
  return results
    .flatMap((result) =>
      result.status === 'fulfilled' && result.value.state !== 'absent' ? result.value : [],
    )
    .map(({ runtime }) => `${runtime} has the plugin. There, the skill takes no checkpoints of its own.`);
}

export function placeOf({ workspace, home }: PluginOptions): Place | undefined {
  const find = (): Place => existingPlace(registryOf({ home }), workspace ?? '.');
  return workspace === undefined ? tolerating(['WORKSPACE_NOT_FOUND', 'ENOENT'], find) : find();
}

/** The agent is taken to start in the current directory, if that is in the workspace. */
function workspaceWarnings(installer: Installer, { path }: Place): string[] {
  if (!epochfsMountAt(path)) return [noCheckpointWarning(`${path} is not mounted`)];
  const here = currentDirectory();
  return installer.warningsIn?.(isWithin(path, here) ? here : path) ?? [];
}

async function warningsFor(name: RuntimeName, installer: Installer, place?: Place): Promise<string[]> {
  const warnings =
    name === 'skill'
      ? await skillWarnings()
      : [...installer.warnings(), ...(place ? workspaceWarnings(installer, place) : [])];
  return warnings.map((warning) => WARNING + warning);
}

/** Adds epochfs to a harness's settings. If one file is refused, none is changed. */
export async function installPlugin(name: RuntimeName, options: PluginOptions = {}): Promise<PluginResult> {
  if (name === 'skill' && options.beforeTools)
    throw new EpochfsError('INVALID_ARGUMENT', 'the skill sees no tools', 'leave out --before-tools');
  const installer = await installerFor(name, options);
  const [parts, place] = [installer.parts(options), placeOf(options)];
  const changed = editAll(parts, adding);
  const warnings = await warningsFor(name, installer, place);
  return resultOf(name, parts, changed, [...warnings, ...installer.nextSteps]);
}

/** Removes what `installPlugin` added. */
export async function uninstallPlugin(name: RuntimeName, options: PluginOptions = {}): Promise<PluginResult> {
  const parts = (await installerFor(name, options)).parts(options);
  const changed = editAll(parts.toReversed(), removing);
  for (const { path, ownDirectory } of changed) if (ownDirectory) removeEmpty(dirname(path), ownDirectory);
  return resultOf(name, parts, changed);
}

/** It counts as installed with or without its checkpoints before tools. */
function currentState(name: RuntimeName, installer: Installer, options: PluginOptions): PluginResult {
  const check = (beforeTools: boolean): PluginResult =>
    resultOf(name, installer.parts({ ...options, beforeTools }));
  const [plain, withTools] = [check(false), check(true)];
  if (plain.state !== 'outdated' || withTools.state !== 'installed') return plain;
  return { ...withTools, notes: ['It also takes a checkpoint before each tool that may write.'] };
}

/** Says whether the plugin is installed and current, when its hook last fired in a workspace, and why it may not. */
export async function pluginStatus(name: RuntimeName, options: PluginOptions = {}): Promise<PluginStatus> {
  const installer = await installerFor(name, options);
  const result = currentState(name, installer, options);
  const place = name === 'skill' ? undefined : placeOf(options);
  const warnings = result.state === 'absent' ? [] : await warningsFor(name, installer, place);
  return {
    ...result,
    notes: [...warnings, ...result.notes],
    workspace: place?.path ?? null,
    lastHook: place ? lastHook(place.folder, name) : null,
  };
}

/** The harnesses that are on this machine: those with a program on the PATH, or a folder of settings. */
export async function findHarnesses(): Promise<RuntimeName[]> {
  const directories = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const isHere = async (name: RuntimeName): Promise<boolean> => {
    const traces = (await installerFor(name, {})).traces?.();
    return !!traces && [traces.folder, ...directories.map((at) => join(at, traces.program))].some(existsSync);
  };
  const found = await Promise.all(RUNTIME_NAMES.map(isHere));
  return RUNTIME_NAMES.filter((_, index) => found[index]);
}
