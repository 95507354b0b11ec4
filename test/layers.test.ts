import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { projectRoot } from './support/index.js';

/** The folders of `src`, lowest first. */
const layers = [
  'system',
  'store',
  'vfs',
  'history',
  'fuse',
  'protocol',
  'daemon',
  'sdk',
  'handoff',
  'agents',
  'web',
  'cli',
];

const src = join(projectRoot, 'src');
const sources = () =>
  readdirSync(src, { recursive: true, encoding: 'utf8' }).filter((f) => /\.[cm]?tsx?$/.test(f));
const rank = (file: string) => layers.indexOf(file.split(sep)[0]);

/** The relative imports of `file`, type-only and dynamic ones included, that reach a higher layer. */
function upwardImports(file: string, text: string): string[] {
  return ts
    .preProcessFile(text)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => join(dirname(file), fileName))
    .filter((target) => rank(target) > rank(file))
    .map((target) => `${file} imports ${target}`);
}

test('every source file is in a layer', () => {
  expect(sources()).not.toEqual([]);
  expect(sources().filter((file) => rank(file) < 0)).toEqual([]);
});

test('no layer imports one above it', () => {
  expect(sources().flatMap((file) => upwardImports(file, readFileSync(join(src, file), 'utf8')))).toEqual([]);
});

test.each([
  "import { a } from '../vfs/a.js';",
  "import type { A } from '../vfs/a.js';",
  "export * from '../vfs/a.js';",
  "const a = await import('../vfs/a.js');",
])('the check catches %s', (line) => {
  expect(upwardImports('store/b.ts', line)).toEqual(['store/b.ts imports vfs/a.js']);
  expect(upwardImports('history/b.ts', line)).toEqual([]);
});
