// Plays events to the file that was installed for pi or OpenCode. Each line of input is a step, and gets a line of output.
import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [handlers, shown] = [{}, []];
const pi = {
  on: (name, handler) => (handlers[name] = handler),
  registerCommand: (name, { handler }) => (handlers[`/${name}`] = handler),
  registerMcpServer() {},
};
const piContext = {
  cwd: process.cwd(),
  hasUI: true,
  ui: { notify: (text) => shown.push(text) },
  sessionManager: {
    getSessionId: () => 'chat',
    getSessionFile: () => `${process.env.T}/chat.jsonl`,
    getLeafId: () => 'leaf',
  },
};
const openCode = {
  directory: process.cwd(),
  client: {
    session: { get: async ({ path }) => ({ data: { parentID: path.id === 'sub' ? 'chat' : undefined } }) },
    tui: { showToast: async ({ body }) => shown.push(body.message) },
  },
};

// Both take a `.js` file for a module, which Node.js 20 does not.
const plugin = await import(
  `data:text/javascript,${encodeURIComponent(readFileSync(process.argv[2], 'utf8'))}`
);
Object.assign(handlers, await plugin.default({ ...pi, ...openCode }));

async function play([name, ...args]) {
  if (name === 'shell') return execSync(args[0]).toString();
  const result = await Promise.resolve(handlers[name](...args, piContext)).catch(() => 'thrown');
  await handlers.dispose?.();
  return { result, args, shown: shown.splice(0) };
}

for await (const line of createInterface(process.stdin))
  console.log(JSON.stringify(await play(JSON.parse(line))));
