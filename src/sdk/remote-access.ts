/** What this process has for reaching a remote. A server outlives the shell that started it, so it is told each time. */
import fs from 'node:fs';
import { EpochfsError, messageOf } from '../system/errors.js';

/** The first line. */
export function readPassword(path: string): string {
  try {
    const [password] = new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(path)).split(/\r?\n/);
    if (password) return password;
    throw new Error('its first line is empty');
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `cannot read a password from ${path}: ${messageOf(error)}`,
      'name a file in UTF-8 whose first line is the password',
    );
  }
}

export function withAccess<Given extends object>(input: Given & { password?: string }): Given {
  const { EPOCHFS_PASSWORD, EPOCHFS_PASSWORD_FILE } = process.env;
  const password =
    input.password ??
    (EPOCHFS_PASSWORD || (EPOCHFS_PASSWORD_FILE && readPassword(EPOCHFS_PASSWORD_FILE)) || undefined);
  const environment = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => name.startsWith('AWS_')),
  );
  return { ...input, password, environment };
}
