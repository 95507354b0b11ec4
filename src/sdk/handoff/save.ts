import fs from 'node:fs';
import { join } from 'node:path';
import type {
  BegunHandoff,
  Claims,
  GitState,
  Observations,
  SavedHandoff,
  TestRun,
} from '../../api/results/index.js';
import { EpochfsError, messageOf, toEpochfsError } from '../../system/errors.js';
import type { Client } from '../client.js';
import type { SaveOptions, TestHooks } from '../options.js';
import { changesBetween, listing } from './changes.js';
import { gatherClaims } from './claims.js';
import { namesNothing, relativeRule } from './do-not.js';
import { Repository } from './git.js';
import { redact } from './redact.js';
import { handoffOf } from './stored.js';
import { checkTimeout, runTests, type Test } from './tests.js';

const TIMEOUT_SECONDS = 600;
const REWRITTEN_SHOWN = 5;

function warningsFor(root: string, { doNot }: Claims, tests: Test[]): string[] {
  return [
    ...doNot
      .filter((rule) => namesNothing(root, rule))
      .map(
        (rule) =>
          `the do-not entry '${rule.slice(0, 80)}' is no existing path in the workspace; it is passed on, but guards no file that is there now`,
      ),
    ...(tests.some(({ command }) => redact(command) !== command)
      ? [
          'a test command holds a secret, which is stored so that it can run again; pass secrets in the environment',
        ]
      : []),
  ];
}

/** Git looks at the checkpoint, so that it sees the saved state even while others write. */
async function gitStateOf(root: string, name: string): Promise<GitState | null> {
  const tree = join(root, '.epochfs/checkpoints', name);
  // A linked worktree's or a submodule's `.git` is a file that leads out of the workspace, perhaps by a relative path.
  const isWhole = fs.lstatSync(join(tree, '.git'), { throwIfNoEntry: false })?.isDirectory();
  return (await Repository.at(isWhole ? tree : root)?.state(tree)) ?? null;
}

/** A test that passes after rewriting its snapshots says little about the saved files. */
async function rewrittenIn(fork: Client, name: string): Promise<Pick<TestRun, 'rewrote'>> {
  const { changes } = await changesBetween(fork, name, 'live');
  const paths = changes.flatMap(({ kind, path, from = path }) => (kind === 'added' ? [] : from));
  return paths.length > 0 ? { rewrote: { items: paths.slice(0, REWRITTEN_SHOWN), total: paths.length } } : {};
}

async function observe(
  client: Client,
  { name, ...lineage }: BegunHandoff,
  tests: Test[],
  options: TestHooks,
  warnings: string[],
): Promise<Observations> {
  const git = await gitStateOf(client.place.path, name).catch((error: unknown) => {
    warnings.push(`${messageOf(error)}; the handoff records no git state`);
    return null;
  });
  const { changes } = await changesBetween(client, lineage.changedSince ?? name, name);
  const runs = await runTests(client, name, tests, options, warnings, (fork) => rewrittenIn(fork, name));
  return { ...lineage, changed: listing(changes), git, tests: runs };
}

/** The checkpoint comes first, and everything else is observed in it. */
export async function save(client: Client, options: SaveOptions): Promise<SavedHandoff> {
  const {
    label,
    semantic,
    parent,
    session,
    timeoutSeconds = TIMEOUT_SECONDS,
    onTest,
    signal,
    ...given
  } = options;
  checkTimeout(timeoutSeconds);
  const filed = semantic === undefined ? {} : await (await import('./semantic.js')).readSemantic(semantic);
  const { reported, tests: commands } = gatherClaims(filed, given, semantic);
  reported.doNot = reported.doNot.map((rule) => relativeRule(client.place.path, rule));
  const tests = commands.map((command) => ({ command, timeoutSeconds }));
  const begun = await client.call('beginHandoff', { label, parent, session });
  try {
    const warnings = warningsFor(client.place.path, reported, tests);
    const observed = await observe(client, begun, tests, { onTest, signal }, warnings);
    return {
      ...handoffOf(await client.call('finishHandoff', { name: begun.name, label, observed, reported })),
      warnings,
    };
  } catch (error) {
    // The checkpoint stays: after a rollback meanwhile, nothing else would hold that state.
    const { code, message, hint } = toEpochfsError(error);
    throw new EpochfsError(
      code,
      `${message}; the checkpoint ${begun.name} was taken, but has no handoff`,
      hint,
    );
  }
}
