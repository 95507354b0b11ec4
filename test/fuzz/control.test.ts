import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { operations } from '../../src/api/operations/index.js';
import { shapeOf } from '../../src/api/schemas.js';
import { socketPath } from '../../src/home/socket.js';
import { encodeMessage, JsonText, MessageReader, type Response } from '../../src/api/wire.js';
import { folderOf } from '../crash/processes.js';
import { RealWorkspace } from '../model/real-workspace.js';
import { announce, count, NO_TIME_LIMIT, Random, seed, until } from '../support/index.js';
import { mutated } from './mutate.js';

const CASES = count('FUZZ_CASES', 400, 50_000);

const anyKey = fc.constantFrom(
  'name',
  'ref',
  'target',
  'steps',
  'force',
  'from',
  'metadata',
  'constructor',
  '',
);
const anyValue = fc.anything({
  key: anyKey,
  maxDepth: 3,
  values: [fc.string(), fc.integer(), fc.boolean(), fc.constant(null)],
});
const values = fc.sample(anyValue, { seed, numRuns: 300 });

function framed(body: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(body.length);
  return Buffer.concat([length, body]);
}

/** No server knows this request, however its bytes are changed. */
function garbage(random: Random): Buffer {
  const message = encodeMessage({ id: 1, method: '?'.repeat(20), params: random.pick(values) });
  if (random.oneIn(4)) return mutated(message, random);
  return framed(random.oneIn(4) ? random.bytes(random.below(50)) : mutated(message.subarray(4), random));
}

test('messages come out as they went in, however the stream is cut', NO_TIME_LIMIT, () => {
  announce(`control message fuzzing: ${CASES} cases`);
  for (let i = 0, random = new Random(); i < CASES; i++) {
    const messages = Array.from({ length: random.below(5) }, () => random.pick(values));
    const [reader, stream, found] = [
      new MessageReader('response'),
      Buffer.concat(messages.map(encodeMessage)),
      [],
    ];
    for (let at = 0; at < stream.length;)
      found.push(...reader.push(stream.subarray(at, (at += 1 + random.below(random.pick([3, 300]))))));
    expect(found).toEqual(messages);
  }
});

test('garbage is decoded or refused with a code', NO_TIME_LIMIT, () => {
  const codes = new Set();
  for (let i = 0, random = new Random(); i < 10 * CASES; i++) {
    try {
      new MessageReader('request').push(garbage(random));
    } catch (error) {
      codes.add((error as { code: string }).code);
    }
  }
  expect([...codes]).toEqual(['INVALID_ARGUMENT']);
});

/** Sends bytes to the sandbox's own server. Resolves when `answers` have come, or else when it has hung up. */
async function send(real: RealWorkspace, bytes: Buffer, answers = 0): Promise<unknown[]> {
  const directory = fs.openSync(folderOf(real.box).path, 'r');
  const [socket, reader, found] = [
    net.connect(socketPath(directory)),
    new MessageReader('response'),
    [] as unknown[],
  ];
  await once(socket, 'connect').finally(() => fs.closeSync(directory));
  socket.on('error', () => {}).on('data', (chunk) => found.push(...reader.push(chunk)));
  socket[answers > 0 ? 'write' : 'end'](bytes);
  await until('the server', () => socket.destroyed || (answers > 0 && found.length === answers));
  socket.destroy();
  return found;
}

/** Every request is one that its schema rejects, so none is carried out. */
async function expectRefusals(real: RealWorkspace, random: Random): Promise<void> {
  const methods = [...Object.keys(operations), 'constructor', '__proto__', ''];
  const requests = Array.from({ length: CASES }, (_, id) => ({
    id,
    method: random.pick(methods),
    params: random.pick(values),
  }));
  const isValid = ({ method, params }) =>
    Object.hasOwn(operations, method) && z.strictObject(shapeOf(method)).safeParse(params).success;
  const bad = requests.filter((request) => !isValid(request));
  const asSent = ({ params, ...request }) =>
    encodeMessage({ ...request, params: new JsonText(JSON.stringify(params)) });
  const answers = await send(real, Buffer.concat(bad.map(asSent)), bad.length);
  answers.sort((a, b) => (a as Response).id - (b as Response).id);
  expect(answers).toMatchObject(bad.map(({ id }) => ({ id, failure: { code: 'INVALID_ARGUMENT' } })));
}

async function expectUndisturbed(use: (real: RealWorkspace) => Promise<void>): Promise<void> {
  await RealWorkspace.run(async (real) => {
    await real.box.sh('echo kept >f');
    const { serverPid } = await real.workspace.status();
    await use(real);
    expect(await real.workspace.status()).toMatchObject({ serverPid, mounted: true, checkpointCount: 0 });
    expect(await real.box.sh('cat f')).toBe('kept\n');
  });
}

test('a server stays up under garbage and bad requests', NO_TIME_LIMIT, async () => {
  await expectUndisturbed(async (real) => {
    const random = new Random();
    for (let i = 0; i < CASES / 2; i++) await send(real, garbage(random));
    await expectRefusals(real, random);
  });
});

test('arrays that claim more elements than their message has bytes are refused before they take memory', () => {
  // Each three bytes open an array of 30,000, as the first element of the one before.
  const nested = framed(Buffer.alloc(30_000, Buffer.from([0xdc, 0x75, 0x30])));
  const before = process.resourceUsage().maxRSS;
  expect(() => new MessageReader('request').push(nested)).toThrow('cannot be decoded');
  expect(process.resourceUsage().maxRSS - before, 'KiB').toBeLessThan(200_000);
});
