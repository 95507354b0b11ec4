import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import type { Call } from '../model/model.js';
import { Direct } from '../store/direct.mjs';
import {
  collectingOperations,
  DURABLE,
  expectSoundStore,
  scratchDirectory,
  script,
  StoreModel,
} from '../store/script.js';
import { announce, count, Job, NO_TIME_LIMIT, Random } from '../support/index.js';
import { Disk, type Fate } from './disk.js';
import { type Event, record } from './trace.js';

const CUTS = count('CUTS', 30, 5000);
const STEPS = count('CUT_STEPS', 100, 200);
/** LevelDB relies on what ext4, XFS and Btrfs do beyond POSIX. The store's own files get no such help. */
const ORDERED = ['store/index', 'store/index.new'];
const FATES: Fate[] = ['dropped', 'kept', 'torn', 'torn', 'torn'];
/** It holds nothing, and is large. */
const RESERVE = 'store/reserve';
/** Each would add hundreds of boundaries that are all alike. */
const { crowd, scatter } = collectingOperations;
const OPERATIONS = {
  ...collectingOperations,
  crowd: { ...crowd, weight: 0 },
  scatter: { ...scatter, weight: 0 },
};

interface Recording {
  directory: string;
  calls: Call[];
  /** The model after no call, after one, and so on. */
  states: unknown[];
  events: Event[];
}

async function recordWorkload(random: Random, steps: number, ending: Call[] = []): Promise<Recording> {
  const [directory, model] = [scratchDirectory(), new StoreModel()];
  const [calls, states] = [[] as Call[], [model.describeAll()]];
  const add = (call: Call) => [calls.push(call), states.push(model.describeAll())];
  for (const { call } of script(model, random, steps, OPERATIONS)) add(call);
  for (const call of ending) add((model.perform(call), call));
  const [top, callsPath] = [join(directory, 'real'), join(directory, 'calls.json')];
  fs.mkdirSync(top);
  fs.writeFileSync(callsPath, JSON.stringify(calls));
  const argv = [process.execPath, join(import.meta.dirname, 'workload.mjs'), join(top, 'store'), callsPath];
  const events = await record(argv, top, join(directory, 'trace'));
  return { directory, calls, states, events: events.map((e) => (e.path === RESERVE ? NOTHING : e)) };
}

const NOTHING: Event = { kind: 'printed', path: '', text: '' };

/** The trace misses nothing: played to its end, it gives the very files that the program left. */
async function expectFaithful({ directory, events }: Recording): Promise<void> {
  const disk = new Disk(ORDERED);
  events.forEach((event, at) => disk.apply(event, at));
  disk.cut(join(directory, 'replayed'), 'kept', new Random());
  await new Job(['diff', '-r', '-x', 'reserve', 'real', 'replayed'], directory, process.env).output();
}

/** The events after which a cut can give something new. LevelDB's LOG is only its diary. */
function boundariesOf({ events, calls }: Recording): number[] {
  const matters = (event: Event) => {
    if (event.kind === 'printed') return DURABLE.includes(calls[Number(event.text) - 1]?.[0]);
    return (event.kind !== 'open' || event.create) && !/\/LOG(\.old)?$/.test(event.path);
  };
  return events.flatMap((event, at) => (matters(event) ? [at] : []));
}

/** Whatever the cut interrupted, the next collection loses nothing, and leaves no file without a use. */
async function expectCollectable(direct: Direct): Promise<void> {
  const before = direct.describeAll();
  await direct.collect('exhaustive');
  expect(direct.describeAll()).toEqual(before);
  await expectSoundStore(direct);
  const { chunks } = direct.opened.state;
  const files = fs.existsSync(chunks.directory) ? fs.readdirSync(chunks.directory) : [];
  expect(files).toHaveLength((await chunks.packs.all()).length);
  expect(direct.opened.journal.segments()).toHaveLength(1);
}

/** Returns how many calls the image has kept, even without its index. It must also take new work, and keep that. */
async function reopen(
  image: string,
  { states, calls }: Recording,
  done: number,
  losesIndex: boolean,
  random: Random,
): Promise<number> {
  if (losesIndex) fs.rmSync(join(image, 'store/index'), { recursive: true, force: true });
  const direct = await new Direct(join(image, 'store')).start();
  if (losesIndex || calls[done]?.[0] === 'loseIndex')
    direct.complaints = direct.complaints.filter((line) => !line.includes('so it was rebuilt'));
  try {
    const found = direct.describeAll();
    const kept = states.slice(0, done + 2).findLastIndex((state) => isDeepStrictEqual(state, found));
    if (kept < 0) expect(found, 'the state is no prefix of the calls').toEqual(states[done]);
    if (random.oneIn(4)) {
      direct.create('./afterwards', 0o600);
      direct.write('./afterwards', 0, 1000, 'x');
      const after = direct.describeAll();
      await direct.abandon();
      expect(direct.describeAll()).toEqual(after);
    }
    await expectSoundStore(direct);
    if (random.oneIn(4)) await expectCollectable(direct);
    return kept;
  } finally {
    await direct.stop();
  }
}

