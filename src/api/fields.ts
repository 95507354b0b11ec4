/**
 * The kinds of input that an operation can take. A field is plain data, so that a command can read it without
 * loading the validator; `schemas.ts` says what each kind accepts.
 */

/**
 * Who is offered an operation or a field.
 * - `anyone`: every surface.
 * - `user`: the commands and the SDK, but neither an agent's tools nor the HTTP API.
 * - `programs`: the SDK and the HTTP API.
 * - `sdk`: the SDK alone, for what only a program on this machine can mean.
 * - `internal`: only epochfs's own code.
 */
export type Callers = 'anyone' | 'user' | 'programs' | 'sdk' | 'internal';

export interface FieldOptions {
  required?: true;
  /** The server fills this in. */
  default?: unknown;
  /** The default is `anyone`. */
  callers?: Callers;
  /** How the command line spells it, if not as `--its-name`. */
  flag?: string;
  /** For a number, its range; for a list, its length. */
  min?: number;
  max?: number;
  /** For text and JSON. */
  maxBytes?: number;
  choices?: readonly string[];
}

/** The value that each kind of field holds. */
interface Values {
  flag: boolean;
  integer: number;
  seconds: number;
  /** Such as `7d`, `1h30m` or `never`. */
  duration: string;
  /** Anything that JSON can hold. */
  json: unknown;
  /** It may be empty. */
  text: string;
  /** Text that is not blank. */
  word: string;
  words: string[];
  choice: string;
  ref: string;
  session: string;
  /** In the workspace: absolute, or relative to its root. */
  path: string;
  paths: string[];
  /** An absolute path outside the workspace. */
  directory: string;
  pids: number[];
}

export type FieldKind = keyof Values;

export interface Field<Kind extends FieldKind = FieldKind> extends FieldOptions {
  kind: Kind;
  help: string;
}

export type ValueOf<F> = F extends { choices: readonly string[] }
  ? F['choices'][number]
  : F extends Field<infer Kind>
    ? Values[Kind]
    : never;

export function field<Kind extends FieldKind, const Options extends FieldOptions = Record<never, never>>(
  kind: Kind,
  help: string,
  options?: Options,
): { kind: Kind; help: string } & NoInfer<Options> {
  return { kind, help, ...options! };
}
