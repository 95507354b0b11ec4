/** The tools that a model may call, in a form that the MCP server and the native plugins share. */
import { z } from 'zod';
import type { OpenTurn, Workspace } from '../../index.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import { enclosingTurns, sessionFor, withWorkspace } from '../own-turn.js';
import { turnMetadata } from '../hooks/turns.js';
import { clip } from './bounds.js';

/** Who calls a tool, and from where. */
export interface Caller {
  /** The workspace for a call that names none. */
  directory: string;
  /** The default is the session whose open turn belongs to this process or to one above it. */
  session?: string;
  signal?: AbortSignal;
}

export interface Tool {
  name: string;
  title: string;
  description: string;
  /** A tool that `destroys` takes away files or checkpoints, even if it saves them first. */
  effect: 'reads' | 'adds' | 'destroys';
  /** Whether it runs commands that the model chose. */
  runsCommands?: boolean;
  input: z.ZodObject;
  output: z.ZodObject;
  /** The arguments have been checked against `input`. */
  run(args: never, caller: Caller): Promise<object>;
}

/** `text` is what the model reads: the result as JSON, or the error. */
export type Outcome = { text: string; result: object } | { text: string; result?: undefined };

export interface Scope extends Caller {
  workspace: Workspace;
}

interface Definition<In extends z.ZodRawShape, Out extends z.ZodRawShape> extends Omit<
  Tool,
  'input' | 'output' | 'run'
> {
  input: In;
  output: Out;
  run(args: z.output<z.ZodObject<In>>, scope: Scope): Promise<z.input<z.ZodObject<Out>>>;
}

const ERROR_BYTES = 4000;

export const ref = z.string().min(1).describe("A checkpoint's name, a unique prefix of it, or `latest`");
export const paths = z
  .array(z.string().min(1))
  .min(1)
  .describe("Only these files and directories: absolute, or relative to the workspace's root");

/** A misspelt argument is refused, not dropped: without its `paths`, a rollback would take everything. */
export function workspaceTool<In extends z.ZodRawShape, Out extends z.ZodRawShape>(
  definition: Definition<In, Out>,
): Tool {
  const workspace = z
    .string()
    .min(1)
    .optional()
    .describe('An absolute path or an id, if not the present workspace');
  return {
    ...definition,
    input: z.strictObject({ ...definition.input, workspace }),
    output: z.object(definition.output),
    run: (args: z.output<z.ZodObject<In>> & { workspace?: string }, caller) =>
      withWorkspace(args.workspace ?? caller.directory, (open) =>
        definition.run(args, { ...caller, workspace: open }),
      ),
  };
}

/** The open turns that the caller works in, its hooks' before that of an `epochfs run` around it, and the rest. */
export async function turnsOf({
  workspace,
  session,
}: Scope): Promise<{ own: OpenTurn[]; others: OpenTurn[] }> {
  const open = await workspace.openTurns();
  const enclosing = enclosingTurns(open);
  const hooked = enclosing.filter((turn) => turnMetadata(turn.start));
  const own = [
    ...hooked.filter((turn) => !session || turn.session === sessionFor(session)),
    ...enclosing.filter((turn) => !hooked.includes(turn)),
  ];
  return { own, others: open.filter((turn) => !own.includes(turn)) };
}

/** The caller's session, if it has a turn open in this workspace. */
export async function ownSession(scope: Scope): Promise<string | undefined> {
  return (await turnsOf(scope)).own[0]?.session;
}

/** It never rejects. */
export async function callTool(tool: Tool, args: unknown, caller: Caller): Promise<Outcome> {
  try {
    const parsed = tool.input.safeParse(args ?? {});
    if (!parsed.success) throw new EpochfsError('INVALID_ARGUMENT', z.prettifyError(parsed.error));
    const result = tool.output.parse(await tool.run(parsed.data as never, caller));
    return { result, text: JSON.stringify(result) };
  } catch (error) {
    return failure(error);
  }
}

export function failure(error: unknown): Outcome {
  const { code, message, hint } = toEpochfsError(error);
  return {
    text: JSON.stringify({
      error: { code, message: clip(message, ERROR_BYTES), hint: hint && clip(hint, ERROR_BYTES) },
    }),
  };
}
