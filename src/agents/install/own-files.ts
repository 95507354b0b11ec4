/** The files that are wholly ours: commands, the skill and the native plugins. */
import { readFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { packagePath } from '../../system/package.js';
import { readText } from './files.js';
import type { Part } from './installer.js';

/** Every file that is wholly ours says this. */
export const OWN_MARK = 'Written by `epochfs plugin install`';

/** A file from a runtime's `assets` folder. The build turns `NAME.ts` there into `NAME.iife.js`. */
export function assetText(runtime: string, name: string): string {
  return readFileSync(packagePath(`dist/agents/runtimes/${runtime}/assets/${name}`), 'utf8');
}

/** A file without the mark is the user's, and is never touched. */
export function ownFile(what: string, path: string, content: string, ownDirectory?: string): Part {
  return {
    what,
    path,
    ownDirectory,
    add(text) {
      if (text !== undefined && !text.includes(OWN_MARK))
        throw new Error('it is in the way, and is not from epochfs');
      return content;
    },
    remove: (text) => (text.includes(OWN_MARK) ? undefined : text),
  };
}

/** A slash command at one of these paths. It keeps the one that it has, and otherwise takes the first that is free. */
export function ownCommand(paths: string[], content: string): Part {
  const path =
    paths.find((path) => readText(path)?.includes(OWN_MARK)) ??
    paths.find((path) => readText(path) === undefined) ??
    paths[0]!;
  return ownFile(`/${basename(path, extname(path))}`, path, content);
}

/** A plugin's own folder. An object is written as JSON. */
export function ownFolder(folder: string, files: Record<string, string | object>): Part[] {
  return Object.entries(files).map(([name, content]) => {
    const text = typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`;
    return ownFile('plugin', join(folder, name), text, folder);
  });
}
