import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/paths.js';

const read = (file: string) => readFileSync(join(projectRoot, file), 'utf8');
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);
const prose = (page: string) => read(page).replace(/^```.*?^```/gms, '');

function filesIn(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(join(projectRoot, folder), { recursive: true, encoding: 'utf8' });
  return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  const slug = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  return matches(prose(page), /^#+ (.*)/gm).map(slug);
}

function resolves(target: string): boolean {
  const [file, anchor] = target.split('#');
  return existsSync(join(projectRoot, file)) && (!anchor || anchorsOf(file).includes(anchor));
}

const pages = ['README.md', 'CHANGELOG.md', ...filesIn('docs', /\.md$/)];

test.each(pages)('every relative link in %s resolves', (page) => {
  const targets = matches(prose(page), /\]\((?!https?:)([^)]+)\)/g).map((link) =>
    link.startsWith('#') ? page + link : join(dirname(page), link),
  );
  expect([...new Set(targets)].filter((target) => !resolves(target))).toEqual([]);
});

test('every file of the project that a page names exists', () => {
  const named = pages.flatMap((page) => matches(prose(page), /`((?:src|test|bench|docs)\/[a-z\d/.-]+)`/g));
  expect(named).toContain('test/layers.test.ts');
  expect(named.filter((path) => !resolves(path))).toEqual([]);
});

test('every page that the source names exists', () => {
  const named = filesIn('src', /\.(tsx?|md|py)$/).flatMap((file) =>
    matches(read(file), /\b(docs\/[\w/-]+\.md(#[\w-]+)?)/g),
  );
  expect(named).toContain('docs/reference/http.md');
  expect(named.filter((path) => !resolves(path))).toEqual([]);
});

test('the check catches a missing page and a missing anchor', () => {
  expect(['README.md#test', 'README.md#tests', 'docs/none.md'].map(resolves)).toEqual([true, false, false]);
});
