import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { projectRoot } from './support/index.js';

const CONTRACT = ['system', 'api', 'home'];
const CLIENT = [...CONTRACT, 'sdk'];

/** What each folder of `src` may import, besides its own files. */
const EDGES = {
  'index.ts': CLIENT,
  'ws-ckpt': [...CLIENT, 'cli'],
  cli: [...CLIENT, 'agents', 'web'],
  web: CLIENT,
  agents: CLIENT,
  sdk: CONTRACT,
  home: ['system', 'api'],
  api: ['system'],
  server: [...CONTRACT, 'remote', 'fuse', 'history', 'vfs', 'store'],
  remote: ['system', 'api', 'store'],
  fuse: ['system', 'api', 'vfs', 'store'],
  history: ['system', 'api', 'vfs', 'store'],
  vfs: ['system', 'api', 'store'],
  store: ['system', 'api'],
  system: [],
};

/** The files of a folder that others may import. */
const DOORS = { store: ['store/index.ts', 'store/chunking.ts'], remote: ['remote/index.ts'] };

type Graph = Map<string, string[]>;

const src = join(projectRoot, 'src');
const folderOf = (file: string) => file.split('/')[0];

/** The files that `file` imports by a relative path, type-only and dynamic imports included. */
function importsOf(file: string, text: string): string[] {
  return ts
    .preProcessFile(text)
    .importedFiles.filter(({ fileName }) => /^\..*\.js$/.test(fileName))
    .map(({ fileName }) => join(dirname(file), fileName).replace(/\.js$/, '.ts'))
    .map((target) => (existsSync(join(src, `${target}x`)) ? `${target}x` : target));
}

function forbiddenEdges(graph: Graph): string[] {
  const isAllowed = (from: string, target: string, to = folderOf(target)) =>
    from === to || (EDGES[from]?.includes(to) && (DOORS[to] ?? [target]).includes(target));
  return [...graph].flatMap(([file, targets]) =>
    targets.filter((target) => !isAllowed(folderOf(file), target)).map((target) => `${file} → ${target}`),
  );
}

function cycles(graph: Graph): string[] {
  const [found, done] = [[] as string[], new Set<string>()];
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) return found.push([...path.slice(path.indexOf(file)), file].join(' → '));
    if (done.has(file)) return;
    for (const target of new Set(graph.get(file))) visit(target, [...path, file]);
    done.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return found;
}

const sources: Graph = new Map(
  readdirSync(src, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file, importsOf(file, readFileSync(join(src, file), 'utf8'))]),
);

test('the list of edges names every folder, and no other', () => {
  expect(new Set([...sources.keys()].map(folderOf))).toEqual(new Set(Object.keys(EDGES)));
});

test('every import follows an allowed edge', () => {
  expect(forbiddenEdges(sources)).toEqual([]);
});

test('no files import each other in a cycle', () => {
  expect(cycles(sources)).toEqual([]);
});

test.each([
  "import { a } from '../vfs/a.js';",
  "import type { A } from '../vfs/a.js';",
  "export * from '../vfs/a.js';",
  "const a = await import('../vfs/a.js');",
])('the checks catch %s', (line) => {
  const from = (file: string): Graph => new Map([[file, importsOf(file, line)]]);
  expect(forbiddenEdges(from('store/b.ts'))).toEqual(['store/b.ts → vfs/a.ts']);
  expect(forbiddenEdges(from('history/b.ts'))).toEqual([]);
  expect(cycles(from('vfs/b.ts').set('vfs/a.ts', ['vfs/b.ts']))).toEqual(['vfs/b.ts → vfs/a.ts → vfs/b.ts']);
});

test("the check catches an import that goes round the store's door", () => {
  const graph = new Map([['vfs/a.ts', ['store/index.ts', 'store/journal/records.ts']]]);
  expect(forbiddenEdges(graph)).toEqual(['vfs/a.ts → store/journal/records.ts']);
});
