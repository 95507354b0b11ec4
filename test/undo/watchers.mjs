// Watches the current directory as three tools do, and prints a line for each thing that one of them hears.
import { watch as chokidar } from 'chokidar';
import { once } from 'node:events';
import fs from 'node:fs';
import { relative } from 'node:path';
import { createServer } from 'vite';

const say = (tool) => (event, path) => console.log(`${tool} ${event} ${relative('.', path)}`);

fs.watch('.', (event, name) => say('fs.watch')(event, name));
await once(chokidar('.', { ignoreInitial: true }).on('all', say('chokidar')), 'ready');

const vite = await createServer({
  configFile: false,
  cacheDir: `${process.env.T}/vite`,
  logLevel: 'silent',
  optimizeDeps: { noDiscovery: true },
  server: { host: '127.0.0.1', port: 0 },
  plugins: [{ name: 'listener', hotUpdate: ({ type, file }) => say('vite')(type, file) }],
});
await vite.listen();
const seen = () => Object.values(vite.watcher.getWatched()).flat();
while (!seen().includes('changed.js')) await new Promise((resolve) => setTimeout(resolve, 20));
console.log(`ready http://127.0.0.1:${vite.httpServer.address().port}`);
