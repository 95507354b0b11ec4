/** The tools of the OpenClaw and Hermes plugins. */
import { z } from 'zod';
import { codeOf } from '../../../system/errors.js';
import { noticeOf } from '../../hooks/messages.js';
import { editFile } from '../../install/files.js';
import { withWorkspace } from '../../own-turn.js';
import * as checkpointTools from '../../tools/checkpoints.js';
import { diff, list, status } from '../../tools/inspect.js';
import { type Caller, callTool, failure, type Outcome, type Tool } from '../../tools/tool.js';
import { preview, redo, rollback, undo } from '../../tools/undo.js';
import {
  applySchedules,
  checkedSettings,
  type PluginSettings,
  readSettings,
  type SettingsFile,
  syncSchedules,
} from './settings.js';

export interface PluginTool {
  name: string;
  title: string;
  description: string;
  /** A JSON Schema. */
  parameters: object;
  /** `caller.directory` is the agent's own, which the settings may override. It never rejects. */
  call(args: unknown, caller: Caller): Promise<Outcome>;
}

const configInput = z.strictObject({
  workspace: z
    .string()
    .optional()
    .describe("The absolute path to protect from now on; blank for the agent's own"),
  auto_checkpoint: z.boolean().optional().describe('Whether each turn gets its checkpoints'),
  schedules: z
    .array(z.string())
    .max(100)
    .optional()
    .describe(
      'Replaces the list of scheduled checkpoints: five cron fields each, in local time, such as `0 12 * * *`',
    ),
  ...checkpointTools.cleanupInput.shape,
});
type ConfigInput = z.output<typeof configInput>;

const configOutput = z.object({
  workspace: z.string(),
  protected: z.boolean(),
  auto_checkpoint: z.boolean(),
  schedules: z.array(checkpointTools.scheduleShape).optional(),
  cleanup: checkpointTools.cleanupOutput.optional(),
  notes: z.array(z.string()),
});

/** Returns the names of the settings that an environment variable overrides. */
function save(file: SettingsFile, changes: Partial<PluginSettings>): string[] {
  const keys = (Object.keys(changes) as (keyof PluginSettings)[]).filter((key) => changes[key] !== undefined);
  const checked = checkedSettings(changes);
  if (keys.length > 0)
    editFile(file.path, (given) =>
      keys.reduce((text, key) => file.set(text, key, checked[key] ?? ''), given),
    );
  const saved = readSettings(file);
  return keys.filter((key) => String(saved[key]) !== String(checked[key]));
}

async function configure(
  file: SettingsFile,
  args: ConfigInput,
  { directory }: Caller,
): Promise<z.input<typeof configOutput>> {
  const changes = {
    workspace: args.workspace,
    autoCheckpoint: args.auto_checkpoint,
    cronSchedules: args.schedules,
  };
  const former = await Promise.resolve(file)
    .then(readSettings)
    .catch(() => undefined);
  const notes = save(file, changes).map(
    (key) => `${key} is saved, but an environment variable overrides it.`,
  );
  const { workspace: path = directory, autoCheckpoint, cronSchedules } = readSettings(file);
  if (former && (former.workspace ?? directory) !== path)
    await syncSchedules(former.workspace ?? directory, file.runtime, []);
  const shown = { workspace: path, auto_checkpoint: autoCheckpoint, notes };
  const cleanup = checkpointTools.cleanupChanges(args);
  return withWorkspace(path, async (workspace) => {
    await applySchedules(workspace, file.runtime, cronSchedules);
    return {
      ...shown,
      protected: (await workspace.status()).state === 'mounted',
      schedules: checkpointTools.scheduleRows(await workspace.schedules()),
      cleanup: checkpointTools.cleanupRow(
        await (cleanup ? workspace.configure(cleanup) : workspace.config()),
      ),
    };
  }).catch((error: unknown) => {
    if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    const unset = cleanup ? ['The cleanup settings were not changed.'] : [];
    return { ...shown, protected: false, notes: [...notes, noticeOf(error), ...unset] };
  });
}

function configTool(file: SettingsFile): Tool {
  return {
    name: 'config',
    title: 'Show or set the checkpoint settings',
    description:
      'Shows the workspace, automatic checkpoints, schedules and cleanup, after changing those that are given. Changes last, and cleanup deletes old checkpoints for good, so make them only when the user asks.',
    effect: 'destroys',
    input: configInput,
    output: configOutput,
    run: (args: ConfigInput, caller) => configure(file, args, caller),
  };
}

export function pluginTools(file: SettingsFile): PluginTool[] {
  const config = configTool(file);
  const call = (tool: Tool, args: unknown, caller: Caller): Promise<Outcome> => {
    try {
      const workspace = tool === config ? undefined : readSettings(file).workspace;
      return callTool(tool, args, { ...caller, directory: workspace ?? caller.directory });
    } catch (error) {
      return Promise.resolve(failure(error));
    }
  };
  const tools = [
    checkpointTools.checkpoint,
    list,
    diff,
    preview,
    rollback,
    undo,
    redo,
    checkpointTools.remove,
    status,
    config,
  ];
  return tools.map((tool) => {
    const { $schema, ...parameters } = z.toJSONSchema(tool.input, { io: 'input' });
    return {
      name: `epochfs_${tool.name}`,
      title: tool.title,
      description: tool.description,
      parameters,
      call: (args, caller) => call(tool, args, caller),
    };
  });
}
