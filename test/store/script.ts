import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Chooser, fileOperations, ifPossible } from '../model/file-operations.js';
import { type Call, Model } from '../model/model.js';
import { type Description, newNode, S_IFDIR, Tree } from '../model/tree.js';
import type { Random } from '../support/index.js';
import type { Direct } from './direct.mjs';

/** Calls of `Direct` that must not change what any tree holds. */
const UPKEEP = { flush: 3, flushMeanwhile: 6, compact: 1, rotate: 5, release: 3, idle: 0 };
/** When one of these has returned, it and all before it must survive a power cut. */
export const DURABLE = [
  'fsync',
  'checkpoint',
  'rollback',
  'delete',
  'prune',
  'reopen',
  'loseIndex',
  'migrate',
  'idle',
];
/** After one of these, no file is open and no reader is left. */
export const RESTARTS = ['reopen', 'abandon', 'loseIndex', 'migrate'];
const UNNAMED = 'unnamed-';

/** The model of a store that has no mount. */
export class StoreModel extends Model {
  override live = new Tree(newNode(S_IFDIR | 0o700));
  readonly #described = new WeakMap<Tree, Description>();
  #unnamed = 0;

  override perform(call: Call): unknown {
    return call[0] in UPKEEP ? 'ok' : super.perform(call);
  }

  collect = () => {};
  collectMeanwhile = () => {};
  prune = (...names: string[]) => names.forEach((name) => this.delete(name));
  reopen = () => this.handles.clear();
  abandon = () => this.handles.clear();
  loseIndex = () => this.handles.clear();
  migrate = () => this.handles.clear();
  named = () => [...this.checkpoints.keys()].filter((name) => !name.startsWith(UNNAMED));

  override rollback(name: string, unsaved: unknown): void {
    super.rollback(name, unsaved ? `${UNNAMED}${this.#unnamed++}` : null);
  }

  describeAll(): [string, Description][] {
    const described = [...this.checkpoints].map(([name, tree]): [string, Description] => {
      if (!this.#described.has(tree)) this.#described.set(tree, tree.describe());
      return [name.startsWith(UNNAMED) ? '' : name, this.#described.get(tree)!];
    });
    return [['live', this.live.describe()], ...described];
  }
}

const named = (c: Chooser) => c.among((c.model as StoreModel).named());
let checkpoints = 0;
const checkpoint = (): Call => ['checkpoint', `c${checkpoints++}`];
const alone = (name: string, weight: number) => ({ weight, calls: (): Call[] => [[name]] });

export const storeOperations: typeof fileOperations = {
  ...fileOperations,
  ...Object.fromEntries(Object.entries(UPKEEP).map(([name, weight]) => [name, alone(name, weight)])),
  checkpoint: { weight: 5, calls: () => [checkpoint()] },
  // What goes before it decides whether there is unsaved work.
  rollback: {
    weight: 5,
    calls(c) {
      const unsaved = c.random.oneIn(2);
      return [unsaved ? ['chmod', '.', c.mode()] : checkpoint(), ['rollback', named(c), unsaved]];
    },
  },
  delete: { weight: 4, calls: (c) => [['delete', named(c)]] },
  reopen: alone('reopen', 1),
  abandon: alone('abandon', 2),
};

const effort = (c: Chooser) => c.among(['background', 'complete', 'complete', 'exhaustive']);

/** With these, the journal no longer goes back to its start. */
export const collectingOperations: typeof fileOperations = {
  ...storeOperations,
  collect: { weight: 4, calls: (c) => [['collect', effort(c)]] },
  collectMeanwhile: { weight: 4, calls: (c) => [['collectMeanwhile', effort(c)]] },
  loseIndex: alone('loseIndex', 1),
  migrate: alone('migrate', 1),
  prune: {
    weight: 1,
    calls(c) {
      const all = (c.model as StoreModel).named();
      return [['prune', ...all.slice(0, all.indexOf(named(c)) + 1)]];
    },
  },
};

/** Random calls that succeed, each with its result. The model has made a call when it is yielded. */
export function* script(model: StoreModel, random: Random, steps: number, operations = storeOperations) {
  for (let step = 0; step < steps; step++) {
    const calls = ifPossible(() => operations[random.weighted(operations)].calls(new Chooser(model, random)));
    for (const call of calls ?? []) {
      const result = model.perform(call);
      if (!/^E[A-Z]+$/.test(String(result))) yield { call, result };
    }
  }
}

export async function expectSoundStore(direct: Direct): Promise<void> {
  expect(await direct.fsck()).toMatchObject({ ok: true, problems: [], warnings: [] });
  expect(direct.complaints).toEqual([]);
}

/** An empty directory that lasts as long as the running test. */
export function scratchDirectory(): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'epochfs-test-')));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
