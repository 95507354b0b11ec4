/** The tools that a model may call, in a form that the MCP server and the native plugins share. */
import { z } from 'zod';
import type { Callers } from '../../api/fields.js';
import { type Operation, spelled } from '../../api/operation.js';
import type { FieldsFor, OperationName, Params } from '../../api/operations/index.js';
import { shapeOf } from '../../api/schemas.js';
import type { Workspace } from '../../sdk/workspace.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import { turnMetadata } from '../hooks/edges.js';
import { enclosingTurns, sessionFor, withWorkspace } from '../own-turn.js';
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
  effect: Operation['effect'];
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

/** The schema of each field that an operation offers a model. */
type ShapeOf<Name extends OperationName> = {
  [Key in Exclude<keyof Params<Name>, FieldsFor<Name, Exclude<Callers, 'anyone'>>>]-?: z.ZodType<
    Params<Name>[Key]
  >;
};

/** An operation's fields as a tool's arguments, so that a new field needs no change to its tool. */
export function argumentsOf<Name extends OperationName, Left extends keyof ShapeOf<Name> = never>(
  name: Name,
  ...without: Left[]
): Omit<ShapeOf<Name>, Left> {
  const kept = Object.entries(shapeOf(name, 'mcp')).filter(([key]) => !without.includes(key as Left));
  return Object.fromEntries(kept) as Omit<ShapeOf<Name>, Left>;
}

/**
 * A model gives the arguments in snake case, and `run` gets them as the definition spells them. A misspelt one is
 * refused, not dropped: without its `paths`, a rollback would take everything.
 */
export function workspaceTool<In extends z.ZodRawShape, Out extends z.ZodRawShape>(
  definition: Definition<In, Out>,
): Tool {
  const workspace = z
    .string()
    .min(1)
    .optional()
    .describe('An absolute path or an id, if not the present workspace');
  const fields = Object.entries(definition.input);
  return {
    ...definition,
    input: z.strictObject({
      ...Object.fromEntries(fields.map(([key, schema]) => [spelled(key, '_'), schema])),
      workspace,
    }),
    output: z.object(definition.output),
    run(args: Record<string, unknown> & { workspace?: string }, caller) {
      const given = Object.fromEntries(fields.map(([key]) => [key, args[spelled(key, '_')]]));
      return withWorkspace(args.workspace ?? caller.directory, (open) => {
        const run = (): Promise<object> =>
          definition.run(given as z.output<z.ZodObject<In>>, { ...caller, workspace: open });
        // One that runs commands stops them itself, and then has a fork to close.
        return caller.signal && !definition.runsCommands ? open.client.until(caller.signal, run) : run();
      });
    },
  };
}

/** The sessions whose open turns the caller works in: its hooks' before that of an `epochfs run` around it. */
export async function ownTurnsOf({ workspace, session }: Scope): Promise<string[]> {
  const enclosing = enclosingTurns(await workspace.openTurns());
  const hooked = enclosing.filter((turn) => turnMetadata(turn.start));
  return [
    ...hooked.filter((turn) => !session || turn.session === sessionFor(session)),
    ...enclosing.filter((turn) => !hooked.includes(turn)),
  ].map((turn) => turn.session);
}

/** The caller's session, if it has a turn open in this workspace. */
export async function ownSession(scope: Scope): Promise<string | undefined> {
  return (await ownTurnsOf(scope))[0];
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
