import { lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { projectRoot, Sandbox } from '../support/index.js';

const { Workspace } = await import(join(projectRoot, 'dist/index.js'));
const box = new Sandbox();
const { home } = box;
const file = join(home, 'config.json');

beforeEach(() => {
  rmSync(home, { recursive: true, force: true });
  mkdirSync(home);
});
afterAll(() => box.dispose());

test.each([
  [{}, 'Automatic and safety checkpoints that are older than 30 days are deleted; named ones stay.'],
  [{ autoCleanup: true }, 'older than 30 days are deleted; named ones stay.'],
  [{ autoCleanupKeep: 5 }, 'not among the newest 5 are deleted; named ones stay.'],
  [{ autoCleanup: true, autoCleanupKeep: '12H' }, 'older than 12 hours are deleted; named ones stay.'],
  [{ coversNamed: true, autoCleanupKeep: 5 }, 'not among the newest 5 are deleted, named ones too.'],
  [{}, 'when it outgrows its share of the disk'],
  [{ autoCleanup: true, autoCleanupKeep: 0 }, 'Cleanup is off'],
  [{ autoCleanup: false, autoCleanupKeep: 5 }, 'Cleanup is off'],
  [{ autoCleanupIntervalSecs: 0 }, 'only on `epochfs prune`'],
  [{ maxSize: '20G' }, 'Above 20G'],
])('%j comes to: %s', async (changes, words) => {
  expect((await Workspace.configure(changes, { home })).rule).toContain(words);
});

test('a workspace overrides field by field, and null gives a field back', async () => {
  const workspace = await Workspace.create(box.dir, { home });
  await Workspace.configure({ autoCleanup: true, autoCleanupKeep: 10, maxSize: '1G' }, { home });
  const shared = {
    autoCleanup: true,
    maxSize: '1G',
    autoCleanupIntervalSecs: 86_400,
    coversNamed: false,
    moments: 'auto',
  };
  const effective = async (autoCleanupKeep) => (await workspace.configure({ autoCleanupKeep })).effective;
  expect(await effective('7d')).toEqual({ ...shared, autoCleanupKeep: '7d' });
  expect(await effective(null)).toEqual({ ...shared, autoCleanupKeep: 10 });
});

test('writing out the defaults that the manual gives changes nothing', async () => {
  const { effective, rule } = await Workspace.config({ home });
  const manual = readFileSync(join(projectRoot, 'docs/retention.md'), 'utf8');
  const rows = [...manual.matchAll(/^\| `(\w+)` \| `(.+?)` \|/gm)];
  expect(rows).toHaveLength(Object.keys(effective).length);
  writeFileSync(file, `{${rows.map(([, key, value]) => `"${key}": ${value}`).join()}}`);
  expect(await Workspace.config({ home })).toMatchObject({ global: effective, effective, rule });
  expect(rule).toContain('named ones stay');
});

test('a BOM, CRLF, capitals and quoted numbers give the same result', async () => {
  writeFileSync(file, '{"auto_cleanup":true,"auto_cleanup_keep":"7d","auto_cleanup_interval_secs":60}');
  const clean = await Workspace.config({ home });
  writeFileSync(
    file,
    '\ufeff{\r\n"auto_cleanup": "True",\r\n"auto_cleanup_keep": "7D",\r\n"auto_cleanup_interval_secs": "60"\r\n}\r\n',
  );
  expect(await Workspace.config({ home })).toEqual(clean);
});

const CLEAN = '{"auto_cleanup": false, "auto_cleanup_keep": "7d", "auto_cleanup_interval_secs": 3600}';

test.each([
  ['comments and a trailing comma', `// mine\n${CLEAN.replace('}', ', /* off */ }')} // end`],
  ['words', '{"auto_cleanup": "no", "auto_cleanup_keep": "7 days", "auto_cleanup_interval_secs": "1h"}'],
  ['other keys', '{"autoCleanup": false, "auto-cleanup-keep": "7d", "AUTO_CLEANUP_INTERVAL_SECS": 3600}'],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
])('a file with %s gives the same result', async (_, content) => {
  writeFileSync(file, content);
  expect((await Workspace.config({ home })).global).toMatchObject({
    autoCleanup: false,
    autoCleanupKeep: '7d',
    autoCleanupIntervalSecs: 3600,
  });
});

test('a change keeps the comments, the line ends and the spelling of the keys', async () => {
  const saved = (...lines: string[]) => ['{', '  // a small disk', ...lines, '}', ''].join('\r\n');
  writeFileSync(file, saved('  "maxSize": "1G", // at most', '  "covers_named": true,'));
  await Workspace.configure({ maxSize: '2G', coversNamed: null, autoCleanupKeep: '2 days' }, { home });
  expect(readFileSync(file, 'utf8')).toBe(
    saved('  "maxSize": "2G", // at most', '  "auto_cleanup_keep": "2d",'),
  );
});

test('one schedule need not be in a list', async () => {
  const workspace = await Workspace.create(box.dir, { home });
  writeFileSync((await workspace.config()).configFile, '{"schedules": "@daily"}');
  expect(await workspace.schedules()).toMatchObject([{ cron: '@daily' }]);
});

test.each([
  ['{"auto_clenaup": false}', "there is no setting 'auto_clenaup'"],
  ['{"schedules": []}', "there is no setting 'schedules'"],
  ['{\n"auto_cleanup": "nope"}', 'line 2, column 17: auto_cleanup cannot be "nope"'],
  ['{\r\n"max_size": 0\r\n"moments": 0}', 'line 3, column 1: not JSON'],
  [
    '{"auto_cleanup": false,\n"autoCleanup": true}',
    "line 2, column 1: the setting 'auto_cleanup' is there twice",
  ],
  ['// all of it is a comment', 'not JSON'],
  ['{"auto_cleanup_keep": -1}', 'auto_cleanup_keep cannot be -1'],
  ['{"auto_cleanup_keep": [3]}', 'auto_cleanup_keep cannot be [3]'],
  ['{"max_size": 20}', 'max_size cannot be 20'],
  ['[]', 'not a JSON object'],
  ['', 'JSON'],
])('the file %j is refused, and left as it is', async (text, cause) => {
  writeFileSync(file, text);
  const error = await Workspace.configure({ autoCleanupIntervalSecs: 5 }, { home }).catch((error) => error);
  expect(error).toMatchObject({ code: 'INVALID_CONFIG', message: expect.stringContaining(cause) });
  expect(error.message).toContain(file);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test('setting a field mends it, and a linked file stays linked', async () => {
  writeFileSync(join(box.tmp, 'dotfile'), '{"max_size": "lots"}');
  symlinkSync(join(box.tmp, 'dotfile'), file);
  await Workspace.configure({ maxSize: '2G' }, { home });
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ max_size: '2G' });
  expect(lstatSync(file).isSymbolicLink()).toBe(true);
});

test.each([{ autoCleanupKeep: '3M' }, { keep: 3 }, { maxSize: 20 }])('the SDK refuses %j', (changes) =>
  expect(Workspace.configure(changes, { home })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' }),
);
