/** What a declaration says of an operation, and which surface offers what. */
import type { Callers, Field } from './fields.js';

export type Surface = 'cli' | 'sdk' | 'http' | 'mcp';

export interface Operation {
  /** One line in the imperative, with no full stop. */
  summary: string;
  /** One that `destroys` takes away files or checkpoints, even if it saves them first. */
  effect: 'reads' | 'adds' | 'destroys';
  /** The default is `anyone`. */
  callers?: Callers;
  /** Set if the SDK carries it out with other operations, so that the server has no handler for it. */
  inClient?: true;
  /** Set if the answer comes as a stream of events. */
  streams?: true;
  input: Record<string, Field>;
  /** Only its type counts. See `returns`. */
  result: unknown;
}

const SURFACES: Record<Callers, readonly Surface[]> = {
  anyone: ['cli', 'sdk', 'http', 'mcp'],
  user: ['cli', 'sdk'],
  programs: ['sdk', 'http'],
  sdk: ['sdk'],
  internal: [],
};

/** Names the type of an operation's result. */
export function returns<Result>(): Result {
  return undefined as Result;
}

export function isOffered({ callers = 'anyone' }: Operation | Field, surface: Surface): boolean {
  return SURFACES[callers].includes(surface);
}

/** Without a surface, all of them. */
export function fieldsOf({ input }: Operation, surface?: Surface): [name: string, field: Field][] {
  return Object.entries(input).filter(([, field]) => !surface || isOffered(field, surface));
}

/** `dryRun` as `dry-run` or `dry_run`. */
export function spelled(name: string, separator: '-' | '_'): string {
  return name.replace(/[A-Z]/g, (letter) => separator + letter.toLowerCase());
}
