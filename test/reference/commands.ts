/** commands.md, from the program that parses the command line. */
import { Command, type Option } from 'commander';
import { spelled } from '../../src/api/operation.js';
import { addAllCommands } from '../../src/cli/commands/all.js';
import { blocks, code, fenced, page, type Row, sentence, table } from './markdown.js';
import { declared, docOf, nameOf, textOf } from './source.js';
import { linked, types } from './types.js';

const program = new Command('epochfs').enablePositionalOptions();
addAllCommands(program);
const help = program.createHelp();

const pathOf = (command: Command) =>
  [command.parent.parent && command.parent.name(), command.name()].filter(Boolean);
const optionRow = (option: Option): Row => [code(option.flags), sentence(help.optionDescription(option))];
const common = program.commands
  .find((command) => command.name() === 'status')
  .options.slice(0, 3)
  .map(optionRow);

/** What the help says after the flags. */
function helpAfter(command: Command): { examples: string[]; notes: string[] } {
  let text = '';
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  const lines = text.slice(command.helpInformation().length).split('\n');
  return {
    examples: lines.filter((line) => line.startsWith('  ')).map((line) => line.trim()),
    notes: lines.filter((line) => /^\S/.test(line) && line !== 'Examples:'),
  };
}

function jsonOf(command: Command): string {
  const [name] = pathOf(command);
  const own = types.get('CommandJson').members.find((member) => nameOf(member) === name);
  const type = own ? textOf(own.type) : declared.get(name)?.result;
  if (!type) throw new Error(`add the command '${name}' to CommandJson in src/cli/json.ts`);
  const printed = type.replace(/\w+(?=:)/g, (key) => spelled(key, '_'));
  return type === 'never' ? '' : `JSON: ${linked(printed)}. ${own ? docOf(own) : ''}`.trim();
}

function section(command: Command): string {
  const { examples, notes } = helpAfter(command);
  const rows = [
    ...command.registeredArguments.map((one) => [code(one.name()), sentence(help.argumentDescription(one))]),
    ...command.options.map(optionRow).filter((row) => !common.some((other) => `${other}` === `${row}`)),
  ];
  const isGroup = command.commands.length > 0;
  return blocks(
    `${'#'.repeat(2 + pathOf(command).length)} ${pathOf(command).join(' ')}`,
    !isGroup && fenced('', help.commandUsage(command)),
    [sentence(command.description()), ...notes].join(' '),
    table(['Argument or flag', 'Meaning'], rows),
    pathOf(command).length === 1 && jsonOf(command),
    isGroup ? command.commands.map(section) : fenced('sh', examples.join('\n')),
  );
}

export function commandsPage(): string {
  const groups = [...new Set(program.commands.map((command) => command.helpGroup()))].map((heading) => ({
    job: heading.replace(':', ''),
    commands: program.commands.filter((command) => command.helpGroup() === heading),
  }));
  const link = (command: Command) => `[${code(command.name())}](#${command.name()})`;
  return page(
    'Commands',
    `\`epochfs COMMAND --help\` prints the same text, and \`epochfs --version\` prints the version.
[Conventions](../conventions.md) explains REFs, paths, exit codes and limits.`,
    table(
      ['Job', 'Commands'],
      groups.map(({ job, commands }) => [job, commands.map(link).join(', ')]),
    ),
    "Flags follow the command's name. Every command takes the first two of these, and those that work on a workspace the third.",
    table(['Flag', 'Meaning'], common),
    groups.map(({ job, commands }) => [`## ${job}`, commands.map(section)]),
  );
}
