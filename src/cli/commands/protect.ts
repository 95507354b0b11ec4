import { type Command, Option } from 'commander';
import type { Rules } from '../../api/results/index.js';
import { openWorkspace, report } from '../command.js';
import { refuseList } from '../habits.js';
import type { CommandJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { patternsFrom } from '../rules.js';
import { color, done, plain, warn } from '../terminal.js';

const DETAILS = `A session then gets EACCES if it writes, creates, replaces, moves, removes, links or chmods one, or
moves a directory above one. You still can. The rules hold in the forks too. A pattern with a slash
inside starts at the current directory, and one with a slash in front at the workspace's root. This
stops accidents, and is no sandbox.`;

function ruleLines({ patterns, sessions }: Rules): string[] {
  const lines = [
    ...patterns.map(plain),
    ...sessions.flatMap(({ id, patterns }) =>
      patterns.map((pattern) => `${plain(pattern)}  ${color.dim(`(session ${plain(id)})`)}`),
    ),
  ];
  return lines.length > 0 ? lines : ['No path is protected.'];
}

async function protect({ command, flags, given }: Invocation<'protect', { list?: boolean }>): Promise<void> {
  refuseList(command);
  if (Boolean(flags.list) === command.args.length > 0) command.error('error: give either patterns or --list');
  const workspace = await openWorkspace(flags);
  if (flags.list) return workspace.rules().then((rules) => report(flags, rules, () => ruleLines(rules)));
  const patterns = patternsFrom(workspace, command.args);
  const result = await workspace.protect(patterns, given);
  result.warnings.forEach(warn);
  await report<CommandJson['protect']>(flags, result, () => [
    done(`${given.remove ? 'No longer protected' : 'Protected'}: ${plain(patterns.join(', '))}`),
  ]);
}

export function addProtectCommand(program: Command): void {
  const examples = ["protect .env 'migrations/*.sql'", 'protect --list', 'protect --remove .env'];
  addOperation(program, 'protect', { details: DETAILS, examples, omit: ['patterns'] }, protect)
    .argument('[patterns...]', "in gitignore's syntax")
    .addOption(new Option('--list', 'show the rules').conflicts(['remove', 'session']));
}
