import { type Command, Option } from 'commander';
import { openWorkspace, report } from '../command.js';
import { refuseList } from '../habits.js';
import type { CommandJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { patternsFrom } from '../rules.js';
import { done, plain, warn } from '../terminal.js';

const DETAILS = `They work as usual, and a fork starts with them. But no checkpoint keeps their old versions, no diff shows
them, and no rollback or undo touches them. What checkpoints held before the rule stays, unless you
add --forget. Patterns are as for protect, and \`epochfs du\` suggests some.`;

async function exclude({ command, flags, given }: Invocation<'exclude', { list?: boolean }>): Promise<void> {
  refuseList(command);
  if (Boolean(flags.list) === command.args.length > 0) command.error('error: give either patterns or --list');
  if (given.remove && given.forget) command.error('error: give only one of --remove and --forget');
  const workspace = await openWorkspace(flags);
  if (flags.list) {
    const { patterns } = await workspace.exclusions();
    return report(flags, { patterns }, () =>
      patterns.length > 0 ? patterns.map(plain) : ['No path is excluded.'],
    );
  }
  const patterns = patternsFrom(workspace, command.args);
  const result = await workspace.exclude(patterns, given);
  result.warnings.forEach(warn);
  await report<CommandJson['exclude']>(flags, result, () => [
    done(
      `${given.remove ? 'History is kept again of' : 'No history is kept of'}: ${plain(patterns.join(', '))}`,
    ),
    ...(given.forget ? ['The old versions are let go too. `epochfs gc` frees their space now.'] : []),
  ]);
}

export function addExcludeCommand(program: Command): void {
  const examples = ['exclude target/ dev.db', 'exclude --list', 'exclude --remove target/'];
  addOperation(program, 'exclude', { details: DETAILS, examples, omit: ['patterns'] }, exclude)
    .argument('[patterns...]', "in gitignore's syntax")
    .addOption(new Option('--list', 'show the rules').conflicts(['remove', 'forget']));
}
