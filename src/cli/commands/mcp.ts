import type { Command } from 'commander';
import { addWorkspaceCommand, type CommonOptions } from '../command.js';
import { standardOutput, warn } from '../terminal.js';

export function addMcpCommand(program: Command): void {
  addWorkspaceCommand(
    program,
    'mcp',
    'Give an agent these commands as MCP tools, on standard input and output',
    ['mcp', 'mcp -w ~/code/app'],
  ).action(async ({ workspace = process.cwd() }: CommonOptions) => {
    const { serveMcp } = await import('../../agents/tools/mcp.js');
    const version = program.version()!.split(' ')[1]!;
    serveMcp({
      directory: workspace,
      version,
      output: standardOutput(),
      onError: ({ message }) => warn(message),
    });
  });
}
