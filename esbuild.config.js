// Bundles each program as one script with V8's compiled code beside it, since a hook starts one for every
// checkpoint. The bundles lie as deep in dist/ as the modules do, so paths relative to a module still hold.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Loads these of Node's modules at the first call of one of their functions: most commands make none. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(bundler) {
    const filter = /^node:(child_process|crypto|readline|worker_threads|tty|stream\/consumers)$/;
    bundler.onResolve({ filter }, ({ path, namespace }) =>
      namespace === 'lazy' ? { path, external: true } : { path, namespace: 'lazy' },
    );
    bundler.onLoad({ filter, namespace: 'lazy' }, async ({ path }) => {
      const wrap = ([name, value]) => {
        if (typeof value === 'boolean') return `export const ${name} = ${value};`;
        return /^[a-z]/.test(name) && typeof value === 'function'
          ? `export const ${name} = (...args) => require('${path}').${name}(...args);`
          : '';
      };
      return {
        contents: Object.entries(await import(path))
          .filter(([name]) => name !== 'default')
          .map(wrap)
          .join('\n'),
      };
    });
  },
};

async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    write: false,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20.15',
    supported: { 'dynamic-import': false },
    minifyWhitespace: true,
    external: [
      '@hono/node-server',
      '@humanwhocodes/momoa',
      '@modelcontextprotocol/server',
      'croner',
      'hono',
      'lru-cache',
      'smol-toml',
      'yaml',
      'zod',
    ],
    define: { 'import.meta.url': 'bundleUrl' },
    plugins: [lazyBuiltins],
    logLevel: 'warning',
  });
  return `(function (require, bundleUrl) {'use strict';${outputFiles[0].text.replace(/^#!.*/, '')}})`;
}

function compile(source) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

// Another version of Node ignores the compiled code, and compiles the script itself.
const STARTER = `#!/usr/bin/env node
const { readFileSync } = require('node:fs');
const filename = __filename + '.bundle';
const options = { filename, cachedData: readFileSync(__filename + '.v8') };
const script = new (require('node:vm').Script)(readFileSync(filename, 'utf8'), options);
script.runInThisContext()(require, require('node:url').pathToFileURL(__filename).href);
`;

// The review page, with every library that it uses.
await build({
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((name) => `src/web/page/${name}`),
  outdir: 'dist/web/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  loader: { '.html': 'copy', '.svg': 'copy' },
  alias: { react: 'preact/compat' },
  logLevel: 'warning',
});

for (const path of Object.values(bin)) {
  const source = await bundle(`src/cli/${basename(path, '.cjs')}.ts`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.bundle`, source);
  writeFileSync(`${path}.v8`, compile(source));
  writeFileSync(path, STARTER, { mode: 0o755 });
}
