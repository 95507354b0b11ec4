/** Installing, removing and checking a runtime's plugin. */
import { dirname } from 'node:path';
import { EpochfsError } from '../system/errors.js';
import { checkWritable, editFile, isLink, removeEmpty, type TextEdit, tryEdit } from './install/files.js';
import type { Installer, Part, PluginOptions } from './install/installer.js';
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

async function warningsFor(name: RuntimeName, installer: Installer): Promise<string[]> {
  const warnings = name === 'skill' ? await skillWarnings() : installer.warnings();
  return warnings.map((warning) => `Warning: ${warning}`);
}

/** Adds epochfs to a harness's settings. If one file is refused, none is changed. */
export async function installPlugin(name: RuntimeName, options: PluginOptions = {}): Promise<PluginResult> {
  if (name === 'skill' && options.beforeTools)
    throw new EpochfsError('INVALID_ARGUMENT', 'the skill sees no tools', 'leave out --before-tools');
  const installer = await installerFor(name, options);
  const parts = installer.parts(options);
  const changed = editAll(parts, adding);
  return resultOf(name, parts, changed, [...(await warningsFor(name, installer)), ...installer.nextSteps]);
}

/** Removes what `installPlugin` added. */
export async function uninstallPlugin(name: RuntimeName, options: PluginOptions = {}): Promise<PluginResult> {
  const parts = (await installerFor(name, options)).parts(options);
  const changed = editAll(parts.toReversed(), removing);
  for (const { path, ownDirectory } of changed) if (ownDirectory) removeEmpty(dirname(path), ownDirectory);
  return resultOf(name, parts, changed);
}

/** Says whether the plugin is installed and current. It counts as installed with or without its checkpoints before tools. */
export async function pluginStatus(name: RuntimeName, options: PluginOptions = {}): Promise<PluginResult> {
  const installer = await installerFor(name, options);
  const check = (beforeTools: boolean): PluginResult =>
    resultOf(name, installer.parts({ ...options, beforeTools }));
  const [plain, withTools] = [check(false), check(true)];
  if (plain.state === 'absent') return plain;
  const notes = await warningsFor(name, installer);
  if (plain.state === 'installed' || withTools.state !== 'installed') return { ...plain, notes };
  return { ...withTools, notes: [...notes, 'It also takes a checkpoint before each tool that may write.'] };
}
