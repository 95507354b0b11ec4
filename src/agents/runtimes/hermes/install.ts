/** Hermes loads the Python plugins in its `plugins` folder that its settings enable. */
import { join } from 'node:path';
import { epochfsCommand } from '../../../system/package.js';
import { COMMAND_SUMMARIES } from '../../hooks/messages.js';
import { readText } from '../../install/files.js';
import type { Installer } from '../../install/installer.js';
import { assetText, ownFolder, OWN_MARK } from '../../install/own-files.js';
import { appendYaml, getYaml, removeYamlElement } from '../../install/yaml.js';
import { settingsWarnings } from '../shared/settings.js';
import { pluginTools } from '../shared/tools.js';
import { hermesHome, hermesSettings } from './paths.js';

const ID = 'epochfs';
const ENABLED = ['plugins', 'enabled'];
const HOOKS = ['on_session_start', 'pre_llm_call', 'transform_llm_output', 'on_session_end'];

function conflictWarnings(text: string | undefined): string[] {
  const lists = (key: string, name: string): boolean =>
    [getYaml(text, ['plugins', key])].flat().includes(name);
  return [
    ...(lists('disabled', ID) ? ['it is disabled. Run `hermes plugins enable epochfs`.'] : []),
    ...(lists('enabled', 'ws-ckpt')
      ? ["ws-ckpt's own plugin is on too. Run `hermes plugins disable ws-ckpt`."]
      : []),
  ];
}

export const installer: Installer = {
  traces: () => ({ program: 'hermes', folder: hermesHome() }),
  parts({ beforeTools }) {
    const settings = hermesSettings();
    const hooks = beforeTools ? [...HOOKS, 'pre_tool_call'] : HOOKS;
    const tools = pluginTools(settings).map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
    }));
    const files = ownFolder(join(hermesHome(), 'plugins', ID), {
      'setup.json': {
        about: OWN_MARK,
        command: epochfsCommand('hook', 'hermes'),
        hooks,
        commands: COMMAND_SUMMARIES,
        tools,
      },
      '__init__.py': assetText('hermes', 'plugin.py'),
      'plugin.yaml': {
        name: ID,
        version: '1',
        description: `Checkpoints around each turn, with /undo-files and /redo-files. ${OWN_MARK}.`,
        provides_tools: tools.map(({ name }) => name),
        provides_hooks: hooks,
      },
    });
    return [
      ...files,
      {
        what: 'settings',
        path: settings.path,
        add: (text) => appendYaml(text, ENABLED, ID),
        remove: (text) => removeYamlElement(text, ENABLED, ID),
        blank: '',
      },
    ];
  },
  warnings: () => [
    ...conflictWarnings(readText(hermesSettings().path)),
    ...settingsWarnings(hermesSettings()),
  ],
  nextSteps: ['Start Hermes in your project with `epochfs run -- hermes`.'],
};
