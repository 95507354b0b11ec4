/** What ws-ckpt's `-w` and snapshot ids mean. */
import { existsSync } from 'node:fs';
import { Option } from 'commander';
import type { ListedCheckpoint } from '../api/results/index.js';
import { mountWorkspace } from '../cli/mounting.js';
import { nonBlank, oneOf } from '../cli/values.js';
import { canonical, looksLikeId } from '../home/paths.js';
import { Workspace } from '../sdk/workspace.js';
import { codeOf, EpochfsError } from '../system/errors.js';

export interface Flags {
  workspace: string;
  format?: string;
}

/** ws-ckpt's manual also spells an id `workspace-6d5aaa`. */
function idOrPath(text: string): string {
  const id = nonBlank(text).replace(/^workspace-/, 'ws-');
  return looksLikeId(id) && !existsSync(text) ? id : text;
}

export function workspaceOption(): Option {
  return new Option('-w, --workspace <path|id>', 'the workspace').argParser(idOrPath);
}

export function formatOption(plainFormat: 'table' | 'text'): Option {
  return oneOf(new Option('--format <format>', 'how to print the result'), [plainFormat, 'json']);
}

/** A path inside a workspace does not mean that workspace: nobody who names it expects the rest to roll back. */
export async function open(named: string): Promise<Workspace> {
  const workspace = await Workspace.open(named);
  if (named === workspace.id || [named, canonical(named)].includes(workspace.path)) return workspace;
  throw new EpochfsError(
    'WORKSPACE_NOT_FOUND',
    `workspace not found: ${named} is only a part of ${workspace.path}`,
  );
}

export function openOrCreate(named: string): Promise<Workspace> {
  return looksLikeId(named) ? open(named) : Workspace.create(named);
}

export async function oneOrAll(named: string | undefined): Promise<Workspace[]> {
  return named === undefined ? Workspace.all() : [await open(named)];
}

/** ws-ckpt's workspaces are there after a reboot, so one whose mount is gone is mounted again. */
export function whileMounted<T>(workspace: Workspace, action: () => Promise<T>): Promise<T> {
  return action().catch(async (error: unknown) => {
    if (codeOf(error) !== 'NOT_MOUNTED' || (await workspace.status()).state === 'unmounted') throw error;
    await mountWorkspace(workspace);
    return action();
  });
}

export function isSnapshot({ kind }: Pick<ListedCheckpoint, 'kind'>): boolean {
  return kind !== 'safety';
}

/** A whole id, or a unique prefix. A safety checkpoint answers only to its whole name. */
export function resolveId(all: ListedCheckpoint[], id: string): ListedCheckpoint {
  const exact = all.findLast(({ name }) => name === id);
  const matches = exact ? [exact] : all.filter(isSnapshot).filter(({ name }) => name.startsWith(id));
  if (matches.length === 1) return matches[0]!;
  if (matches.length === 0) throw new EpochfsError('CHECKPOINT_NOT_FOUND', `snapshot not found: ${id}`);
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `ambiguous snapshot prefix '${id}': ${matches.length} matches`,
    'give more of the id',
  );
}
