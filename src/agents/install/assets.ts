/** The files that the skill and the native plugins are made of. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownFile, packagePath, type Part } from './runtime.js';

/** Every file that is wholly ours says this. */
export const OWN_MARK = 'Written by `epochfs plugin install`';

export function assetText(name: string): string {
  return readFileSync(packagePath(`dist/agents/assets/${name}`), 'utf8');
}

/** A plugin's own folder. An object is written as JSON. */
export function folderOf(folder: string, files: Record<string, string | object>): Part[] {
  return Object.entries(files).map(([name, content]) => {
    const text = typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`;
    return ownFile('plugin', join(folder, name), text, OWN_MARK, folder);
  });
}
