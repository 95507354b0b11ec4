/** A remote's password, from a file or from the person at the terminal. The SDK reads the environment's. */
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import type { Command } from 'commander';
import { readPassword } from '../sdk/remote-access.js';
import { EpochfsError } from '../system/errors.js';
import { hostPath } from './values.js';

export interface PasswordFlags {
  passwordFile?: string;
}

export function addPasswordOption(command: Command): Command {
  return command.option(
    '--password-file <file>',
    "its first line is the remote's password (default: EPOCHFS_PASSWORD, or ask)",
    hostPath,
  );
}

async function ask(question: string): Promise<string> {
  const output = new Writable({ write: (_data, _encoding, next) => next() });
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  process.stderr.write(question);
  const { value } = (await lines[Symbol.asyncIterator]().next()) as { value?: string };
  lines.close();
  process.stderr.write('\n');
  if (!value) throw new EpochfsError('PASSWORD_NEEDED', 'no password was given');
  return value;
}

/** Runs `action` again with a typed password if it needs one. That of a new remote is asked for twice, since nothing can recover it. */
export async function withPassword<T>(
  { passwordFile }: PasswordFlags,
  action: (password: string | undefined) => Promise<T>,
): Promise<T> {
  try {
    return await action(passwordFile && readPassword(passwordFile));
  } catch (error) {
    const { code, message } = error as EpochfsError;
    if (code !== 'PASSWORD_NEEDED' || !process.stdin.isTTY) throw error;
    const isNew = message.startsWith('the new remote');
    const password = await ask(isNew ? 'Choose a password for the new remote: ' : "The remote's password: ");
    if (isNew && (await ask('The same again: ')) !== password)
      throw new EpochfsError('INVALID_ARGUMENT', 'the two passwords differ', 'try again');
    return action(password);
  }
}
