import type { Command } from 'commander';
import type { RewindResult } from '../../agents/index.js';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { shellQuote } from '../../system/shell.js';
import { appliedLines } from '../applied.js';
import { type CommonOptions, report } from '../command.js';
import { addOperation, inOpenWorkspace, type Usage } from '../operation.js';
import { plain, printError } from '../terminal.js';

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

async function rewind(
  workspace: Workspace,
  { ref, ...options }: Input<'revert'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await (await import('../../agents/rewind.js')).rewind(workspace, ref, options);
  await report(flags, result, () => [
    ...appliedLines(result, `Rewound to ${plain(result.target!)}`),
    '',
    ...conversationLines(result).map(plain),
  ]);
  if (result.problem === null) return;
  printError(`cannot fork the conversation: ${result.problem}`, 'mend that, and run this command again');
  process.exitCode = 1;
}

const DETAILS = `The files go back first. If the conversation then cannot be forked, the exit code is 1, and the
command can be run again.`;

export function addRewindCommand(program: Command): void {
  const usage: Usage<'revert'> = {
    name: 'rewind',
    summary: "Take an agent's files and its conversation back to the start or the end of a turn",
    details: DETAILS,
    examples: ['rewind before-turn-3', 'rewind after-turn-2 --session A --preview'],
    operands: ['ref'],
    omit: ['paths'],
  };
  addOperation(program, 'revert', usage, inOpenWorkspace(rewind));
}
