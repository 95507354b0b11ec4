/** Shows a command's output in the user's pager, as git does. */
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { type CommonOptions, wantsJson } from './command.js';
import { redirectOutput, standardOutput } from './terminal.js';

export const NO_PAGER = ['--no-pager', 'at a terminal, print everything at once'] as const;

export interface PagerFlags extends CommonOptions {
  pager?: boolean;
}

/** Ctrl-C is the pager's own. If there is no such program, the output is still shown. */
function start(pager: string): ChildProcessByStdio<Writable, null, null> {
  const child = spawn('/bin/sh', ['-c', `trap : INT\n${pager}\n[ $? != 127 ] || exec cat`], {
    stdio: ['pipe', 'inherit', 'inherit'],
    env: { LESS: 'FRX', ...process.env },
  });
  process.on('SIGINT', () => {});
  child.stdin.on('error', () => {});
  return child;
}

/** The pager starts with the first output, and quitting it ends the command. */
export function paged<Call extends { flags: PagerFlags }>(
  action: (call: Call) => Promise<void>,
): (call: Call) => Promise<void> {
  return async (call) => {
    const { EPOCHFS_PAGER, PAGER, TERM } = process.env;
    const pager = EPOCHFS_PAGER ?? PAGER ?? 'less 2>/dev/null';
    const isWanted = call.flags.pager !== false && !wantsJson(call.flags) && pager.trim() !== '';
    if (!isWanted || !isatty(0) || !isatty(1) || TERM === 'dumb') return action(call);
    const quit = (): never => process.exit();
    let child: ReturnType<typeof start> | undefined;
    redirectOutput(() => (child ??= start(pager).on('exit', quit)).stdin);
    try {
      await action(call);
    } finally {
      redirectOutput(standardOutput);
      child?.off('exit', quit).stdin.end();
      if (child) await once(child, 'exit');
    }
  };
}
