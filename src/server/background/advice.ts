/** What to tell the user when checkpoints that may not be thinned fill the disk. */
import { marginOf, trifleOf } from '../../history/budget.js';
import { anchorsOf, expired } from '../../history/retention.js';
import type { Checkpoint, Store } from '../../store/index.js';
import { sizeInWords } from '../../system/quantities.js';
import { shellQuote } from '../../system/shell.js';
import type { Mount } from '../mount.js';
import type { ServedWorkspace } from '../workspace.js';

interface Remedy {
  command: string;
  mount: Mount;
  /** What the command deletes. */
  loss: string;
  bytes: number;
}

/** The `prune` that frees twice the margin and keeps as much as it can, or else frees as much as it can. */
async function pruning(store: Store, mount: Mount): Promise<Remedy> {
  const own = store.checkpoints.all().filter(({ branch }) => branch === mount.live.branch.id);
  const oldest = expired(own, { keep: 0, coversNamed: true }, anchorsOf(store), Date.now());
  const savings = await store.upkeep.measureSavings(oldest.map(({ epoch }) => [epoch]));
  let [bytes, last] = [0, undefined as Checkpoint | undefined];
  for (const [at, saved] of savings.entries())
    if (saved > 0 && bytes < 2 * marginOf(store.space)) [bytes, last] = [bytes + saved, oldest[at]];
  const newer = own.slice(own.indexOf(last!) + 1);
  const keep = newer.filter(({ pinned, kind }) => !pinned && kind !== 'safety').length;
  return { command: `prune --keep ${keep}`, mount, loss: 'the oldest, named ones too,', bytes };
}

/** Of the checkpoint that holds the most by itself. */
async function deleting(workspace: ServedWorkspace): Promise<Remedy[]> {
  const { store, main } = workspace;
  const { checkpoints: shares } = await store.upkeep.measureUsage(store.view(main.live.branch.head), 0);
  const held = ({ epoch }: Checkpoint): number => shares.get(epoch)?.exclusive ?? 0;
  const [largest] = store.checkpoints.all().sort((a, b) => held(b) - held(a));
  if (!largest) return [];
  const [bytes] = await store.upkeep.measureSavings([[largest.epoch]]);
  const command = `delete${largest.pinned ? ' --force' : ''} ${shellQuote(largest.name)}`;
  return [{ command, mount: workspace.mountOf(largest.branch), loss: 'that one', bytes: bytes! }];
}

/** One checkpoint is the smaller loss, if it is enough. */
async function bestRemedy(workspace: ServedWorkspace): Promise<Remedy | undefined> {
  const { store, mounts } = workspace;
  const remedies = await deleting(workspace);
  if ((remedies[0]?.bytes ?? 0) < marginOf(store.space))
    for (const mount of mounts) remedies.push(await pruning(store, mount));
  return remedies.sort((a, b) => b.bytes - a.bytes).find(({ bytes }) => bytes >= trifleOf(store.space));
}

function inWords({ command, mount, loss, bytes }: Remedy): string {
  const where = `-w ${shellQuote(mount.path)}`;
  const collect = mount.driver ? '' : ` && epochfs gc ${where}`;
  return `\`epochfs ${command} ${where}${collect}\` deletes ${loss} and frees ${sizeInWords(bytes)}`;
}

/** Undefined if this workspace's checkpoints hold too little to be the cause. */
export async function adviceFor(workspace: ServedWorkspace): Promise<string | undefined> {
  const { store, record } = workspace;
  const [held] = await store.upkeep.measureSavings([store.checkpoints.all().map(({ epoch }) => epoch)]);
  if (held! < marginOf(store.space)) return undefined;
  const remedy = await bestRemedy(workspace);
  const cause = `the disk is nearly full, and checkpoints of ${record.path} that are never thinned hold ${sizeInWords(held!)}`;
  return `${cause}; ${remedy ? inWords(remedy) : `\`epochfs du -w ${shellQuote(record.path)}\` shows which to delete`}`;
}
