/** Every profile of dsh reads the patch file in its home, and finds packages in `profiles/node_modules`. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../../../system/package.js';
import type { Installer, PluginOptions } from '../../install/installer.js';
import { assetText, OWN_MARK, ownFolder } from '../../install/own-files.js';
import { appendYaml, getYaml, removeYamlElement } from '../../install/yaml.js';
import { pathFromEnvironment } from '../shared/environment.js';

const PACKAGE = 'epochfs-dsh';
const PATCH = { insert: [{ id: 'epochfs', name: PACKAGE }] };

const dshHome = (): string => pathFromEnvironment('DSH_HOME') ?? join(homedir(), '.dsh');

const MANIFEST = {
  name: PACKAGE,
  description: `Checkpoints around each turn, with /undo, /redo, /rewind and a tab. ${OWN_MARK}.`,
  private: true,
  type: 'module',
  exports: { '.': './index.js', './client': './client.js', './package.json': './package.json' },
  dsh: { client: { platform: 'web' } },
};

/** dsh does not start if a plugin fails to load. */
function entryPoint({ beforeTools = false }: PluginOptions): string {
  return `// ${OWN_MARK}, which replaces any edit.
export const name = 'epochfs';

export async function apply(context) {
  try {
    const plugin = await import(${JSON.stringify(pathToFileURL(packagePath('dist/agents/native/dsh/plugin.js')))});
    plugin.apply(context, ${JSON.stringify({ beforeTools })});
  } catch (error) {
    console.warn(\`epochfs takes no checkpoints: \${error.message}. Install its plugin again.\`);
  }
}
`;
}

/** Nor does it start with a patch file that holds only comments. */
function unpatch(given: string): string | undefined {
  const text = removeYamlElement(given, [], PATCH);
  return text === undefined || text === given || getYaml(text, []) ? text : `${text.trimEnd()}\n[]\n`;
}

export const installer: Installer = {
  traces: () => ({ program: 'dsh', folder: dshHome() }),
  parts(options) {
    const home = dshHome();
    const files = ownFolder(join(home, 'profiles/node_modules', PACKAGE), {
      'index.js': entryPoint(options),
      'client.js': `// ${OWN_MARK}, which replaces any edit.\n${assetText('dsh', 'tab.iife.js')}`,
      'package.json': MANIFEST,
    });
    const path = join(home, 'cordis.patch.yml');
    return [
      ...files,
      { what: 'settings', path, add: (text) => appendYaml(text, [], PATCH), remove: unpatch, blank: '[]\n' },
    ];
  },
  warnings: () => [],
  nextSteps: ['Start dsh in your project with `epochfs run -- dsh web`.'],
};
