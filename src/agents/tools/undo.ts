/** The tools that restore files, and their preview. */
import { z } from 'zod';
import { type Input, operations } from '../../api/operations/index.js';
import type { Effects, LockedFile, UndoResult, WorktreeChanges } from '../../api/results/index.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { describeHolder } from '../../system/processes.js';
import { fitting, MAIN_BYTES, SIDE_BYTES } from './bounds.js';
import { changeRow, changeShape, headMoveText, somePaths } from './shapes.js';
import { argumentsOf, ownTurnsOf, type Scope, type Tool, workspaceTool } from './tool.js';

const effectsShape = z.object({
  target: z.string().nullable().describe('The checkpoint that the files go to'),
  changes: z.array(changeShape).describe('What happens to the files. It may be only the first of `changed`.'),
  changed: z.int(),
  dropped_turns: z.array(z.object({ session: z.string(), turn: z.int() })),
  overwritten: z.array(z.string()).describe("The first of the paths where others' edits are taken back"),
  conflicts: z.array(z.string()).describe('The first of the paths that need `force`'),
  merged: z.array(z.string()).optional().describe("The first of the files in which others' lines stay"),
  marked: z.array(z.string()).optional().describe('The first of the files that have conflict markers now'),
  kept: z
    .array(z.string())
    .optional()
    .describe('Ignored paths and repositories that stay, because others have changed them'),
  left: z.array(z.string()).optional().describe('The first of the files that others wrote during the turn'),
  everyone_since: z.string().optional().describe("Everyone's changes since this checkpoint go back"),
  git: z
    .array(z.string())
    .optional()
    .describe('The refs that the turn changed. They stay unless `git` is set.'),
  stuck_in_git: z.array(z.string()).optional().describe('Refs that only a rollback to `target` brings back'),
  locked: z
    .array(z.string())
    .optional()
    .describe('The first of the files that a running program has locked, which need `force`'),
  saved: z.string().optional().describe('The checkpoint that was first taken of unsaved work'),
  head_moved: z.string().optional().describe("How git's HEAD differs"),
});

const worktreesShape = z.object({
  orphaned_worktrees: z.array(z.string()).optional().describe('Linked worktrees that git no longer knows'),
  revived_worktrees: z.array(z.string()).optional().describe('Linked worktrees that git knows again'),
});

function listed(paths: string[] = []): string[] | undefined {
  return paths.length > 0 ? somePaths(paths) : undefined;
}

function worktreeFields({ orphaned, revived }: WorktreeChanges): z.input<typeof worktreesShape> {
  return { orphaned_worktrees: listed(orphaned), revived_worktrees: listed(revived) };
}

function effectsOf(
  result: Effects & Partial<UndoResult> & { locked?: LockedFile[] },
): z.input<typeof effectsShape> {
  return {
    target: result.target ?? null,
    changes: fitting(result.changes.map(changeRow), MAIN_BYTES / 2),
    changed: result.changes.length,
    dropped_turns: fitting(result.droppedTurns, SIDE_BYTES),
    overwritten: somePaths(result.overwritten.map(({ path }) => path)),
    conflicts: somePaths(result.conflicts ?? []),
    merged: listed(result.merged),
    marked: listed(result.marked),
    kept: listed(result.kept),
    left: listed(result.left),
    everyone_since: result.everyone?.since,
    git: listed(result.git),
    stuck_in_git: listed(result.stuckInGit),
    locked: listed(result.locked?.map((file) => `${file.path}: ${describeHolder(file)}`)),
    saved: result.saved ?? undefined,
    head_moved: headMoveText(result.headMoved ?? null),
  };
}

const force = z
  .boolean()
  .optional()
  .describe("Go on despite conflicts, locked files or another session's open turn. Ask the user first.");
const session = z
  .string()
  .min(1)
  .optional()
  .describe('Whose changes. The default is yours, if you have a session.');
const { ref, paths } = argumentsOf('revert');

/** The server's hints are for the user, who may decide alone what to overwrite. */
function askingTheUser(error: unknown): never {
  const code = codeOf(error);
  if (code !== 'CONFLICT' && code !== 'TURN_OPEN' && code !== 'BUSY') throw error;
  const hint =
    code === 'BUSY'
      ? 'that program must stop first; if the user agrees to change its files under it, call again with force'
      : 'if the user agrees to take that work back too, call again with force; it is saved first';
  throw new EpochfsError(code, messageOf(error), hint);
}

