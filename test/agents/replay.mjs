// Plays a harness's events to a plugin in this process. Each line of input is a step, and gets a line of output.
import { execSync } from 'node:child_process';
import { createInterface } from 'node:readline';

const [hooks, commands, tools] = [{}, {}, {}];
const on = (name, handler) => (hooks[name] = handler);
const register = (command) => (commands[command.name] = command.handler);
const plugin = await import(process.argv[2]);

plugin.register?.(
  {
    on,
    logger: { warn() {} },
    runtime: { agent: { resolveAgentWorkspaceDir: () => process.cwd() } },
    registerCommand: register,
    registerTool: (factory, { name }) => (tools[name] = factory),
  },
  {},
);
await plugin.apply?.({
  on,
  get() {},
  effect() {},
  inject: ([name], use) => name === 'commands' && use({ commands: { register } }),
});

function play({ hook, command, tool, shell, args }) {
  if (hook) return hooks[hook](...args, async () => ({ kind: 'enter', messages: [] }));
  if (command) return commands[command](...args);
  if (tool) return tools[tool](args[0]).execute('call', args[1]);
  return execSync(shell).toString();
}

for await (const line of createInterface(process.stdin))
  console.log(JSON.stringify((await play(JSON.parse(line))) ?? null));
