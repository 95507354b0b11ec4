import { Argument, type Command } from 'commander';
import { addCommand, type CommonOptions, explain, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { oneOf } from '../values.js';

const SHELLS = ['bash', 'zsh', 'fish'] as const;
export type Shell = (typeof SHELLS)[number];

/** The library's script for fish passes the words through `eval`, so a file's name could run a command. */
const FISH = `function __epochfs_complete
  set -l word (commandline -ct)
  set -l found (SHELL=fish epochfs completion-server -- (commandline -opc) "$word")
  if test "$found" = __tabtab_complete_files__
    __fish_complete_path "$word"
  else
    string join \\n -- $found
  end
end
complete -c epochfs -f -a '(__epochfs_complete)'`;

async function scriptFor(shell: Shell): Promise<string> {
  if (shell === 'fish') return FISH;
  const { getCompletionScript } = await import('@pnpm/tabtab');
  return (await getCompletionScript({ name: 'epochfs', completer: 'epochfs', shell })).trimEnd();
}

const DETAILS = `Tab then completes commands, flags, checkpoints, sessions and forks. The examples set it up for
good; zsh's must come after compinit.`;

export function addCompletionCommand(program: Command): void {
  const command = addCommand(program, 'completion', "Print a script for your shell's Tab key", [
    'completion bash >> ~/.bashrc',
    'completion zsh >> ~/.zshrc',
    'completion fish > ~/.config/fish/completions/epochfs.fish',
  ]);
  explain(command, DETAILS)
    .addArgument(oneOf(new Argument('<shell>', 'the shell'), SHELLS))
    .action(async (shell: Shell, flags: CommonOptions) => {
      const script = await scriptFor(shell);
      await report<CommandJson['completion']>(flags, { script }, () => [script]);
    });
}
