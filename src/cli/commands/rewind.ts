import type { Command } from 'commander';
import type { RewindResult } from '../../agents/index.js';
import type { ApplyOptions } from '../../sdk/index.js';
import { shellQuote } from '../../system/shell.js';
import { addWorkspaceCommand, type CommonOptions, nonBlank, openWorkspace, report } from '../command.js';
import { plain, printError } from '../terminal.js';
import { appliedLines } from './undo.js';

function conversationLines({ conversation, resume, runtime }: RewindResult): string[] {
  const told = 'On its next turn, the model is told which files went back.';
  switch (conversation) {
    case 'forked':
      return [
        'The conversation is forked there, and the old one is kept. Quit the agent, and go on with:',
        `  ${resume!.map(shellQuote).join(' ')}`,
      ];
    case 'preview':
      return ['The conversation would be forked there.'];
    case 'unsupported':
      return [`The conversation stays as it is: ${runtime} offers no way to fork it from outside.`, told];
    case 'failed':
      return ['The conversation stays as it is.', told];
  }
}

export function addRewindCommand(program: Command): void {
  addWorkspaceCommand(program, 'rewind', "Take an agent's files and its conversation back to a turn", [
    'rewind before-turn-3',
    'rewind after-turn-2 --preview',
  ])
    .argument('<ref>', "a checkpoint at a turn's start or end", nonBlank)
    .option('--preview', 'show what would change, and change nothing')
    .option('--force', 'go on despite conflicts or an open turn')
    .action(async (ref: string, flags: CommonOptions & ApplyOptions) => {
      const { rewind } = await import('../../agents/rewind.js');
      const result = await rewind(await openWorkspace(flags), ref, flags);
      await report(flags, result, () => [
        ...appliedLines(result, `Rewound to ${plain(result.target!)}`),
        '',
        ...conversationLines(result).map(plain),
      ]);
      if (result.problem === null) return;
      printError(`cannot fork the conversation: ${result.problem}`, 'mend that, and run this command again');
      process.exitCode = 1;
    });
}