/** A tool runs inside the caller's turn, which must not stop it. */
async function step(
  scope: Scope,
  name: 'undo' | 'redo',
  input: Input<'undo'>,
): Promise<z.input<typeof effectsShape>> {
  const ownTurns = await ownTurnsOf(scope);
  const call = scope.workspace.client.call(name, {
    ...input,
    session: input.session ?? ownTurns[0],
    ownTurns,
  });
  return effectsOf(await call.catch(askingTheUser));
}

export const preview = workspaceTool({
  name: 'preview',
  title: 'Preview going back',
  description:
    'Shows what `rollback`, `undo` or `redo` would do with the same arguments, and changes nothing.',
  effect: 'reads',
  input: {
    action: z.enum(['rollback', 'undo', 'redo']).default('rollback'),
    ref: ref.optional(),
    paths,
    ...argumentsOf('undo', 'preview', 'force'),
    steps: z.int().min(1).optional(),
    session,
  },
  output: { ...effectsShape.shape, ...worktreesShape.shape },
  async run({ action, ref, paths, ...input }, scope) {
    const { workspace } = scope;
    if (action !== 'rollback' && !ref && !paths) return step(scope, action, { ...input, preview: true });
    if (action !== 'rollback' || !ref || Object.values(input).some((value) => value !== undefined)) {
      const hint = 'a rollback needs ref, and may have paths; the other arguments are for undo and redo';
      throw new EpochfsError('INVALID_ARGUMENT', `these are not the arguments of ${action}`, hint);
    }
    if (paths) return effectsOf(await workspace.revert(ref, { paths, preview: true }));
    const result = await workspace.previewRollback(ref);
    return { ...worktreeFields(result.worktrees), ...effectsOf({ ...result, headMoved: result.headMove }) };
  },
});

export const rollback = workspaceTool({
  name: 'rollback',
  title: 'Roll back to a checkpoint',
  description:
    'Takes the whole workspace back to a checkpoint, with `.git`, ignored files and everyone\'s edits. With `paths` it restores only those and leaves `.git` alone; `["."]` is every file. The present state is saved first and later checkpoints stay. To take back your own last turn, prefer `undo`.',
  effect: operations.rollback.effect,
  input: { ref, paths, force },
  output: {
    ...effectsShape.partial().shape,
    ...worktreesShape.shape,
    target: effectsShape.shape.target,
    changed: z.int().describe('Without `paths`, it also counts what differs only in its times'),
    previous: z.string().optional().describe('Roll back to this checkpoint to return'),
  },
  async run({ ref, paths, force }, scope) {
    const [{ client }, ownTurns] = [scope.workspace, await ownTurnsOf(scope)];
    if (paths)
      return effectsOf(await client.call('revert', { ref, paths, force, ownTurns }).catch(askingTheUser));
    const { target, previous, changed, saved, headMove, worktrees } = await client
      .call('rollback', { ref, force, ownTurns, whenIdle: !force })
      .catch(askingTheUser);
    return {
      ...worktreeFields(worktrees),
      target,
      previous,
      changed,
      saved: saved ?? undefined,
      head_moved: headMoveText(headMove),
    };
  },
});

function stepTool(name: 'undo' | 'redo', title: string, description: string): Tool {
  return workspaceTool({
    name,
    title,
    description,
    effect: operations[name].effect,
    input: { ...argumentsOf(name, 'preview'), session, force },
    output: effectsShape.shape,
    run: (input, scope) => step(scope, name, input),
  });
}

export const undo = stepTool(
  'undo',
  'Undo the last step',
  "Takes back one turn or merge, and keeps everyone else's edits, also in the same file. If you have a session, that is this turn, or else your last one. Without one it is the last turn or merge; but if there is none, or the files have changed since a later checkpoint of the user's, everyone's changes since the checkpoint go back instead, the user's too. Git commits stay unless `git` is set, and the present state is saved first.",
);

export const redo = stepTool(
  'redo',
  'Redo what was undone',
  'Reverses the latest undo or rollback, and keeps what has been done since.',
);
