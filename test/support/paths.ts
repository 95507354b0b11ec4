import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** The checkout, with the built programs in `dist/`. */
export const projectRoot = resolve(import.meta.dirname, '../..');

export const isRoot = process.getuid?.() === 0;

/** Fills `binDir` with a link to each program of the package that is checked out at `checkout`. */
export function linkPrograms(binDir: string, checkout: string): void {
  const { bin } = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
  mkdirSync(binDir, { recursive: true });
  for (const [name, path] of Object.entries<string>(bin)) {
    symlinkSync(join(checkout, path), join(binDir, name));
  }
}

/** The mount points at or below `dir` that this process sees, the latest first. Touches none of them. */
export function mountsUnder(dir: string): string[] {
  const unescape = (field: string) =>
    field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => unescape(line.split(' ')[4]))
    .filter((path) => path === dir || path.startsWith(`${dir}/`))
    .reverse();
}
