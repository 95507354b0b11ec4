import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot, scratch } from '../support/index.js';

test.each(['claude-code', 'codex', 'copilot', 'gemini', 'opencode', 'pi', 'qwen', 'skill', 'hermes', 'mine'])(
  'a %s hook loads neither zod nor the editors of the installers',
  async (name) => {
    const box = scratch();
    const spy = join(box.tmp, 'spy.cjs');
    writeFileSync(spy, `process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')))`);
    const event = { hook_event_name: 'Stop', session_id: 'chat', cwd: box.dir };
    const env = {
      EVENT: JSON.stringify({ ...event, type: 'turn-end', session: 'chat', directory: box.dir }),
    };
    const loaded = await box.sh(`echo "$EVENT" | NODE_OPTIONS="--require ${spy}" epochfs hook ${name}`, {
      env,
    });
    expect(loaded).toContain('epochfs.cjs');
    expect(loaded).not.toMatch(/node_modules\/(zod|smol-toml|@humanwhocodes)\//);
  },
);

test.each([
  ['openclaw', '.openclaw/extensions/epochfs', 'dist/agents/native/openclaw.js', 'register'],
  ['dsh', '.dsh/profiles/node_modules/epochfs-dsh', 'dist/agents/native/dsh/plugin.js', 'apply'],
])('the %s plugin is loaded from the path that every release has', async (runtime, folder, entry, name) => {
  const installed = await scratch().sh(
    `epochfs plugin install --runtime ${runtime}; cat ~/${folder}/index.js`,
  );
  expect(installed).toContain(`/${entry}"`);
  expect((await import(join(projectRoot, entry)))[name]).toBeTypeOf('function');
});
