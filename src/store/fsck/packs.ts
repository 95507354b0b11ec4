/** The counts and lists that collection trusts when it deletes a file. */
import { ABSENT, type PackId } from '../data/chunks.js';
import type { ChunkId } from '../data/pack.js';
import { packWorker } from '../data/pack-thread.js';
import { isChunk } from '../data/streams.js';
import { hex } from '../encoding.js';
import type { State } from '../tree/state.js';
import type { Ino } from '../types.js';
import type { Fault, Findings } from './findings.js';
import { ensure, faultIn } from './reading.js';

const WINDOW_BYTES = 16 << 20;

class Audit {
  readonly faults: Fault[] = [];
  readonly #uses = new Map<ChunkId, number>();
  /** For each pack, the stored bytes and the number of the chunks in use. */
  readonly #used = new Map<PackId, [bytes: number, chunks: number]>();

  constructor(
    private readonly state: State,
    private readonly findings: Findings,
  ) {}

  /** Each stage relies on the one before it. */
  async run(deep: boolean): Promise<void> {
    const { streams, chunks } = this.state;
    for await (const inos of streams.inos()) await this.#each(inos, (ino) => this.#stream(ino));
    if (this.faults.length > 0) return;
    for await (const ids of chunks.ids()) await this.#each(ids, (id) => this.#chunk(id));
    if (this.faults.length > 0) return;
    await this.#each([...this.#uses.keys()], (id) => chunks.get(id));
    const packs = new Set([...this.#used.keys(), ...(await chunks.packs.all()).map(([pack]) => pack)]);
    await this.#each([...packs], (pack) => this.#pack(pack));
    if (deep) await this.#each([...this.#used.keys()], (pack) => this.#file(pack), 'data');
  }

  async #each<T>(items: T[], check: (item: T) => unknown, kind: Fault['kind'] = 'index'): Promise<void> {
    for (const item of items) {
      const fault = await faultIn(kind, () => check(item));
      if (fault) this.faults.push(fault);
      await this.findings.pace();
    }
  }

  async #stream(ino: Ino): Promise<void> {
    const { streams } = this.state;
    for (let at = 0; at < streams.lengthOf(ino);) {
      const pieces = streams.piecesOver(ino, [[at, at + WINDOW_BYTES]]);
      for (const piece of pieces) {
        if (isChunk(piece)) this.#uses.set(piece[2], (this.#uses.get(piece[2]) ?? 0) + 1);
        else
          ensure(
            streams.isListed(ino, piece),
            `the index does not list inode ${ino} in a segment that it uses`,
          );
      }
      at = Math.max(at + WINDOW_BYTES, pieces.at(-1)?.[0] ?? 0);
      await this.findings.pace();
    }
  }

  #chunk(id: ChunkId): void {
    const { uses, pack, stored } = this.state.chunks.get(id);
    ensure(uses === (this.#uses.get(id) ?? 0), `chunk ${id} miscounts its uses`);
    this.#uses.delete(id);
    const [bytes, count] = this.#used.get(pack) ?? [0, 0];
    if (uses > 0 && pack !== ABSENT) this.#used.set(pack, [bytes + stored, count + 1]);
  }

  #pack(pack: PackId): void {
    const { chunks, counters } = this.state;
    ensure(pack < counters.nextPack, `pack ${hex(pack)} has a number that is yet to be given out`);
    ensure(
      chunks.packs.get(pack)?.used === (this.#used.get(pack)?.[0] ?? 0),
      `pack ${hex(pack)} miscounts its bytes in use`,
    );
  }

  /** Chunks that fail their checksums are left to the check of the trees, which knows their paths. */
  async #file(pack: PackId): Promise<void> {
    const { chunks } = this.state;
    const listings = (await packWorker.call('list', chunks.pathOf(pack))).filter(([id, offset]) => {
      const chunk = chunks.find(id);
      return chunk?.pack === pack && chunk.offset === offset && chunk.uses > 0;
    });
    ensure(
      listings.length === this.#used.get(pack)![1],
      `pack ${hex(pack)} does not list the chunks that the index has in it`,
    );
    const [wrong] = await packWorker.call('misnamed', chunks.pathOf(pack), listings);
    ensure(wrong === undefined, `chunk ${wrong} of pack ${hex(pack)} does not match its id`);
  }
}

/** Collection must be paused meanwhile. Writers do not change the counts; a revert or a fetch may, and then this starts again. */
export async function checkPacks(state: State, findings: Findings, deep: boolean): Promise<void> {
  const counts = (): string => `${state.counters.referencedBytes} ${state.counters.absentBytes}`;
  const [audit, before] = [new Audit(state, findings), counts()];
  await audit.run(deep);
  if (audit.faults.length > 0 && counts() !== before) return checkPacks(state, findings, deep);
  for (const fault of audit.faults) findings.add(fault);
}
