import fs from 'node:fs';
import { resolve } from 'node:path';
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type { ExportResult } from '../../api/results/index.js';
import { freeze } from '../../history/checkpoint.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import { EpochfsError, isOutOfSpace, messageOf } from '../../system/errors.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from '../../system/mounts.js';
import { Exporter } from '../attach/exporter.js';
import { HostDirectory } from '../attach/host.js';
import { syncFilesystem } from '../attach/host-files.js';
import type { ServedWorkspace } from '../workspace.js';
import { type Call, wholeStateOf } from './call.js';

function refuse(path: string, reason: string): never {
  throw new EpochfsError(
    'INVALID_PATH',
    `cannot export to ${path}: ${reason}`,
    'name a new or empty directory, outside the workspaces and the store',
  );
}

/** A server that wrote to a mount of its own would wait for itself. */
function checkPlace({ registry }: ServedWorkspace, path: string): void {
  const home = fs.realpathSync(registry.home);
  if (isWithin(home, path)) refuse(path, `it lies inside the store, ${home}`);
  const mounts = mountTable(FILESYSTEM_TYPE).filter(({ type }) => type === FILESYSTEM_TYPE);
  const holder = [...registry.places(), ...mounts].find((place) => isWithin(place.path, path));
  if (holder) refuse(path, `it lies inside the workspace ${holder.path}`);
}

/** Asynchronous, because until the path is resolved it may lead into the mount. */
async function makeDestination(workspace: ServedWorkspace, destination: string): Promise<string> {
  checkPlace(workspace, destination);
  await fs.promises.mkdir(destination, { recursive: true }).catch((error: unknown) => {
    if (isOutOfSpace(error)) throw error;
    refuse(destination, `no directory can be made there (${messageOf(error).split(',')[0]})`);
  });
  const path = await fs.promises.realpath(destination);
  checkPlace(workspace, path);
  if (fs.readdirSync(path).length > 0) refuse(path, 'it is not empty');
  return path;
}

export async function exportTree(call: Call, params: Params<'export'>): Promise<ExportResult> {
  const { workspace, mount, reader } = call;
  const { record, main } = workspace;
  const { live } = mount;
  const phase = mount === main ? record.phase : 'covered';
  const checkpoint = params.ref === LIVE ? undefined : wholeStateOf(call, params.ref);
  if (!checkpoint && phase === 'importing')
    throw new EpochfsError(
      'NOT_MOUNTED',
      `${record.path} was never mounted`,
      'its files are in the directory',
    );
  const epoch = checkpoint?.epoch ?? (await freeze(live, reader));
  await workspace.remotes.fetcher.fetchTree(reader, epoch);
  const destination = await makeDestination(workspace, resolve(params.destination));
  const exporter = new Exporter(reader.view(epoch), checkpoint && Excluded.of(reader));
  if (!checkpoint && phase !== 'covered')
    exporter.result.warnings.push(
      `this is the tree as it was unmounted; ${record.path} may have newer files`,
    );
  await HostDirectory.within(destination, (top) => exporter.run(top).then(() => syncFilesystem(top)));
  const { result } = exporter;
  return { ok: result.damaged.length === 0, ref: checkpoint?.name ?? LIVE, destination, ...result };
}
