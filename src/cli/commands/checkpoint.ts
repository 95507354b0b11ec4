import type { Command } from 'commander';
import { looksLikeId } from '../../home/paths.js';
import { checkName } from '../../history/checkpoint.js';
import { type CheckpointInfo, type CheckpointOptions, EpochfsError, Workspace } from '../../sdk/index.js';
import { codeOf, messageOf } from '../../system/errors.js';
import {
  addWorkspaceCommand,
  atMostOne,
  type CommonOptions,
  eachNonEmpty,
  exactlyOne,
  nonBlank,
  openWorkspace,
  pathsFrom,
  report,
  workspacesInScope,
} from '../command.js';
import { checkpointShape } from '../shapes.js';
import { done, plain, warn } from '../terminal.js';
import { mountWorkspace } from './mount.js';

interface CheckpointFlags extends CommonOptions {
  snapshot?: string;
  message?: string;
  metadata?: string;
  pin?: boolean;
  session?: string;
  only?: string[];
}

export function parseMetadata(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text.trim());
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `--metadata is not JSON: ${messageOf(error)}`,
      `give it like this: --metadata '{"tool":"write"}'`,
    );
  }
}

/** With a named directory that is not mounted, this mounts it first. */
export async function checkpointIn(
  directory: string | undefined,
  options: CheckpointOptions,
): Promise<[Workspace, CheckpointInfo]> {
  if (options.name !== undefined) checkName(options.name);
  const workspace = await openWorkspace({ workspace: directory }).catch((error: unknown) => {
    if (directory === undefined || codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    if (looksLikeId(directory)) throw error;
    return Workspace.create(directory);
  });
  options = { ...options, only: options.only && pathsFrom(workspace, options.only) };
  const { warning, ...checkpoint } = await workspace.checkpoint(options).catch(async (error: unknown) => {
    if (directory === undefined || codeOf(error) !== 'NOT_MOUNTED') throw error;
    await mountWorkspace(workspace);
    return workspace.checkpoint(options);
  });
  if (warning) warn(warning);
  return [workspace, checkpoint];
}

/** Across workspaces only a whole name counts: a prefix could delete what nobody meant. */
export async function ownerOf(workspaces: Workspace[], name: string): Promise<Workspace> {
  const owners: Workspace[] = [];
  for (const workspace of workspaces) {
    const checkpoints = await workspace.list().catch(() => []);
    if (checkpoints.some((checkpoint) => checkpoint.name === name)) owners.push(workspace);
  }
  if (owners.length === 1) return owners[0]!;
  if (owners.length === 0)
    throw new EpochfsError(
      'CHECKPOINT_NOT_FOUND',
      `checkpoint not found: ${name}`,
      '`epochfs list` shows the checkpoints',
    );
  const paths = owners
    .map(({ path }) => path)
    .sort()
    .join(', ');
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `checkpoint '${name}' exists in several workspaces: ${paths}`,
    'pick one with -w',
  );
}

export function addCheckpointCommands(program: Command): void {
  addWorkspaceCommand(program, 'checkpoint', 'Name the present state, so that you can return to it', [
    'checkpoint',
    'checkpoint before-refactor -m "tests pass"',
    `checkpoint -w ~/code/app -s turn-3 --metadata '{"turn":3}'`,
  ])
    .alias('cp')
    .argument('[name]', 'generated if left out', nonBlank)
    .option('-s, --snapshot <name>', 'the name, as an option', nonBlank)
    .option('-m, --message <text>', 'what it is')
    .option('--metadata <json>', 'any JSON to keep with it')
    .option('--pin', 'protect it from deletion')
    .option('--session <id>', 'the session that it belongs to', nonBlank)
    .option('--only <paths...>', 'a revert to it touches only these', eachNonEmpty)
    .action(async (name: string | undefined, flags: CheckpointFlags, command: Command) => {
      const { snapshot, message, metadata, pin, session, only } = flags;
      const options = {
        name: atMostOne(command, 'NAME and -s', [name, snapshot]),
        message,
        metadata: parseMetadata(metadata),
        pin,
        session,
        only,
      };
      const [workspace, checkpoint] = await checkpointIn(flags.workspace, options);
      await report(flags, checkpointShape(workspace, checkpoint), () => [
        done(`Checkpoint created: ${plain(checkpoint.name)}`),
      ]);
    });

  addWorkspaceCommand(program, 'delete', 'Delete a checkpoint', [
    'delete before-refactor',
    'delete -s release --force',
  ])
    .argument('[ref]', 'a name, a unique prefix, or latest', nonBlank)
    .option('-s, --snapshot <ref>', 'the checkpoint, as an option', nonBlank)
    .option('--force', 'delete it even if it is pinned')
    .action(
      async (
        given: string | undefined,
        flags: CommonOptions & { snapshot?: string; force?: boolean },
        command: Command,
      ) => {
        const ref = exactlyOne(command, 'REF or -s', [given, flags.snapshot]);
        const workspace = await openWorkspace(flags).catch(async (error: unknown) => {
          if (flags.workspace !== undefined) throw error;
          return ownerOf(await workspacesInScope({ all: true }), ref);
        });
        const { name } = await workspace.delete(ref, { force: flags.force });
        await report(flags, { deleted: name, workspace: workspace.path, wsId: workspace.id }, () => [
          done(`Deleted: ${plain(name)}`),
        ]);
      },
    );
}
