import { edgeScenarios } from './edges.js';
import { type Driver, scenarios, writeAtHome } from './scenarios.js';

const gemini: Driver = {
  runtime: 'gemini',
  program: 'gemini',
  hooks: '.gemini/settings.json',
  interactive: 'gemini --yolo',
  configure(box, model) {
    Object.assign(box.env, {
      GOOGLE_GEMINI_BASE_URL: model.url,
      GEMINI_API_KEY: 'none',
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    });
    writeAtHome(box, '.gemini/settings.json', {
      security: { auth: { selectedType: 'gemini-api-key' } },
      model: { name: 'gemini-2.5-pro' },
      privacy: { usageStatisticsEnabled: false },
    });
  },
  headless: (prompt, session) => [
    'gemini',
    '--yolo',
    ...(session ? ['--resume', session] : []),
    '-p',
    prompt,
  ],
  shell: (command) => ({ name: 'run_shell_command', input: { command } }),
  background: (command) => ({ name: 'run_shell_command', input: { command, is_background: true } }),
  delegate: (prompt, own) => ({ name: 'invoke_agent', input: { agent_name: 'generalist', prompt, own } }),
  mcpCheckpoint: (name) => [{ name: 'mcp_epochfs_checkpoint', input: { name } }],
  undo: '/undo',
  redo: '/redo',
  open: (terminal) => terminal.shows('Type your message'),
};

scenarios(gemini);
edgeScenarios(gemini);
