/** Where this package's files are. This module lies as deep in dist/ as the bundles that take it in. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path in the installed package. */
export function packagePath(path: string): string {
  return join(fileURLToPath(import.meta.url), '../../..', path);
}

/** The command that runs epochfs, whatever the PATH. */
export function epochfsCommand(...args: string[]): [node: string, program: string, ...args: string[]] {
  return [process.execPath, packagePath('dist/bin/epochfs.cjs'), ...args];
}
