// Bundles each program as one script, since a hook starts one for every checkpoint.
// The bundles lie as deep in dist/ as the modules do, so paths relative to a module still hold.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { build } from 'esbuild';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));

const REQUIRE = { js: "const require = (await import('node:module')).createRequire(import.meta.url);" };

/** Most commands call no function of these, so they are loaded at the first call. */
const SELDOM_USED = /^node:(child_process|crypto|module|readline|worker_threads|tty|stream\/consumers)$/;

function exportOf(path, [name, value]) {
  const module = `require('${path}')`;
  if (typeof value === 'boolean') return `export const ${name} = ${value};`;
  if (SELDOM_USED.test(path) && /^[a-z]/.test(name) && typeof value === 'function')
    return `export const ${name} = (...args) => ${module}.${name}(...args);`;
  return name === 'default'
    ? `export default /* @__PURE__ */ (() => ${module})();`
    : `export const ${name} = /* @__PURE__ */ (() => ${module}.${name})();`;
}

/** Takes from Node's modules only what is used. Left to itself, esbuild copies each whole, for every importer. */
const builtins = {
  name: 'builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, namespace, kind }) =>
      namespace === 'builtin' || (kind === 'require-call' && !SELDOM_USED.test(path))
        ? { path, external: true }
        : { path, namespace: 'builtin' },
    );
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, async ({ path }) => ({
      contents: Object.entries(await import(path))
        .filter(([name]) => !SELDOM_USED.test(path) || /^(?!default$)[a-z]/.test(name))
        .map((entry) => exportOf(path, entry))
        .join('\n'),
    }));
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
    // Even with its code cached, a script is read and decoded whole at every start.
    minify: true,
    external: [
      '@hono/node-server',
      '@humanwhocodes/momoa',
      '@modelcontextprotocol/server',
      '@pnpm/tabtab',
      'croner',
      'hono',
      'lru-cache',
      'prom-client',
      'smol-toml',
      'yaml',
      'zod',
    ],
    define: { 'import.meta.url': 'bundleUrl' },
    plugins: [builtins],
    logLevel: 'warning',
  });
  return `(function (require, bundleUrl) {'use strict';${outputFiles[0].text.replace(/^#!.*/, '')}})`;
}

/** What `bin` names. It runs the bundle that lies beside it, with the user's cache of compiled code. */
const starter = await build({
  stdin: {
    contents: `import { pathToFileURL } from 'node:url';
      import { runCached } from './src/system/code-cache.ts';
      runCached(__filename + '.bundle')(require, pathToFileURL(__filename).href);`,
    resolveDir: '.',
  },
  write: false,
  bundle: true,
  platform: 'node',
  target: 'node20.15',
  banner: { js: '#!/usr/bin/env node' },
  plugins: [builtins],
});

function writeLicences(directory, { metafile }) {
  const libraries = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const licences = [...new Set(libraries)].flatMap((library) =>
    readdirSync(library)
      .filter((name) => /^licen[cs]e/i.test(name))
      .map(
        (name) => `${library.split('node_modules/').at(-1)}\n\n${readFileSync(`${library}/${name}`, 'utf8')}`,
      ),
  );
  writeFileSync(`${directory}/licences.txt`, licences.join('\n\n'));
}

// The review page, with every library that it uses, and their licences.
const page = await build({
  metafile: true,
  entryPoints: ['main.tsx', 'worker.ts', 'index.html', 'icon.svg'].map((name) => `src/web/page/${name}`),
  outdir: 'dist/web/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  loader: { '.html': 'copy', '.svg': 'copy' },
  alias: { react: 'preact/compat' },
  logLevel: 'warning',
});
writeLicences('dist/web/page', page);

// What `plugin install` copies to an agent.
await build({
  entryPoints: readdirSync('src/agents/runtimes', { recursive: true })
    .filter((path) => path.includes('/assets/'))
    .map((path) => `src/agents/runtimes/${path}`),
  outbase: 'src',
  outdir: 'dist',
  format: 'iife',
  outExtension: { '.js': '.iife.js' },
  loader: { '.md': 'copy', '.py': 'copy' },
});

// The harnesses' settings hold these paths across upgrades, so they do not follow the source.
const FIXED_ENTRIES = {
  'dist/agents/native/openclaw.js': "export * from '../runtimes/openclaw/plugin.js';",
  'dist/agents/native/opencode.js': "export * from '../runtimes/opencode/plugin.js';",
  'dist/agents/native/pi.js': "export * from '../runtimes/pi/plugin.js';",
  'dist/agents/native/dsh/plugin.js': "export * from '../../runtimes/dsh/plugin.js';",
};
for (const [path, source] of Object.entries(FIXED_ENTRIES)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${source}\n`);
}

/** Keeps each module's own URL, and lets esbuild drop the parts of zod that are not used. */
const serverModules = {
  name: 'server modules',
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (relative('dist', path).startsWith('..')) return undefined;
      const url = `new URL(${JSON.stringify(relative('dist/daemon', path))}, import.meta.url).href`;
      const source = readFileSync(path, 'utf8').replaceAll('import.meta.url', url);
      return { contents: source.replace("import { z } from 'zod'", "import * as z from 'zod'") };
    });
  },
};

/** Libraries that load a binary which lies beside them. An `import` of one would cost megabytes, for finding its exports. */
const required = {
  name: 'required',
  setup(bundler) {
    bundler.onResolve({ filter: /^(level|@node-rs\/crc32)$/ }, ({ path, namespace }) =>
      namespace === 'required' ? { path, external: true } : { path, namespace: 'required' },
    );
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

// Finding and linking hundreds of modules is most of what a server's start would cost. A running keeper holds these paths.
await build({
  entryPoints: ['dist/server/process/server.js', 'dist/server/process/keeper.js'],
  outdir: 'dist/daemon',
  // The source stays in memory. The names stay for the log's stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.15',
  external: ['blake3-wasm', 'fuse-native'],
  // Each use of these globals would call a getter.
  banner: { js: `${REQUIRE.js} const { Buffer, performance, process } = globalThis;` },
  plugins: [serverModules, required],
  logLevel: 'warning',
});

// So is a remote's thread, which a clone waits for.
await build({
  entryPoints: ['dist/remote/worker.js'],
  outdir: 'dist/remote',
  allowOverwrite: true,
  minifyWhitespace: true,
  lineLimit: 200,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.15',
  // The backend's errors must be of the thread's own class.
  external: ['blake3-wasm', './s3.js', './dist/system/errors.js'],
  banner: REQUIRE,
  plugins: [serverModules],
  logLevel: 'warning',
});

// AWS's SDK is thousands of modules, and its later releases need a later Node. So one release is bundled.
const s3 = await build({
  metafile: true,
  entryPoints: ['dist/remote/s3.js'],
  outdir: 'dist/remote',
  allowOverwrite: true,
  bundle: true,
  minify: true,
  keepNames: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  format: 'esm',
  target: 'node20.15',
  external: ['../system/errors.js'],
  banner: REQUIRE,
  logLevel: 'warning',
});
writeLicences('dist/remote', s3);

const MAINS = { epochfs: 'src/cli/main.ts', 'ws-ckpt': 'src/ws-ckpt/main.ts' };
for (const [name, path] of Object.entries(bin)) {
  const source = await bundle(MAINS[name]);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.bundle`, source);
  writeFileSync(path, starter.outputFiles[0].text, { mode: 0o755 });
}
