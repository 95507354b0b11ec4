import { encode } from '@msgpack/msgpack';
import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { HEADER_BYTES, SEGMENT_SPAN } from '../../src/store/journal/frames.js';
import { Journal } from '../../src/store/journal/journal.js';
import { type JournalRecord, writeMutation } from '../../src/store/journal/records.js';
import { recover, type Recovered } from '../../src/store/journal/recovery.js';
import { Direct } from '../store/direct.mjs';
import { scratchDirectory } from '../store/script.js';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { mutated } from './mutate.js';

const CASES = count('FUZZ_CASES', 400, 50_000);
const CASES_PER_JOURNAL = 200;

interface Written {
  position: number;
  next: number;
  record: JournalRecord;
}

/** Some payloads hold the journal's own earlier frames, as when a store is copied into its workspace. */
async function writeJournal(random: Random) {
  const [journal, written] = [new Journal(scratchDirectory(), random.below(2 ** 32)), [] as Written[]];
  journal.resume(SEGMENT_SPAN);
  for (let i = 0; i < 40; i++) {
    const frames = i > 0 && random.oneIn(5) && fs.readFileSync(journal.pathOf(1)).subarray(0, 300);
    const payload = frames || random.bytes(1 + random.below(200));
    const record: JournalRecord = ['edit', 1, 0, i, [i, 0], [writeMutation(2 + i, 0, payload)]];
    const position = journal.end;
    journal.append(record, payload);
    written.push({ position, next: journal.end, record });
    if (random.oneIn(10)) await journal.sync();
    if (random.oneIn(15)) journal.rotate();
  }
  journal.close();
  return { journal, written };
}

function recovered(journal: Journal): { found: Recovered[]; end: number } {
  const [found, tail] = [[] as Recovered[], recover(journal, SEGMENT_SPAN)];
  for (let next = tail.next(); ; found.push(next.value), next = tail.next())
    if (next.done) return { found, end: next.value };
}

function problemsWith(journal: Journal, written: Written[], firstChange: number) {
  const { found, end } = recovered(journal);
  const isWritten = ({ position, record }: Recovered) =>
    written.some((entry) => entry.position === position && isDeepStrictEqual(entry.record, record));
  const accountFor = ({ position }: Written) =>
    found.find((f) => f.position <= position && position < f.next);
  return [
    ...found.filter((f) => f.record && !isWritten(f)).map((f) => `invented a record at ${f.position}`),
    ...found.filter((f, i) => f.position < found[i - 1]?.next).map((f) => `went back to ${f.position}`),
    ...written
      .filter((w) => w.next <= firstChange && !accountFor(w)?.record)
      .map((w) => `lost ${w.position}`),
    ...written.filter((w) => w.position < end && !accountFor(w)).map((w) => `skipped ${w.position} silently`),
  ];
}

test(
  'whatever happens to its bytes, the journal gives only true records, and hides no gap',
  NO_TIME_LIMIT,
  async () => {
    announce(`journal fuzzing: ${CASES} cases`);
    const random = new Random();
    for (let done = 0; done < CASES;) {
      const { journal, written } = await writeJournal(random);
      expect(problemsWith(journal, written, Infinity)).toEqual([]);
      for (let i = 0; i < CASES_PER_JOURNAL; i++, done++) {
        const segment = random.pick(journal.segments());
        const original = fs.readFileSync(journal.pathOf(segment));
        const changed = mutated(original, random);
        const firstChange = original.findIndex((byte, at) => byte !== changed[at]);
        fs.writeFileSync(journal.pathOf(segment), changed, { flag: 'r+' });
        fs.truncateSync(journal.pathOf(segment), changed.length);
        const intactUpTo = firstChange < 0 ? Infinity : segment * SEGMENT_SPAN + firstChange;
        expect(problemsWith(journal, written, intactUpTo)).toEqual([]);
        fs.writeFileSync(journal.pathOf(segment), original, { flag: 'r+' });
        fs.truncateSync(journal.pathOf(segment), original.length);
      }
    }
  },
);

function frameOf(body) {
  const { buffer } = new Uint8Array([...Buffer.alloc(HEADER_BYTES), ...body]);
  return { bytes: Buffer.from(buffer), view: new DataView(buffer), end: buffer.byteLength };
}

test(
  'a frame whose checksum is right and whose body is no record is damage, not a crash',
  NO_TIME_LIMIT,
  async () => {
    const random = new Random();
    const [journal, payload] = [new Journal(scratchDirectory(), 0), Buffer.from('payload')];
    const body = Buffer.from(encode(['edit', 1, 0, 0, [0, 0], [writeMutation(2, 0, payload)]]));
    journal.resume(SEGMENT_SPAN);
    for (let i = 0; i < CASES; i++) journal.appendFrame(frameOf(mutated(body, random)), 2, payload);
    expect(recovered(journal).found.length).toBeLessThan(CASES);
    await journal.sync();
    expect(recovered(journal).found).toHaveLength(CASES);
    journal.close();
  },
);

test('a store opens past a synced record that cannot be decoded, and reports it', async () => {
  const direct = await new Direct(join(scratchDirectory(), 'store')).start();
  direct.opened.journal.appendFrame(frameOf(Buffer.from([0xc1])), 0);
  direct.create('./later', 0o644);
  await direct.fsync();
  await direct.abandon();
  expect(Object.keys(direct.describe())).toEqual(['.', './later']);
  expect((await direct.fsck()).problems).toMatchObject([{ kind: 'loss' }]);
  await direct.stop();
});

test('the edits that are encoded without the library are read back as they were', async () => {
  const random = new Random();
  const number = () =>
    [0, 127, 128, 2 ** 32 - 1, 2 ** 32, 2 ** 52, -1, -(2 ** 40), random.below(2 ** 31)][random.below(9)];
  const some = (value: unknown) => (random.oneIn(2) ? value : undefined);
  const name = () => ['a', 'x'.repeat(31), 'y'.repeat(32), 'z'.repeat(255), 'n\xfe', ''][random.below(6)];
  const mutation = () =>
    [
      ['create', 2, number(), name(), number(), number(), number(), number(), ''],
      [
        'attributes',
        2,
        { mode: some(number()), uid: some(0), gid: some(number()), mtime: some([number(), 5]) },
      ],
    ][random.below(2)];
  const journal = new Journal(scratchDirectory(), random.below(2 ** 32));
  journal.resume(SEGMENT_SPAN);
  const records = Array.from({ length: 500 }, () => [
    ...['edit', number(), number(), number(), [number(), number()]],
    Array.from({ length: 1 + random.below(random.oneIn(5) ? 20 : 2) }, mutation),
  ]);
  for (const record of records) journal.append(record);
  expect(recovered(journal).found.map(({ record }) => record)).toEqual(records);
  journal.close();
});
