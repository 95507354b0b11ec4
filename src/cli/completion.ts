/** Answers the scripts of `epochfs completion`, each time that Tab is pressed. */
import { basename, relative } from 'node:path';
import type { Argument, Command, Option } from 'commander';
import { LATEST } from '../api/names.js';
import { currentDirectory } from '../home/paths.js';
import { Workspace } from '../sdk/workspace.js';
import type { Shell } from './commands/completion.js';
import { plain, print } from './terminal.js';

/** Tells the script to complete the names of files. */
const FILES = '__tabtab_complete_files__';

/** What the words before the cursor come to. */
interface Position {
  command: Command;
  /** The flag whose value comes next. */
  pending?: Option;
  operands: number;
  afterDashes: boolean;
  workspace?: string;
}

type Source = (workspace: Workspace, word: string) => Promise<string[]>;

async function checkpoints(workspace: Workspace): Promise<string[]> {
  const all = await workspace.list();
  return [LATEST, ...all.flatMap(({ name, handoff }) => [name, handoff?.label ?? name])];
}

async function sessions(workspace: Workspace): Promise<string[]> {
  return (await workspace.sessions()).map(({ id }) => id);
}

async function forks(workspace: Workspace, word: string): Promise<string[]> {
  const paths = (await workspace.status()).forks.map(({ path }) => path);
  return word.startsWith('/') ? paths : paths.map((path) => relative(currentDirectory(), path));
}

/** By how the help writes the flag or the argument. */
const SOURCES: [RegExp, Source][] = [
  [/<ref>$|^\w+ (ref|good|bad)$|^diff operands$/, checkpoints],
  [/--session <id>$/, sessions],
  [/^merge fork\|ref$|^unmount dir$/, forks],
];

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ short, long }) => flag === short || flag === long);
}

function positionAfter(program: Command, words: string[]): Position {
  const at: Position = { command: program, operands: 0, afterDashes: false };
  for (const word of words) {
    const { command, pending } = at;
    const subcommand = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
    const option = optionOf(command, word);
    if (pending?.long === '--workspace') at.workspace = word;
    if (at.afterDashes || word === '--') at.afterDashes = true;
    else if (word.startsWith('-')) at.pending = option?.required ? option : undefined;
    else if (pending) at.pending = pending.variadic ? pending : undefined;
    else if (subcommand) at.command = subcommand;
    else if (word !== 'help' || command !== program) at.operands++;
  }
  return at;
}

function argumentAt({ command: { registeredArguments: all }, operands }: Position): Argument | undefined {
  return all[operands] ?? all.find(({ variadic }) => variadic);
}

async function valuesAt(at: Position, word: string): Promise<string[]> {
  const taker = at.pending ?? argumentAt(at);
  if (taker?.argChoices) return taker.argChoices;
  const usage = at.pending?.flags ?? `${at.command.name()} ${taker?.name()}`;
  const [, source] = SOURCES.find(([pattern]) => pattern.test(usage)) ?? [];
  if (!source) return [];
  const workspace = await Workspace.open(at.workspace);
  return source(workspace, word).finally(() => workspace.close());
}

async function candidatesAt(at: Position, word: string): Promise<string[]> {
  const { command, pending, afterDashes } = at;
  const help = command.createHelp();
  if (afterDashes) return [];
  if (word.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (!pending && command.commands.length > 0) return help.visibleCommands(command).map((one) => one.name());
  // A message would land in the middle of the line that is being typed.
  return valuesAt(at, word).catch(() => []);
}

/** Bash puts an answer on the line as it is, and zsh takes a colon for the start of a description. */
const SPECIAL: Record<Shell, RegExp | undefined> = {
  bash: /[^\p{L}\p{N}_@%+=:,./-]/gu,
  zsh: /[\\:]/g,
  fish: undefined,
};

function unquoted(word: string): string {
  return word.replace(/\\(.)|["']/g, '$1');
}

/** `words` ends with the one at the cursor. */
async function answer(program: Command, shell: Shell, words: string[]): Promise<string[]> {
  const [, flag, word] = /^(?:(--[\w-]+)=)?(.*)$/s.exec(words.at(-1) ?? '')! as string[];
  const at = positionAfter(program, [...words.slice(1, -1), ...(flag ? [flag] : [])]);
  const found = (await candidatesAt(at, word!)).filter((one) => one.startsWith(word!) && plain(one) === one);
  // Bash turns to files by itself.
  if (found.length === 0) return shell === 'bash' ? [] : [FILES];
  const [prefix, special] = [flag && shell !== 'bash' ? `${flag}=` : '', SPECIAL[shell]];
  return [...new Set(found)].map((one) => prefix + (special ? one.replace(special, '\\$&') : one));
}

export function addCompletionServer(program: Command): void {
  program.command('completion-server [words...]', { hidden: true }).action(async (words: string[]) => {
    const { COMP_CWORD = words.length - 1, SHELL = '' } = process.env;
    const typed = words.slice(0, Number(COMP_CWORD) + 1).map(unquoted);
    print(await answer(program, basename(SHELL) as Shell, typed));
  });
}
