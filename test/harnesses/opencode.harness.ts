import { expect } from 'vitest';
import { edgeScenarios } from './edges.js';
import { type Driver, scenarios, writeAtHome } from './scenarios.js';

const shell = (command: string) => ({ name: 'bash', input: { command, description: 'Run' } });

const opencode: Driver = {
  runtime: 'opencode',
  program: 'opencode',
  hooks: '.config/opencode/plugins/epochfs.js',
  ownsHooks: true,
  interactive: 'opencode',
  configure(box, model) {
    Object.assign(box.env, {
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS: '1',
    });
    const options = { baseURL: `${model.url}/v1`, apiKey: 'none' };
    writeAtHome(box, '.config/opencode/opencode.json', {
      provider: { scripted: { npm: '@ai-sdk/openai-compatible', options, models: { scripted: {} } } },
      model: 'scripted/scripted',
      permission: 'allow',
      autoupdate: false,
    });
    // With these, it does not try to fetch the types for plugins.
    writeAtHome(box, '.config/opencode/node_modules/.keep', '');
    writeAtHome(box, '.config/opencode/package-lock.json', {
      packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } },
    });
  },
  // It would put a prompt that is one argument in quotes.
  headless: (prompt, session) => [
    'opencode',
    'run',
    ...(session ? ['--session', session] : []),
    ...prompt.split(' '),
  ],
  async command(box, typed, session) {
    const words = ['--session', session, '--command', ...typed.slice(1).trim().split(/ +/)];
    const { stderr } = await box.spawn(['opencode', 'run', ...words], { cwd: box.dir }).result(120_000);
    expect(stderr).toContain('epochfs: the files went');
  },
  shell,
  background: (command) => shell(`(${command}) >/dev/null 2>&1 &`),
  delegate: (prompt, description) => ({
    name: 'task',
    input: { prompt, description, subagent_type: 'general', background: true },
  }),
  mcpCheckpoint: (name) => [{ name: 'epochfs_checkpoint', input: { name } }],
  async interrupt(terminal) {
    await terminal.press('Escape');
    await terminal.press('Escape');
  },
  // Without the space, Enter only completes the name.
  undo: '/undo-files ',
  redo: '/redo-files',
  open: (terminal) => terminal.shows('Ask anything'),
  // Only another plugin can send it back to work.
  addRefusal: (box, flag) =>
    writeAtHome(
      box,
      '.config/opencode/plugins/refuse.js',
      `import { existsSync, rmSync } from 'node:fs';
      export default async ({ client }) => ({
        event({ event }) {
          if (event.type !== 'session.idle' || !existsSync('${flag}')) return;
          rmSync('${flag}');
          const parts = [{ type: 'text', text: 'wash the walls', synthetic: true }];
          client.session.prompt({ path: { id: event.properties.sessionID }, body: { parts } });
        },
      });`,
    ),
};

scenarios(opencode);
edgeScenarios(opencode);
