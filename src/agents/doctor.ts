/** What `epochfs doctor` says of the harnesses on this machine. */
import { Registry } from '../home/registry.js';
import type { DoctorCheck } from '../sdk/doctor.js';
import { toEpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import type { LastHook } from './hooks/last-event.js';
import { findHarnesses, placeOf, pluginStatus, type PluginStatus, WARNING } from './plugins.js';
import type { RuntimeName } from './runtimes/index.js';

export type TimeFormat = (iso: string) => string;

export function lastHookInWords(last: LastHook | null, format: TimeFormat): string {
  if (!last) return 'its hook has not fired yet';
  return `its hook last fired at ${format(last.time)}${last.failure ? `, and failed: ${last.failure}` : ''}`;
}

const warningsOf = ({ notes }: PluginStatus): string[] =>
  notes.filter((note) => note.startsWith(WARNING)).map((note) => note.slice(WARNING.length));

function warning(name: string, detail: string, fix: string | null = null): DoctorCheck {
  return { name, status: 'warning', detail, fix };
}

function hookChecks(status: PluginStatus, format: TimeFormat): DoctorCheck[] {
  const { runtime, workspace, lastHook } = status;
  const name = workspace ? `${runtime} in ${workspace}` : runtime;
  const detail = workspace ? lastHookInWords(lastHook, format) : 'has the plugin';
  return [
    { name, status: lastHook?.failure ? 'warning' : 'ok', detail, fix: null },
    ...warningsOf(status).map((cause) => warning(name, cause)),
  ];
}

/** The current directory's workspace, or else all that are mounted. */
function workspacesToCheck(): string[] {
  const here = placeOf({});
  const paths = new Registry().all().map(({ record }) => record.path);
  return here ? [here.path] : paths.filter((path) => epochfsMountAt(path));
}

async function checksOf(runtime: RuntimeName, format: TimeFormat): Promise<DoctorCheck[]> {
  const install = `run \`epochfs plugin install --runtime ${runtime}\``;
  const status = await pluginStatus(runtime);
  if (status.state === 'absent')
    return [warning(runtime, 'has no plugin, so its turns get no checkpoints', install)];
  const statuses = await Promise.all(
    workspacesToCheck().map((workspace) => pluginStatus(runtime, { workspace })),
  );
  return [
    ...(status.state === 'outdated'
      ? [warning(runtime, 'its plugin is outdated or incomplete', install)]
      : []),
    ...(statuses.length > 0 ? statuses : [status]).flatMap((one) => hookChecks(one, format)),
  ];
}

/** None of these fails: epochfs works without a plugin. */
export async function harnessChecks(format: TimeFormat): Promise<DoctorCheck[]> {
  const checks = (await findHarnesses()).map((runtime) =>
    checksOf(runtime, format).catch((error: unknown) => {
      const { message, hint } = toEpochfsError(error);
      return [warning(runtime, message, hint)];
    }),
  );
  return (await Promise.all(checks)).flat();
}