async function cutAt(
  recording: Recording,
  boundaries: Set<number>,
  random: Random,
  fates = FATES,
  hitsIndex = () => random.oneIn(3),
) {
  const { directory, calls, events } = recording;
  const [disk, image] = [new Disk(ORDERED), join(directory, 'image')];
  let done = 0;
  for (const [at, event] of events.entries()) {
    disk.apply(event, at);
    if (event.kind === 'printed') done = Number(event.text) || done;
    if (!boundaries.has(at)) continue;
    const fate = random.pick(fates);
    const promised = calls.slice(0, done).findLastIndex(([name]) => DURABLE.includes(name)) + 1;
    fs.rmSync(image, { recursive: true, force: true });
    disk.cut(image, fate, random.fork());
    try {
      const losesIndex = done > 0 && calls[done]?.[0] !== 'migrate' && hitsIndex();
      const kept = await reopen(image, recording, done, losesIndex, random);
      if (kept < promised)
        throw new Error(`lost acknowledged work: ${kept} calls kept of ${promised} synced`);
    } catch (error) {
      const last = events.slice(Math.max(at - 12, 0), at + 1).map((e) => `${e.kind} ${e.path}`);
      (error as Error).message +=
        `\nwith unsynced data ${fate}, during ${calls[done]}, after:\n${last.join('\n')}`;
      throw error;
    }
  }
}

function sample(items: number[], size: number, random: Random): Set<number> {
  const chosen = new Set(size >= items.length ? items : []);
  while (chosen.size < Math.min(size, items.length)) chosen.add(random.pick(items));
  return chosen;
}

test('a power cut leaves a prefix of the calls, with all that was synced', NO_TIME_LIMIT, async () => {
  announce(`power cuts: ${CUTS} to make`);
  const random = new Random();
  let [cuts, all, workloads] = [0, 0, 0];
  for (; cuts < CUTS; workloads++) {
    const recording = await recordWorkload(random.fork(), STEPS);
    await expectFaithful(recording);
    const [boundaries, choices] = [boundariesOf(recording), random.fork()];
    const chosen = sample(boundaries, CUTS - cuts, choices);
    await cutAt(recording, chosen, choices);
    fs.rmSync(recording.directory, { recursive: true });
    cuts += chosen.size;
    all += boundaries.length;
  }
  announce(`power cuts: ${cuts} made, among ${all} boundaries of ${workloads} workloads; nothing lost`);
});

/** Cuts the power just as the last call returns. */
function cutAtEnd(recording: Recording, ignored: (event: Event) => boolean = () => false): Promise<void> {
  const events = recording.events.map((event) => (ignored(event) ? NOTHING : event));
  const end = events.findIndex(
    (event) => event.kind === 'printed' && Number(event.text) === recording.calls.length,
  );
  expect(end).toBeGreaterThan(0);
  return cutAt({ ...recording, events }, new Set([end]), new Random(), ['dropped'], () => false);
}

test("the simulation reports a loss without the syncs of the journal's files, or of its directory", async () => {
  const calls: Call[] = [['rotate'], ['create', './f', 0o644], ['fsync', './f']];
  const recording = await recordWorkload(new Random(), 0, calls);
  await cutAtEnd(recording);
  for (const suffix of ['.journal', '/journal']) {
    const cut = cutAtEnd(recording, (event) => event.kind === 'sync' && event.path.endsWith(suffix));
    await expect(cut).rejects.toThrow('lost acknowledged work: 1 calls kept of 3 synced');
  }
});

test('work that nobody syncs is on the disk within five seconds', async () => {
  await cutAtEnd(await recordWorkload(new Random(), 0, [['create', './f', 0o644], ['idle']]));
});

test('a cut in the first collection, after two new segments, leaves enough to rebuild the index', async () => {
  const calls: Call[] = [
    ['create', './f', 0o644],
    ['write', './f', 0, 5000, 'a'],
    ['fsync', './f'],
    ['rotate'],
    ['create', './g', 0o644],
    ['collect', 'complete'],
  ];
  const [recording, random] = [await recordWorkload(new Random(), 0, calls), new Random()];
  const packed = recording.events.findIndex(({ kind, path }) => kind === 'sync' && path === 'store/packs');
  expect(packed).toBeGreaterThan(0);
  for (let n = 0; n < 24; n++) await cutAt(recording, new Set([packed]), random, ['torn'], () => true);
});
