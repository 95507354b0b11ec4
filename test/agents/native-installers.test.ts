import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { evaluate, parse as parseJson } from '@humanwhocodes/momoa';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { projectRoot, scratch } from '../support/index.js';

const { installPlugin, pluginStatus, uninstallPlugin } = await import(
  join(projectRoot, 'dist/agents/index.js')
);

const SETTINGS = {
  openclaw: '.openclaw/openclaw.json',
  hermes: '.hermes/config.yaml',
  dsh: '.dsh/cordis.patch.yml',
};
const ENABLED = {
  openclaw: (text: string) => evaluate(parseJson(text, { mode: 'json5' })).plugins.entries.epochfs.enabled,
  hermes: (text: string) =>
    parseYaml(text, { merge: true, uniqueKeys: false }).plugins.enabled.includes('epochfs'),
  dsh: (text: string) => parseYaml(text, { logLevel: 'error' }).at(-1).insert[0].id === 'epochfs',
};

let home: string;

beforeEach(() => {
  home = scratch().env.HOME!;
  for (const name of Object.keys(process.env))
    if (/^(OPENCLAW|HERMES|DSH|WS_CKPT|CLAUDE|CODEX|GEMINI)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', home);
});
afterEach(() => void vi.unstubAllEnvs());

function keep(runtime: string, text: string): () => string {
  const path = join(home, SETTINGS[runtime]);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return () => readFileSync(path, 'utf8');
}

const allFiles = () =>
  readdirSync(home, { recursive: true, withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? entry.name : [],
  );

test.each([
  ['openclaw', "// Mine\n{\n  gateway: { port: 1 }, // why\n  tools: { alsoAllow: ['x'], },\n}\n"],
  ['openclaw', '{\n\t"plugins": {\n\t\t"allow": ["x"],\n\t\t"entries": { "x": {} }\n\t}\n}'],
  ['hermes', '# Mine\nmodel: x # why\n\n# The end\n'],
  ['hermes', 'plugins:\n  enabled:\n  - x # why\n  ws-ckpt:\n    workspace: /w\nmodel: x'],
  ['hermes', '---\nplugins: { enabled: [x] }\nnote: |\n  text\n'],
  ['hermes', 'plugins:\n    enabled: []\n'],
  ['hermes', 'usual: &usual [x]\nplugins:\n  enabled: *usual\n'],
  ['hermes', 'usual: &usual\n  - x\nplugins:\n  enabled: *usual # why\n'],
  ['hermes', 'base: &base\n  other: 1\nplugins: *base\n'],
  ['hermes', 'base: &base\n  enabled: [x]\nplugins:\n  <<: *base\n  other: 1\n'],
  ['hermes', 'a: &a {b: 1}\nbase: &base\n  plugins:\n    enabled:\n    - x\n<<: [*a, *base]\n'],
  ['hermes', 'plugins:\n  enabled: [old]\nmodel: x\nplugins:\n  enabled: [x]\n'],
  ['dsh', '# Mine\n[]\n'],
  ['dsh', '- id: tools # why\n  config:\n    mode: !!js process.env.MODE\n'],
])('%s installs once, and leaves %j as it was', async (runtime, plain) => {
  for (const text of [plain, `\ufeff${plain.replaceAll('\n', '\r\n')}`]) {
    const read = keep(runtime, text);
    expect((await installPlugin(runtime)).state).toBe('installed');
    expect(ENABLED[runtime](read().replace('\ufeff', ''))).toBe(true);
    expect(read().match(/\*\w+/g)).toEqual(text.match(/\*\w+/g));
    expect(/(?<!\r)\n/.test(read())).toBe(text === plain);
    expect((await installPlugin(runtime)).files.filter(({ changed }) => changed)).toEqual([]);
    expect((await uninstallPlugin(runtime)).state).toBe('absent');
    expect(read()).toBe(text);
    expect(allFiles()).toHaveLength(2);
  }
});

test.each(Object.keys(SETTINGS))('%s needs no settings file, and refuses a broken one', async (runtime) => {
  await installPlugin(runtime, { beforeTools: true });
  expect((await pluginStatus(runtime)).notes.join()).toContain('before each tool');
  await uninstallPlugin(runtime);
  expect(allFiles()).toEqual(['.gitconfig']);

  const read = keep(runtime, '{ "plugins": [');
  await expect(installPlugin(runtime)).rejects.toThrow(SETTINGS[runtime]);
  expect(read()).toBe('{ "plugins": [');
  expect(allFiles()).toHaveLength(2);
});

test.each([
  ['openclaw', '{}\n'],
  ['hermes', ''],
  ['dsh', '[]\n'],
])('%s: a link to settings that held only ours stays, and they are emptied', async (runtime, blank) => {
  const path = join(home, SETTINGS[runtime]);
  mkdirSync(dirname(path));
  symlinkSync('../kept', path);
  await installPlugin(runtime);
  await uninstallPlugin(runtime);
  expect([path, join(home, 'kept')].map((name) => readFileSync(name, 'utf8'))).toEqual([blank, blank]);
});

test.each([
  'plugins:\n  enabled: &id001 []\n  disabled: *id001\n',
  'plugins:\n  disabled: &id001 []\n  enabled: *id001\n',
])('an empty list that settings share is not filled for all of them: %j', async (text) => {
  const read = keep('hermes', text);
  await installPlugin('hermes');
  expect(parseYaml(read())).toEqual({ plugins: { enabled: ['epochfs'], disabled: [] } });
});

test.each([
  ['copilot', 'COPILOT_HOME', ['epochfs.json', 'mcp-config.json']],
  ['opencode', 'XDG_CONFIG_HOME', ['epochfs.js']],
  ['pi', 'PI_CODING_AGENT_DIR', ['epochfs.js']],
])('%s is installed where %s says, and removed', async (runtime, variable, names) => {
  vi.stubEnv(variable, join(home, 'moved'));
  const { files } = await installPlugin(runtime, { beforeTools: true });
  expect(files.map(({ path }) => path.replace(/moved\/.*?([^/]+)$/, '$1'))).toEqual(
    names.map((name) => join(home, name)),
  );
  expect(await pluginStatus(runtime)).toMatchObject({
    state: 'installed',
    notes: [expect.stringContaining('each tool')],
  });
  expect((await uninstallPlugin(runtime)).state).toBe('absent');
  expect(allFiles().filter((name) => name.startsWith('epochfs'))).toEqual([]);
});

test('YAML whose lines end with CR alone is not taken for one long comment', async () => {
  keep('hermes', '# Mine\rplugins:\r  enabled: [x]\r');
  await expect(installPlugin('hermes')).rejects.toThrow('CR alone');
});

test('an option that a runtime would ignore is refused', async () => {
  await expect(installPlugin('claude-code', { path: home })).rejects.toThrow('only the skill takes a path');
  await expect(installPlugin('skill', { path: home, beforeTools: true })).rejects.toThrow('sees no tools');
  expect(allFiles()).toEqual(['.gitconfig']);
});

test("OpenClaw's lists of what is allowed are neither begun nor emptied", async () => {
  let read = keep('openclaw', '{"plugins": {"allow": []}, "tools": {"allow": ["read"]}}');
  await installPlugin('openclaw');
  expect(JSON.parse(read()).tools).toEqual({ allow: ['read', 'epochfs'] });
  expect(JSON.parse(read()).plugins.allow).toEqual([]);
  read = keep('openclaw', '{"plugins": {"allow": ["epochfs"]}}');
  await uninstallPlugin('openclaw');
  expect(JSON.parse(read()).plugins.allow).toEqual(['epochfs']);
});

test('the skill warns beside a plugin, and never replaces a file of the user', async () => {
  const path = join(home, 'skills');
  await expect(installPlugin('skill')).rejects.toMatchObject({ hint: expect.stringContaining('--path') });
  expect((await installPlugin('skill', { path })).notes).toEqual([]);
  await installPlugin('hermes');
  expect((await installPlugin('skill', { path })).notes).toEqual([
    expect.stringContaining('hermes has the plugin'),
  ]);
  await uninstallPlugin('skill', { path });
  expect(existsSync(join(path, 'epochfs'))).toBe(false);

  mkdirSync(join(path, 'epochfs'));
  writeFileSync(join(path, 'epochfs/SKILL.md'), 'Mine');
  await expect(installPlugin('skill', { path })).rejects.toThrow('is not from epochfs');
});
