/** The one file that a harness loads, which passes on to our plugin in the installed package. */
import { pathToFileURL } from 'node:url';
import { epochfsCommand, packagePath } from '../../../system/package.js';
import type { PluginOptions } from '../../install/installer.js';
import { OWN_MARK } from '../../install/own-files.js';

/** The harness must start even if epochfs has moved. */
export function entryPoint(runtime: string, { beforeTools = false }: PluginOptions): string {
  const module = pathToFileURL(packagePath(`dist/agents/native/${runtime}.js`));
  return `// ${OWN_MARK}, which replaces any edit.
const setup = ${JSON.stringify({ command: epochfsCommand(), beforeTools })};

export default async function epochfs(harness) {
  try {
    return (await import(${JSON.stringify(module)})).register(harness, setup);
  } catch (error) {
    console.warn(\`epochfs takes no checkpoints: \${error.message}. Install its plugin again.\`);
    return {};
  }
}
`;
}
