import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { addCommand, explain } from '../command.js';
import { printJson } from '../terminal.js';
import { nonBlank } from '../values.js';

const DETAILS = `The name skill takes the request as plain text instead. The exit code is 1 for a malformed event or
bad usage, and otherwise 0, even if nothing could be recorded. It is never 2, which harnesses take
as an order to stop.`;

export function addHookCommand(program: Command): void {
  const summary = "Record an agent's event, given as JSON on standard input";
  explain(addCommand(program, 'hook', summary, ['hook claude-code < event.json']), DETAILS)
    .argument(
      '<name>',
      'a runtime that runs hooks, such as claude-code; a name of your own sends neutral events',
      nonBlank,
    )
    .option('--bind-only', 'before a tool, bind the process to the session, and take no checkpoint')
    // Harnesses take exit code 2 as an order to stop the agent.
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 1))
    .action(async (name: string, flags: { bindOnly?: boolean }) => {
      const { runHook } = await import('../../agents/hook.js');
      printJson(await runHook(name, new TextDecoder().decode(readFileSync(0)), flags), 0);
    });
}
