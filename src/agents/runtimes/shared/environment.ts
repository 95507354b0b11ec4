/** The directories that harnesses take from the environment, read as each harness reads them. */
import { homedir } from 'node:os';
import { resolve } from 'node:path';

/** The variable as it stands, unless it is empty. */
export function directoryFrom(variable: string, otherwise: string): string {
  return resolve(process.env[variable] || otherwise);
}

export function expandHome(path: string, home = homedir()): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

/** Undefined if the variable is unset or blank. A leading `~` is expanded. */
export function pathFromEnvironment(variable: string, home?: string): string | undefined {
  const value = process.env[variable]?.trim();
  return value ? resolve(expandHome(value, home)) : undefined;
}
