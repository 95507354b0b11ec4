import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { projectRoot, scratch } from '../support/index.js';

const { installPlugin, uninstallPlugin, pluginStatus } = await import(
  join(projectRoot, 'dist/agents/index.js')
);
const { getJson } = await import(join(projectRoot, 'dist/system/json-edits.js'));

let home: string;
beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), 'epochfs-test-'));
  vi.stubEnv('HOME', home);
  for (const name of ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME', 'QWEN_HOME'])
    vi.stubEnv(name, '');
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  return () => void vi.unstubAllEnvs();
});

const read = (name: string) => fs.readFileSync(join(home, name), 'utf8');
const json = (name: string) => getJson(read(name).replace('\ufeff', ''), []);
function write(name: string, text: string | Buffer): void {
  fs.mkdirSync(dirname(join(home, name)), { recursive: true });
  fs.writeFileSync(join(home, name), text);
}
function everything() {
  const names = fs.readdirSync(home, { recursive: true, encoding: 'utf8' });
  return Object.fromEntries(
    names.filter((name) => fs.statSync(join(home, name)).isFile()).map((name) => [name, read(name)]),
  );
}

const THEIRS = { hooks: [{ type: 'command', command: 'notify-send "done // really"' }] };
const JSON_FILE = `{
\t// mine
\t"theme": "dark", /* too */
\t"mcpServers": { "other": { "command": "x" } },
\t"hooks": {
\t\t"SessionStart": [
\t\t\t${JSON.stringify(THEIRS)} // keep
\t\t]
\t}
}
`;
const TOML_FILE = `# mine
model = "x" # too
big = 9007199254740993

[mcp_servers.other]
args = [
  "a", # first
]
# the end
`;
const FORMS: Record<string, (text: string) => string> = {
  'as it is': (text) => text,
  'with a BOM and CRLF': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'with mixed line ends': (text) => text.replace('\n', '\r\n'),
  'with CRLF and no last line end': (text) => text.trimEnd().replaceAll('\n', '\r\n'),
};

describe.each([
  ['claude-code', '.claude/settings.json', '.claude.json'],
  ['codex', '.codex/hooks.json', '.codex/config.toml'],
  ['gemini', '.gemini/settings.json', '.gemini/settings.json'],
  ['qwen', '.qwen/settings.json', '.qwen/settings.json'],
])('%s', (runtime, hooks, servers) => {
  const isToml = servers.endsWith('.toml');
  const serversOf = () =>
    isToml ? parse(read(servers), { integersAsBigInt: true }).mcp_servers : json(servers).mcpServers;

  test.each(Object.keys(FORMS))('a file %s keeps every byte of its own', async (form) => {
    write(hooks, FORMS[form](JSON_FILE));
    write(servers, FORMS[form](isToml ? TOML_FILE : JSON_FILE));
    const before = everything();
    expect((await pluginStatus(runtime)).state).toBe('absent');
    expect((await installPlugin(runtime)).state).toBe('installed');
    const command = expect.stringMatching(new RegExp(` hook ${runtime}( |$)`));
    expect(json(hooks).hooks.SessionStart).toMatchObject([THEIRS, { hooks: [{ command }] }]);
    expect(serversOf()).toMatchObject({ other: {}, epochfs: { args: [expect.any(String), 'mcp'] } });
    if (form.includes('CRLF')) expect(read(hooks) + read(servers)).not.toMatch(/[^\r]\n/);

    const after = everything();
    expect((await installPlugin(runtime)).files.filter(({ changed }) => changed)).toEqual([]);
    await installPlugin(runtime, { beforeTools: true });
    expect(everything()).not.toEqual(after);
    expect((await pluginStatus(runtime)).state).toBe('installed');
    await installPlugin(runtime);
    expect(everything()).toEqual(after);
    expect((await uninstallPlugin(runtime)).state).toBe('absent');
    expect(everything()).toEqual(before);
  });

  test.each([
    ['is cut short', isToml ? 'model = "x' : '{"a": ', /\d:\d/],
    ['is UTF-16', Buffer.from('\ufeff{}', 'utf16le'), /utf-8/i],
    [
      'has its own epochfs',
      isToml ? '[mcp_servers.epochfs]\ncommand = "x"' : '{"mcpServers":{"epochfs":{}}}',
      /did not add/,
    ],
    ['has no place for a server', isToml ? 'mcp_servers = {}' : '{"mcpServers":[]}', /is not/],
  ])('a file that %s is refused, and no other is touched', async (_, text, cause) => {
    write(servers, text);
    const before = everything();
    const error = await installPlugin(runtime).catch((error) => error);
    expect(error.code).toBe('INVALID_CONFIG');
    expect(error.message).toContain(join(home, servers));
    expect(error.message).toMatch(cause);
    expect(everything()).toEqual(before);
  });

  test.each([
    '{"hooks": null, "mcpServers": null}',
    '{"hooks": {"SessionStart": null}, "mcpServers": {"epochfs": null}}',
  ])('in %s, a null counts as nothing', async (text) => {
    write(hooks, text);
    if (!isToml) write(servers, text);
    expect((await pluginStatus(runtime)).state).toBe('absent');
    expect((await installPlugin(runtime)).state).toBe('installed');
    expect(json(hooks).hooks.SessionStart).toHaveLength(1);
    expect(serversOf()).toHaveProperty('epochfs.command');
    expect((await uninstallPlugin(runtime)).state).toBe('absent');
  });

  test('an install from another place is outdated, and is replaced where it stands', async () => {
    await installPlugin(runtime);
    const current = everything();
    for (const name of [hooks, servers])
      write(name, read(name).replaceAll(`${projectRoot}/dist`, '/old/dist'));
    expect((await pluginStatus(runtime)).state).toBe('outdated');
    await installPlugin(runtime);
    expect(everything()).toEqual(current);
  });
});

