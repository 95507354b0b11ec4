import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type { ExportResult } from '../../api/results/index.js';
import { freeze } from '../../history/checkpoint.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import type { View } from '../../store/index.js';
import { syncPath } from '../../system/durable.js';
import { EpochfsError, isOutOfSpace, messageOf } from '../../system/errors.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from '../../system/mounts.js';
import { Archiver } from '../export/archiver.js';
import { type Exported, Exporter } from '../export/exporter.js';
import { HostDirectory } from '../attach/host.js';
import { syncFilesystem } from '../attach/host-files.js';
import type { ServedWorkspace } from '../workspace.js';
import { type Call, wholeStateOf } from './call.js';

/** What is to be exported, with all its data at hand. */
interface Source {
  view: View;
  excluded: Excluded | undefined;
  describe: (destination: string, exported: Exported) => ExportResult;
}

function refuse(
  path: string,
  reason: string,
  hint = 'name a new archive, or a new or empty directory, outside the workspaces and the store',
): never {
  throw new EpochfsError('INVALID_PATH', `cannot export to ${path}: ${reason}`, hint);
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
async function makeDirectory(workspace: ServedWorkspace, destination: string): Promise<string> {
  checkPlace(workspace, destination);
  await fs.promises.mkdir(destination, { recursive: true }).catch((error: unknown) => {
    if (isOutOfSpace(error)) throw error;
    refuse(destination, `no directory can be made there (${messageOf(error).split(',')[0]})`);
  });
  const path = await fs.promises.realpath(destination);
  checkPlace(workspace, path);
  return path;
}

async function sourceOf(call: Call, ref: string): Promise<Source> {
  const { workspace, mount, reader } = call;
  const { record, main } = workspace;
  const { live } = mount;
  const phase = mount === main ? record.phase : 'covered';
  const checkpoint = ref === LIVE ? undefined : wholeStateOf(call, ref);
  if (!checkpoint && phase === 'importing')
    throw new EpochfsError(
      'NOT_MOUNTED',
      `${record.path} was never mounted`,
      'its files are in the directory',
    );
  const epoch = checkpoint?.epoch ?? (await freeze(live, reader));
  await workspace.remotes.fetcher.fetchTree(reader, epoch);
  const isStale = !checkpoint && phase !== 'covered';
  const notes = isStale ? [`this is the tree as it was unmounted; ${record.path} may have newer files`] : [];
  return {
    view: reader.view(epoch),
    excluded: checkpoint && Excluded.of(reader),
    describe: (destination, exported) => ({
      ok: exported.damaged.length === 0,
      ref: checkpoint?.name ?? LIVE,
      destination,
      ...exported,
      warnings: [...notes, ...exported.warnings],
    }),
  };
}

async function toDirectory({ workspace }: Call, source: Source, destination: string): Promise<ExportResult> {
  const path = await makeDirectory(workspace, destination);
  if (fs.readdirSync(path).length > 0) refuse(path, 'it is not empty');
  const exporter = new Exporter(source.view, source.excluded);
  await HostDirectory.within(path, (top) => exporter.run(top).then(() => syncFilesystem(top)));
  return source.describe(path, exporter.result);
}

function checkIsFree(path: string, force = false): void {
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (stat && !stat.isFile())
    refuse(path, 'it exists, and is no file', 'choose another name, or end it in a slash for a directory');
  if (stat && !force) refuse(path, 'it exists', 'choose another name, or add --force to replace it');
}

/** It gets its name only when it is whole and on the disk. Only its owner can read it, since it may hold private files. */
async function toArchive(call: Call, source: Source, params: Params<'export'>): Promise<ExportResult> {
  const destination = resolve(params.destination);
  checkPlace(call.workspace, destination);
  const directory = await makeDirectory(call.workspace, dirname(destination));
  const [path, draft] = [
    join(directory, basename(destination)),
    join(directory, `.epochfs-export-${randomUUID()}`),
  ];
  checkIsFree(path, params.force);
  const archiver = new Archiver(source.view, source.excluded);
  const file = await fs.promises.open(draft, 'wx', 0o600).catch((error: unknown) => {
    if (isOutOfSpace(error)) throw error;
    refuse(path, `no file can be made there (${messageOf(error).split(',')[0]})`);
  });
  try {
    const write = (blocks: AsyncIterable<Buffer>): Promise<void> => fs.promises.writeFile(file, blocks);
    await (params.archive === 'gzip'
      ? pipeline(archiver.blocks(), createGzip(), write)
      : write(archiver.blocks()));
    await file.sync();
    call.reader.requireUnpurged();
    call.requester.commit();
    checkIsFree(path, params.force);
    fs.renameSync(draft, path);
    syncPath(directory);
  } finally {
    await file.close().finally(() => fs.rmSync(draft, { force: true }));
  }
  return source.describe(path, archiver.result);
}

export async function exportTree(call: Call, params: Params<'export'>): Promise<ExportResult> {
  const source = await sourceOf(call, params.ref);
  return params.archive
    ? toArchive(call, source, params)
    : toDirectory(call, source, resolve(params.destination));
}

export async function streamArchive(call: Call, { ref }: Params<'archive'>): Promise<null> {
  const { view, excluded, describe } = await sourceOf(call, ref);
  const archiver = new Archiver(view, excluded);
  for await (const block of archiver.blocks()) await call.emit(block);
  await call.emit(describe('-', archiver.result));
  return null;
}
