/** The other workspaces on this disk. Only its own server may open a store, so one is started where none runs. */
import fs from 'node:fs';
import type { Offer, Rank } from '../../api/cleanup-rule.js';
import { type Disk, isNearlyFull, trifleOf } from '../../history/budget.js';
import { Connection } from '../../home/connection.js';
import type { Folder } from '../../home/folder.js';
import type { ServedWorkspace } from '../workspace.js';
import type { Thinnable } from './thinner.js';

/** How long the answer or the failure of a workspace that has no server counts, unless its size changes. */
const REMEMBERED_MS = 10 * 60_000;

interface Answer {
  offers: Promise<Offer[]>;
  collected: boolean;
  /** Only then does the workspace leave a notice of what fills the disk. */
  wasNearlyFull: boolean;
  size: number;
  at: number;
}

class Neighbour implements Thinnable {
  size = 0;
  #answer: Answer | undefined;

  constructor(
    private readonly folder: Folder,
    private readonly disk: Disk,
  ) {}

  offer(collect: boolean): Promise<Offer[]> {
    if (this.#answer && this.#stillHolds(this.#answer, collect)) return this.#answer.offers;
    const offers = this.#connected((server) => server.call('offerHistory', { collect }));
    this.#answer = {
      offers,
      collected: collect,
      wasNearlyFull: isNearlyFull(this.disk),
      size: this.size,
      at: performance.now(),
    };
    return offers;
  }

  async thin({ stage, time }: Rank): Promise<void> {
    this.#answer = undefined;
    await this.#connected((server) => server.call('thinHistory', { stage, time }));
  }

  /** A server that runs is cheap to ask. */
  #stillHolds({ collected, wasNearlyFull, size, at }: Answer, collect: boolean): boolean {
    return (
      (collected || !collect) &&
      (wasNearlyFull || !isNearlyFull(this.disk)) &&
      Math.abs(size - this.size) < trifleOf(this.disk) &&
      performance.now() - at < REMEMBERED_MS &&
      this.folder.keeper() === undefined
    );
  }

  async #connected<T>(ask: (server: Connection) => Promise<T>): Promise<T> {
    const server = await Connection.open(this.folder);
    return ask(server).finally(() => server.close());
  }
}

export class Neighbours {
  #known = new Map<string, Neighbour>();

  constructor(private readonly workspace: ServedWorkspace) {}

  /** With their present sizes. A folder that cannot be read is left out. */
  find(): (Thinnable & { size: number })[] {
    const { registry, folder: own, store } = this.workspace;
    const [disk, found] = [fs.statSync(own.storePath), new Map<string, Neighbour>()];
    for (const folder of registry.folders()) {
      try {
        const { dev, ino } = fs.statSync(folder.storePath);
        if (dev !== disk.dev || ino === disk.ino) continue;
        const neighbour = this.#known.get(folder.path) ?? new Neighbour(folder, store.space);
        found.set(folder.path, Object.assign(neighbour, { size: folder.size() }));
      } catch {
        // `status` names what is wrong with it.
      }
    }
    this.#known = found;
    return [...found.values()];
  }
}
