import { edgeScenarios } from './edges.js';
import { type Driver, scenarios, writeAtHome } from './scenarios.js';

const qwen: Driver = {
  runtime: 'qwen',
  program: 'qwen',
  hooks: '.qwen/settings.json',
  interactive: 'qwen --yolo',
  configure(box, model) {
    Object.assign(box.env, {
      OPENAI_BASE_URL: `${model.url}/v1`,
      OPENAI_API_KEY: 'none',
      OPENAI_MODEL: 'scripted',
    });
    writeAtHome(box, '.qwen/settings.json', {
      security: { auth: { selectedType: 'openai' } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false },
      ui: { enableFollowupSuggestions: false },
      memory: { enableManagedAutoMemory: false },
    });
  },
  headless: (prompt, session) => ['qwen', '--yolo', ...(session ? ['--resume', session] : []), '-p', prompt],
  shell: (command) => ({ name: 'run_shell_command', input: { command } }),
  background: (command) => ({ name: 'run_shell_command', input: { command, is_background: true } }),
  delegate: (prompt, description) => ({
    name: 'agent',
    input: { prompt, description, subagent_type: 'general-purpose', run_in_background: true },
  }),
  mcpCheckpoint: (name) => [
    { name: 'tool_search', input: { query: 'select:mcp__epochfs__checkpoint' } },
    { name: 'mcp__epochfs__checkpoint', input: { name } },
  ],
  undo: '/undo',
  redo: '/redo',
  open: (terminal) => terminal.shows('Type your message'),
};

scenarios(qwen);
edgeScenarios(qwen);
