/** Makes a command from an operation's declaration: its summary, its arguments and its flags. */
import { Argument, type Command, Option } from 'commander';
import type { Field, FieldKind } from '../api/fields.js';
import { fieldsOf, spelled } from '../api/operation.js';
import type { Input, OperationName } from '../api/operations/index.js';
import { declarationOf } from '../sdk/declarations.js';
import type { Workspace } from '../sdk/workspace.js';
import { EpochfsError, messageOf } from '../system/errors.js';
import { addWorkspaceCommand, type CommonOptions, explain, openWorkspace, pathsFrom } from './command.js';
import { eachNonEmpty, hostPath, nonBlank, oneOf, positiveInteger, wholeNumber } from './values.js';

type Key<Name extends OperationName> = keyof Input<Name> & string;
type Parser = (value: string, earlier: never) => unknown;

export interface Usage<Name extends OperationName> {
  /** These two default to the operation's. */
  name?: string;
  summary?: string;
  /** What its own help says after the summary. */
  details?: string;
  examples: string[];
  /** What `-w` means, if not the usual. */
  workspaceHelp?: string;
  /** The fields that it takes by position. The others become flags. */
  operands?: Key<Name>[];
  /** The fields that it does not offer, or reads in a way of its own. */
  omit?: Key<Name>[];
}

export interface Invocation<Name extends OperationName, Flags = object> {
  command: Command;
  /** The flags that are no fields of the operation are read here. */
  flags: CommonOptions & Flags;
  /** The fields, with paths as they were typed. */
  given: Input<Name>;
  /** The fields, with paths as this workspace takes them. */
  inputFor: (workspace: Workspace) => Input<Name>;
}

/** What stands for each kind's value in the help, and how the value is read. */
const KINDS: Record<Exclude<FieldKind, 'flag' | 'pids'>, [placeholder: string, parse?: Parser]> = {
  integer: ['<n>', wholeNumber],
  seconds: ['<seconds>'],
  duration: ['<age>'],
  json: ['<json>'],
  text: ['<text>'],
  word: ['<text>', nonBlank],
  words: ['<text>', (value, earlier: string[] = []) => [...earlier, nonBlank(value)]],
  choice: ['<name>'],
  ref: ['<ref>', nonBlank],
  session: ['<id>', nonBlank],
  path: ['<path>', nonBlank],
  paths: ['<paths...>', eachNonEmpty],
  directory: ['<dir>', hostPath],
};

function described<T extends Argument | Option>(
  Kind: new (usage: string, help: string) => T,
  usage: string,
  field: Field,
): T {
  const { kind, help, choices, min } = field;
  const notes = [
    kind === 'words' && '; repeatable',
    field.default !== undefined && ` (default: ${field.default as string})`,
  ];
  const made = new Kind(usage, [help, ...notes].filter(Boolean).join(''));
  const parse = kind === 'integer' && min === 1 ? positiveInteger : KINDS[kind as 'text']?.[1];
  if (choices) oneOf(made, choices);
  else if (parse) made.argParser(parse as (value: string) => unknown);
  return made;
}

/** The parser cannot wait for a library to load, so a duration is read once it has finished. */
function readAfterParsing(command: Command, option: Option, kind: 'duration' | 'seconds'): void {
  command.hook('preAction', async () => {
    const text = command.getOptionValue(option.attributeName()) as string | undefined;
    if (text === undefined) return;
    const parse = (await import('./time-values.js'))[kind];
    try {
      command.setOptionValue(option.attributeName(), parse(text));
    } catch (error) {
      command.error(`error: option '${option.flags}' argument '${text}' is invalid. ${messageOf(error)}`);
    }
  });
}

function optionOf(key: string, field: Field): Option {
  const value = field.kind === 'flag' ? '' : ` ${KINDS[field.kind as 'text'][0]}`;
  return described(Option, field.flag ?? `--${spelled(key, '-')}${value}`, field);
}

function argumentOf(key: string, field: Field): Argument {
  const name = field.kind === 'paths' ? `${key}...` : key;
  return described(Argument, field.required ? `<${name}>` : `[${name}]`, field);
}

export function parseJson(flag: string, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text.trim());
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `--${flag} is not JSON: ${messageOf(error)}`,
      `give it like this: --${flag} '{"tool":"write"}'`,
    );
  }
}

function inWorkspace(workspace: Workspace, { kind }: Field, value: unknown): unknown {
  if (value === undefined || (kind !== 'path' && kind !== 'paths')) return value;
  const paths = pathsFrom(workspace, [value as string].flat());
  return kind === 'path' ? paths[0] : paths;
}

export function addOperation<Name extends OperationName, Flags = object>(
  parent: Command,
  operation: Name,
  {
    name = operation,
    summary = declarationOf(operation).summary,
    details,
    examples,
    workspaceHelp,
    operands = [],
    omit = [],
  }: Usage<Name>,
  action: (invocation: Invocation<Name, Flags>) => Promise<void>,
): Command {
  const command = addWorkspaceCommand(parent, name, summary, examples, workspaceHelp);
  if (details) explain(command, details);
  const fields = new Map(
    fieldsOf(declarationOf(operation), 'cli').filter(([key]) => !omit.includes(key as Key<Name>)),
  );
  const readers = new Map<string, () => unknown>();
  for (const [at, key] of operands.entries()) {
    command.addArgument(argumentOf(key, fields.get(key)!));
    readers.set(key, () => command.processedArgs[at]);
  }
  for (const [key, field] of [...fields].filter(([key]) => !readers.has(key))) {
    const option = optionOf(key, field);
    const read = (): unknown => command.getOptionValue(option.attributeName());
    command.addOption(option);
    if (field.kind === 'duration' || field.kind === 'seconds') readAfterParsing(command, option, field.kind);
    readers.set(key, field.kind === 'json' ? () => parseJson(option.name(), read() as string) : read);
  }
  return command.action(() => {
    const values = [...readers].map(([key, read]) => [key, read()] as const);
    const input = (convert: (field: Field, value: unknown) => unknown): Input<Name> =>
      Object.fromEntries(
        values.map(([key, value]) => [key, convert(fields.get(key)!, value)]),
      ) as Input<Name>;
    return action({
      command,
      flags: command.opts(),
      given: input((_, value) => value),
      inputFor: (workspace) => input((field, value) => inWorkspace(workspace, field, value)),
    });
  });
}

/** For the usual command, which works in the workspace that `-w` or the current directory names. */
export function inOpenWorkspace<Name extends OperationName, Flags = object>(
  action: (workspace: Workspace, input: Input<Name>, flags: CommonOptions & Flags) => Promise<void>,
): (invocation: Invocation<Name, Flags>) => Promise<void> {
  return async ({ flags, inputFor }) => {
    const workspace = await openWorkspace(flags);
    await action(workspace, inputFor(workspace), flags);
  };
}
