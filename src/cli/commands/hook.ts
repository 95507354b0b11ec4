import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { addCommand } from '../command.js';
import { printJson } from '../terminal.js';
import { nonBlank } from '../values.js';

export function addHookCommand(program: Command): void {
  addCommand(program, 'hook', "Record an agent's event, given as JSON on standard input", [
    'hook claude-code < event.json',
  ])
    .argument('<name>', 'claude-code, codex or gemini; any other name sends neutral events', nonBlank)
    .option('--bind-only', 'before a tool, bind the process to the session, and take no checkpoint')
    // Harnesses take exit code 2 as an order to stop the agent.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 1))
    .action(async (name: string, flags: { bindOnly?: boolean }) => {
      const { runHook } = await import('../../agents/hook.js');
      printJson(await runHook(name, new TextDecoder().decode(readFileSync(0)), flags), 0);
    });
}