test('a hook that the user put into our group stays', async () => {
  await installPlugin('claude-code');
  const settings = json('.claude/settings.json');
  settings.hooks.Stop[0].hooks.push(...THEIRS.hooks);
  write('.claude/settings.json', JSON.stringify(settings));
  expect((await pluginStatus('claude-code')).state).toBe('installed');
  await uninstallPlugin('claude-code');
  expect(json('.claude/settings.json')).toEqual({ hooks: { Stop: [THEIRS] } });
});

test('what Codex adds around our table stays, and what it adds below it goes with it', async () => {
  await installPlugin('codex');
  const theirs = '\n# about tui\n[tui]\nx = 1\n';
  write(
    '.codex/config.toml',
    `a = 1\n\n${read('.codex/config.toml')}${theirs}\n[mcp_servers.epochfs.tools.undo]\nb = 2\n`,
  );
  expect((await pluginStatus('codex')).state).toBe('installed');
  await uninstallPlugin('codex');
  expect(read('.codex/config.toml')).toBe(`a = 1\n${theirs}`);
});

test('a command whose name is taken gets another, and keeps it', async () => {
  write('.gemini/commands/undo.toml', 'prompt = "mine"');
  await installPlugin('gemini');
  expect(read('.gemini/commands/undo.toml')).toBe('prompt = "mine"');
  expect(parse(read('.gemini/commands/undo-files.toml')).prompt).toBe('epochfs:undo {{args}}');
  fs.rmSync(join(home, '.gemini/commands/undo.toml'));
  await uninstallPlugin('gemini');
  expect(fs.readdirSync(join(home, '.gemini/commands'))).toEqual([]);
});

test('a link stays a link, a mode stays, and hooks that are switched off are pointed out', async () => {
  vi.stubEnv('CLAUDE_CONFIG_DIR', join(home, 'c'));
  write('dotfiles/settings.json', '{"disableAllHooks": true}');
  fs.chmodSync(join(home, 'dotfiles/settings.json'), 0o640);
  fs.mkdirSync(join(home, 'c'));
  fs.symlinkSync('../dotfiles/settings.json', join(home, 'c/settings.json'));
  expect((await installPlugin('claude-code')).notes[0]).toContain('disableAllHooks');
  expect(json('dotfiles/settings.json').hooks).toHaveProperty('Stop');
  expect(fs.statSync(join(home, 'dotfiles/settings.json')).mode & 0o777).toBe(0o640);
  expect(json('c/.claude.json').mcpServers).toHaveProperty('epochfs');
});

test.each([
  ['claude-code', '.claude/settings.json', '\ufeff{}', '{ /* mine */ }', /no comments.*\(1:3\)/],
  ['codex', '.codex/hooks.json', '{}', '\ufeff{}', /starts with a BOM/],
  ['gemini', '.gemini/settings.json', '{ /* mine */ }', '{"a": [1,]}', /no trailing commas/],
])('%s: install and status warn of JSON that only we can read', async (runtime, name, good, bad, cause) => {
  write(name, good);
  expect((await installPlugin(runtime)).notes.join()).not.toContain('Warning');
  write(name, bad);
  expect((await installPlugin(runtime)).notes[0]).toMatch(cause);
  expect((await pluginStatus(runtime)).notes).toEqual([expect.stringMatching(cause)]);
});

test('both programs install, and the hook that they write runs without a PATH', async () => {
  const box = scratch();
  expect(await box.sh('ws-ckpt plugin install --runtime gemini')).toContain(
    'Installed the plugin for gemini',
  );
  expect(await box.sh('epochfs plugin status --runtime gemini')).toMatch(/^gemini: installed/);
  const { hooks } = JSON.parse(await box.sh('cat ~/.gemini/settings.json'));
  const job = box.spawn(['env', 'PATH=', '/bin/sh', '-c', hooks.SessionStart[0].hooks[0].command]);
  job.send(JSON.stringify({ hook_event_name: 'SessionStart', session_id: 'a', cwd: box.dir }));
  expect(await job.output()).toContain('epochfs run -- gemini');
  const moved = hooks.BeforeAgent[0].hooks[0].command.replace(process.execPath, '/gone/node');
  expect((await box.spawn(['sh', '-c', moved]).result()).code).toBe(1);
  expect(await box.sh('epochfs plugin uninstall --runtime gemini')).toContain(
    'Removed the plugin for gemini',
  );
  expect(await box.sh('ws-ckpt plugin install')).toContain('Installed the plugin for openclaw');
});
