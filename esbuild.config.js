// Bundles each program as one script, since a hook starts one for every checkpoint.
// The bundles lie as deep in dist/ as the modules do, so paths relative to a module still hold.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));

const REQUIRE = { js: "const require = (await import('node:module')).createRequire(import.meta.url);" };

/** What TypeScript makes of an import: the name, the helper for a default import, and the call. */
const IMPORT = /^(?:const|var) (\w+_\d+) = (__importDefault)?\(?(require\("[^"]+"\))\)?;$/gm;

/** What TypeScript puts first for the sake of cycles and of other bundlers. */
const PRELUDE = /^Object\.defineProperty\(exports, "__esModule".*\n(exports\..* = void 0;\n)*/m;

/** In place of TypeScript's own, which are slow enough to matter. */
const HELPERS = `const __importDefault = (m) => (m.__esModule ? m.default : m);
  const __importStar = (m) => (m.__esModule ? m : { ...m, default: m });`;

/** The module as CommonJS in which each use of an import is a call of `require`. */
function withInlineRequires(path) {
  const source = readFileSync(path, 'utf8')
    .replace(/^#!.*/, '')
    .replaceAll('fileURLToPath(import.meta.url)', 'programPath')
    .replaceAll('import.meta.url', "require('node:url').pathToFileURL(programPath).href");
  const compilerOptions = {
    module: 'commonjs',
    target: 'es2023',
    esModuleInterop: true,
    noEmitHelpers: true,
  };
  let text = ts.transpileModule(source, { compilerOptions }).outputText;
  for (const [line, name, helper = '', call] of text.matchAll(IMPORT)) {
    const use = new RegExp(`\\b${name}${helper && '.default'}\\b`, 'g');
    text = text.replace(line, '').replaceAll(use, `(${helper}(${call}))`);
  }
  return text.replace(PRELUDE, '').replaceAll('__importStar(require(".', '(require(".');
}

const SOURCES = readdirSync('src', { recursive: true }).sort();
const transpiled = {};

/** It tells the cache of compiled code that it has run. V8 fills an object that has no prototype faster. */
function lazyModule(path) {
  const start = `modulesRun[${SOURCES.indexOf(relative('src', path))}] = 1; module.exports = exports = { __proto__: null };`;
  return (transpiled[path] ??= start + withInlineRequires(path));
}

/**
 * Runs a module, a library or one of Node's only when one of its exports is first used, so a command pays for
 * nothing that it does not do. No module may count on being run sooner, or have a default export.
 */
const lazyModules = {
  name: 'lazy modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/src\// }, ({ path }) => ({ path: join(path), namespace: 'ours' }));
    bundler.onResolve({ filter: /^\./, namespace: 'ours' }, ({ path, importer }) => ({
      path: join(dirname(importer), path).replace(/\.js$/, '.ts'),
      namespace: 'ours',
    }));
    bundler.onLoad({ filter: /./, namespace: 'ours' }, ({ path }) => ({ contents: lazyModule(path) }));
    // Others are too slow to be required at each use, so a module keeps each.
    bundler.onResolve({ filter: /./, namespace: 'ours' }, ({ path }) => ({ path, namespace: 'kept' }));
    bundler.onLoad({ filter: /./, namespace: 'kept' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
      resolveDir: '.',
    }));
    // Commander requires this at once, for subcommands that are programs of their own. We have none.
    bundler.onLoad({ filter: /commander\/lib\/command\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("require('node:child_process')", 'undefined'),
    }));
  },
};

async function bundle(entry) {
  const { outputFiles } = await build({
    stdin: { contents: `require('${entry}');`, resolveDir: '.' },
    write: false,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    format: 'cjs',
    target: 'node20.15',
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
    plugins: [lazyModules],
    logLevel: 'warning',
  });
  const { text } = outputFiles[0];
  if (Buffer.byteLength(text) !== text.length) throw new Error(`the bundle of ${entry} is not in ASCII`);
  return `(function (require, programPath, modulesRun) {'use strict';${HELPERS}${text}})`;
}

/** Spares the starter what it would spend on copying all of `fs`, and on a URL. */
const plainRequires = {
  name: 'plain requires',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, external: true, sideEffects: false }));
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8')
        .replace("import fs from 'node:fs'", "const fs = require('node:fs')")
        .replace('fileURLToPath(import.meta.url)', '__filename'),
      loader: 'ts',
    }));
  },
};

/** What `bin` names. It runs the bundle that lies beside it, with the user's cache of compiled code. */
const starter = await build({
  stdin: {
    contents: "import { runCached } from './src/system/code-cache.ts'; runCached(require, __filename);",
    resolveDir: '.',
  },
  write: false,
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20.15',
  banner: { js: '#!/usr/bin/env node' },
  plugins: [plainRequires],
});

const MAINS = { epochfs: './src/cli/main.ts', 'ws-ckpt': './src/ws-ckpt/main.ts' };
for (const [name, path] of Object.entries(bin)) {
  const source = await bundle(MAINS[name]);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.bundle`, source);
  writeFileSync(path, starter.outputFiles[0].text, { mode: 0o755 });
}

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

/** Finding and linking hundreds of modules is most of what a server or a thread would spend on starting. */
const ONE_MODULE = {
  // The source stays in memory. The names stay for the log's stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.15',
  banner: REQUIRE,
  logLevel: 'warning',
};

// The server and its keeper. A running keeper holds these paths.
await build({
  ...ONE_MODULE,
  entryPoints: ['dist/server/process/server.js', 'dist/server/process/keeper.js'],
  outdir: 'dist/daemon',
  external: ['blake3-wasm', 'fuse-native'],
  // Each use of these globals would call a getter.
  banner: { js: `${REQUIRE.js} const { Buffer, performance, process } = globalThis;` },
  plugins: [serverModules, required],
});

// The thread that talks to a remote. A clone waits for it to start.
await build({
  ...ONE_MODULE,
  entryPoints: ['dist/remote/worker.js'],
  outdir: 'dist/remote',
  allowOverwrite: true,
  // The backend's errors must be of the thread's own class.
  external: ['blake3-wasm', './s3.js', './dist/system/errors.js'],
  plugins: [serverModules],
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
