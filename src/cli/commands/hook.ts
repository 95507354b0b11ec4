import { readSync } from 'node:fs';
import type { Command } from 'commander';
import { EpochfsError } from '../../system/errors.js';
import { addCommand, explain } from '../command.js';
import { printJson } from '../terminal.js';
import { nonBlank } from '../values.js';

const DETAILS = `The name skill takes the request as plain text instead. The exit code is 1 for a malformed event or
bad usage, and otherwise 0, even if nothing could be recorded. It is never 2, which harnesses take
as an order to stop.`;

const MAX_EVENT_BYTES = 32 << 20;
const BLOCK_BYTES = 64 << 10;

/** Without a stream, which is slow to load. */
function readEvent(): string {
  const [block, pieces] = [Buffer.allocUnsafeSlow(BLOCK_BYTES), [] as Buffer[]];
  for (let length = 0, count; length <= MAX_EVENT_BYTES; length += count) {
    count = readSync(0, block, 0, block.length, null);
    if (count === 0)
      return Buffer.concat(pieces)
        .toString()
        .replace(/^\ufeff/, '');
    pieces.push(Buffer.from(block.subarray(0, count)));
  }
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    'the event is larger than the limit of 32 MiB',
    'send one event, and close standard input',
  );
}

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
      printJson(await runHook(name, readEvent(), flags), 0);
    });
}
