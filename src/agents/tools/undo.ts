/** The tools that restore files, and their preview. */
import { z } from 'zod';
import type { ApplyOptions, ApplyResult, Effects, OpenTurn } from '../../sdk/index.js';
import { EpochfsError } from '../../system/errors.js';
import { fitting, MAIN_BYTES, SIDE_BYTES } from './bounds.js';
import { changeRow, changeShape, headMoveText, somePaths } from './shapes.js';
import { ownSession, paths, ref, type Scope, type Tool, turnsOf, workspaceTool } from './tool.js';

const effectsShape = z.object({
  target: z.string().nullable().describe('The checkpoint that the files go to'),
  changes: z.array(changeShape).describe('What happens to the files. It may be only the first of `changed`.'),
  changed: z.int(),
  dropped_turns: z.array(z.object({ session: z.string(), turn: z.int() })),
  overwritten: z.array(z.string()).describe("The first of the paths where others' edits are taken back"),
  conflicts: z.array(z.string()).describe('The first of the paths that need `force`'),
  saved: z.string().optional().describe('The checkpoint that was first taken of unsaved work'),
  head_moved: z.string().optional().describe("How git's HEAD differs"),
});

const force = z
  .boolean()
  .default(false)
  .describe("Go on despite conflicts or another session's open turn. Ask the user first.");
const stepping = {
  steps: z.int().min(1).max(100).default(1),
  session: z
    .string()
    .min(1)
    .optional()
    .describe('Whose changes. The default is yours, if you have a session.'),
};

function effectsOf(result: Effects & Partial<ApplyResult>): z.input<typeof effectsShape> {
  return {
    target: result.target ?? null,
    changes: fitting(result.changes.map(changeRow), MAIN_BYTES / 2),
    changed: result.changes.length,
    dropped_turns: fitting(result.droppedTurns, SIDE_BYTES),
    overwritten: somePaths(result.overwritten.map(({ path }) => path)),
    conflicts: somePaths(result.conflicts ?? []),
    saved: result.saved ?? undefined,
    head_moved: headMoveText(result.headMoved ?? null),
  };
}

/**
 * A tool runs inside the caller's turn, and only `force` gets past an open turn. It would get past
 * conflicts and others' turns too, so it is used only when there are none.
 */
async function despiteOwnTurn(
  scope: Scope,
  { session, force }: { session?: string; force: boolean },
  apply: (options: ApplyOptions) => Promise<ApplyResult>,
): Promise<ApplyResult> {
  const { own, others } = await turnsOf(scope);
  const blocks = (turn: OpenTurn): boolean => turn.session === (session ?? turn.session);
  if (force || !own.some(blocks) || others.some(blocks)) return apply({ force });
  const { conflicts } = await apply({ preview: true });
  if (conflicts.length === 0) return apply({ force: true });
  throw new EpochfsError(
    'CONFLICT',
    `nothing was changed, because someone else also changed ${JSON.stringify(somePaths(conflicts))}`,
    'if the user agrees to overwrite that, call again with force; it is saved first',
  );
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
    paths: paths.optional(),
    steps: stepping.steps.unwrap().optional(),
    session: stepping.session,
  },
  output: effectsShape.shape,
  async run({ action, ref, paths, steps, session }, scope) {
    const { workspace } = scope;
    if (action !== 'rollback' && !ref && !paths) {
      session ??= await ownSession(scope);
      return effectsOf(await workspace[action]({ steps, session, preview: true }));
    }
    if (action !== 'rollback' || !ref || steps || session) {
      const hint = 'a rollback needs ref, and may have paths; undo and redo may have steps and session';
      throw new EpochfsError('INVALID_ARGUMENT', `these are not the arguments of ${action}`, hint);
    }
    if (paths) return effectsOf(await workspace.revert(ref, { paths, preview: true }));
    const result = await workspace.previewRollback(ref);
    return effectsOf({ ...result, headMoved: result.headMove });
  },
});

export const rollback = workspaceTool({
  name: 'rollback',
  title: 'Roll back to a checkpoint',
  description:
    'Takes the whole workspace back to a checkpoint, with `.git`, ignored files and everyone\'s edits. With `paths` it restores only those and leaves `.git` alone; `["."]` is every file. The present state is saved first and later checkpoints stay. To take back your own last turn, prefer `undo`.',
  effect: 'destroys',
  input: { ref, paths: paths.optional(), force },
  output: {
    ...effectsShape.partial().shape,
    target: effectsShape.shape.target,
    changed: z.int(),
    previous: z.string().optional().describe('Roll back to this checkpoint to return'),
  },
  async run({ ref, paths, force }, scope) {
    const { workspace } = scope;
    if (paths)
      return effectsOf(
        await despiteOwnTurn(scope, { force }, (how) => workspace.revert(ref, { paths, ...how })),
      );
    const [other] = (await turnsOf(scope)).others;
    if (other && !force) {
      const hint = 'wait, or if the user agrees to take its work back too, call again with force';
      throw new EpochfsError('TURN_OPEN', `the session ${other.session} is in the middle of a turn`, hint);
    }
    const { saved, headMove, ...result } = await workspace.rollback(ref);
    return { ...result, saved: saved ?? undefined, head_moved: headMoveText(headMove) };
  },
});

function stepTool(name: 'undo' | 'redo', title: string, description: string): Tool {
  return workspaceTool({
    name,
    title,
    description,
    effect: 'destroys',
    input: { ...stepping, force },
    output: effectsShape.shape,
    async run({ steps, session, force }, scope) {
      session ??= await ownSession(scope);
      const apply = (how: ApplyOptions): Promise<ApplyResult> =>
        scope.workspace[name]({ steps, session, ...how });
      return effectsOf(await despiteOwnTurn(scope, { session, force }, apply));
    },
  });
}

export const undo = stepTool(
  'undo',
  'Undo the last changes',
  "Restores the files to the last checkpoint that differs from now. If you have a session, only your changes go back: those of this turn, or else of your last one; without one, everyone's do. Git commits stay, and the present state is saved first.",
);

export const redo = stepTool('redo', 'Redo what was undone', 'Reverses the latest undo or rollback.');
