import { test } from 'vitest';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { type Call, KEEP_SIZE, Model, PUNCH_HOLE, ZERO_RANGE } from './model.js';
import { RealWorkspace } from './real-workspace.js';

const STEPS = count('FSX_STEPS', 600, 100_000);
/** Past the largest request, so that reads and writes are split. */
const MAX_BYTES = 1300 << 10;
const MAX_CHECKPOINTS = 12;
const [PATH, HANDLE, APPENDER, MAPPING] = ['./f', 0, 1, 'kept'];

/** One file, held open and mostly mapped, and its model. */
class Exercise {
  readonly model = new Model();
  /** The length of the mapping, which outlasts truncations, checkpoints and rollbacks. */
  mapped = 0;
  taken = 0;

  constructor(
    readonly real: RealWorkspace,
    readonly random: Random,
  ) {}

  get size(): number {
    return this.model.nodeAt(PATH).data.length;
  }

  target = () => this.random.pick([PATH, HANDLE]);
  text = () => `<${this.random.below(1e6)}>`;
  perform = (...call: Call) => this.real.expectCall(call, this.model.perform(call));

  /** An offset and a length within `limit`, often at the edge of a page or of a checksummed piece. */
  range(limit = MAX_BYTES): [number, number] {
    const { random } = this;
    const unit = random.pick([1, 1, 4096, 65536]);
    const near = Math.floor(random.below(limit) / unit) * unit + random.pick([-1, 0, 0, 1]);
    const offset = Math.min(Math.max(near, 0), limit - 1);
    const length = 1 + random.below(random.pick([16, 16, 4096, 4096, 4096, 140_000, 140_000, limit]));
    return [offset, Math.min(length, limit - offset)];
  }

  async mappedRange(): Promise<[number, number] | undefined> {
    if (this.size === 0) return undefined;
    if (this.mapped === 0) await this.real.expectCall(['map', MAPPING, HANDLE]);
    this.mapped ||= this.size;
    return this.range(Math.min(this.mapped, this.size));
  }

  async expectWhole(): Promise<void> {
    await this.real.expectCall(['size', this.target()], this.size);
    await this.perform('read', this.target(), 0, 2 * MAX_BYTES);
  }

  expectCheckpoint(name: string): Promise<void> {
    const past = Object.assign(new Model(), { live: this.model.checkpoints.get(name) });
    const path = `./.epochfs/checkpoints/${name}/f`;
    return this.real.expectCall(['read', path, 0, 2 * MAX_BYTES], past.read(PATH, 0, 2 * MAX_BYTES));
  }

  someCheckpoint = () => this.random.pick([...this.model.checkpoints.keys()]);

  async checkpoint(): Promise<void> {
    const name = `c${this.taken++}`;
    this.real.note('checkpoint', name);
    await this.real.workspace.checkpoint({ name });
    this.model.checkpoint(name);
    while (this.model.checkpoints.size > MAX_CHECKPOINTS) {
      const old = this.someCheckpoint();
      await this.expectCheckpoint(old);
      await this.real.workspace.delete(old);
      this.model.delete(old);
    }
  }

  async rollback(): Promise<void> {
    const name = this.someCheckpoint();
    this.real.note('rollback', name);
    this.model.rollback(name, (await this.real.workspace.rollback(name)).saved);
  }
}

const row = (weight: number, run: (x: Exercise) => Promise<unknown>) => ({ weight, run });
const FALLOCATE_FLAGS = [0, KEEP_SIZE, PUNCH_HOLE | KEEP_SIZE, ZERO_RANGE, ZERO_RANGE | KEEP_SIZE];

const operations = {
  read: row(40, (x) => x.perform('read', x.target(), ...x.range())),
  write: row(60, (x) => x.perform('write', x.target(), ...x.range(), x.text())),
  append: row(
    15,
    async (x) => x.size < MAX_BYTES && x.perform('write', APPENDER, 0, x.range(9000)[1], x.text()),
  ),
  truncate: row(10, (x) => x.perform('truncate', x.target(), x.range()[0])),
  fallocate: row(20, (x) => x.perform('fallocate', x.target(), x.random.pick(FALLOCATE_FLAGS), ...x.range())),
  poke: row(40, async (x) => {
    const [range, text] = [await x.mappedRange(), x.text()];
    if (!range) return;
    x.model.store(PATH, ...range, text);
    await x.real.expectCall(['poke', MAPPING, ...range, text]);
  }),
  peek: row(30, async (x) => {
    const range = await x.mappedRange();
    if (range) await x.real.expectCall(['peek', MAPPING, ...range], x.model.read(PATH, ...range));
  }),
  unmap: row(6, async (x) => {
    if (x.mapped > 0) await x.real.expectCall(['unmap', MAPPING]);
    x.mapped = 0;
  }),
  // As on other filesystems, only pages that have been written back count as data.
  holes: row(8, async (x) => {
    await x.perform('fsync', HANDLE);
    await x.real.expectCall(['sparse', PATH], x.model.read(PATH, 0, x.size));
  }),
  evict: row(15, (x) => x.real.expectCall(['evict', PATH])),
  whole: row(10, (x) => x.expectWhole()),
  checkpoint: row(8, (x) => x.checkpoint()),
  rollback: row(8, (x) => x.rollback()),
  view: row(4, (x) => x.expectCheckpoint(x.someCheckpoint())),
};

test(
  'reads, writes, truncations, holes and mappings of one file agree with a model',
  NO_TIME_LIMIT,
  async () => {
    announce(`fsx: ${STEPS} operations`);
    await RealWorkspace.run(async (real) => {
      const x = new Exercise(real, new Random());
      await x.perform('create', PATH, 0o644);
      await x.perform('open', HANDLE, PATH, false);
      await x.perform('open', APPENDER, PATH, true);
      await x.checkpoint();
      for (let step = 0; step < STEPS; step++) await operations[x.random.weighted(operations)].run(x);
      await real.killServer();
      await real.expectCall(['evict', PATH]);
      await x.expectWhole();
      for (const name of x.model.checkpoints.keys()) await x.expectCheckpoint(name);
    });
    announce(`fsx: ${STEPS} operations agreed`);
  },
);
