import { join } from 'node:path';
import { edgeScenarios } from './edges.js';
import { type Driver, scenarios } from './scenarios.js';
import { harnessDirectory } from './set-up.js';

const copilot: Driver = {
  runtime: 'copilot',
  program: 'copilot',
  hooks: '.copilot/hooks/epochfs.json',
  ownsHooks: true,
  interactive: 'copilot --allow-all',
  configure(box, model) {
    Object.assign(box.env, {
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
      COPILOT_MODEL: 'scripted',
      COPILOT_ALLOW_ALL: 'true',
      // It takes seconds to unpack itself there.
      XDG_CACHE_HOME: join(harnessDirectory('copilot'), 'cache'),
    });
  },
  headless: (prompt, session) => [
    'copilot',
    '--allow-all',
    ...(session ? [`--resume=${session}`] : []),
    '-p',
    prompt,
  ],
  shell: (command) => ({ name: 'bash', input: { command, description: 'Run' } }),
  background: (command) => ({ name: 'bash', input: { command, description: 'Start', mode: 'async' } }),
  delegate: (prompt, description) => ({
    name: 'task',
    input: { prompt, description, agent_type: 'general-purpose', name: 'helper', mode: 'background' },
  }),
  mcpCheckpoint: (name) => [{ name: 'epochfs-checkpoint', input: { name } }],
  interrupt: (terminal) => terminal.press('C-c'),
  undo: 'epochfs undo',
  redo: 'epochfs redo',
  open: (terminal) => terminal.shows('commands'),
};

scenarios(copilot);
edgeScenarios(copilot);
