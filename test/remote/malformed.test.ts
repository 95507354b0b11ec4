/** Whoever has the password can write anything to a remote. These tests write to their own what no push would. */
import { constants } from 'node:fs';
import { encode } from '@msgpack/msgpack';
import { expect, test } from 'vitest';
import { decodeEntries, encodeEntries } from '../../src/remote/entries.js';
import { crafting, entry } from './crafted.js';
import { inDirectory, machine } from './machine.js';

test.for(['2000', '0'])(
  'nothing in a remote leads outside the clone, and a bad checkpoint stops no other, with an outline above %s names',
  async (above) => {
    const box = machine(inDirectory());
    box.env.EPOCHFS_OUTLINE_ABOVE = above;
    const { directory, publish } = await crafting(box);
    const link = entry('out', { mode: constants.S_IFLNK | 0o777, target: box.tmp });
    const trees = {
      dots: [directory('..', [entry('escaped')])],
      slash: [entry('../t/escaped')],
      twice: [link, directory('out', [entry('escaped')])],
      control: [directory('.epochfs', [])],
      deep: [directory('a', [directory('b', [entry('c', { uid: -1 })])])],
      link: [link],
      fine: [directory('out', [entry('inside')])],
    };
    expect(await publish(trees, 5, { fine: 5 })).toBe(true);

    const { code, stderr } = await box.epochfs('clone', box.env.R!, box.dir);
    expect([code, stderr.match(/\w+(?= was left out)/g)]).toEqual([
      0,
      ['dots', 'slash', 'twice', 'control', 'deep'],
    ]);
    expect(await box.sh('epochfs log; epochfs remote show')).not.toContain('\x1b');
    await box.unmount();
    await box.mount();
    await box.sh('rb fine');
    await box.unmount();
    expect(await box.sh('find "$T" "$W" -mindepth 1 -printf "%P\\n"')).toBe('out\nout/inside\n');
  },
);

test('a directory whose rows have a wrong form is refused', () => {
  const id = 'a'.repeat(43);
  const good = entry('f', { size: 1, content: [[0, 1, id]], xattrs: [['user.a', Uint8Array.of(1)]] });
  expect(decodeEntries(encodeEntries([good]))).toEqual([good]);
  const wrong = {
    name: ['a\0b', '\u0100', 'x'.repeat(256), 1],
    mode: [0x1_8000, '33188', 33188.5],
    uid: [-1, 2 ** 32, null],
    gid: [-1],
    rdev: [0.5],
    size: [-1, 2 ** 53],
    mtime: [[0], [0, 1e9], [0.5, 0], 0],
    btime: [[0, -1]],
    target: [null],
    group: ['g'.repeat(101)],
    xattrs: [{}, [['', new Uint8Array()]], [['user.a', 'text']], [['user.a', new Uint8Array(65_537)]]],
    content: ['', [[0, 0, id]], [[-1, 1, id]], [[0, 1, 'short']], [[0, 1, id, 0]]],
  };
  const rows = Object.entries(wrong).flatMap(([field, values]) =>
    values.map((value) => encodeEntries([{ ...good, [field]: value }])),
  );
  for (const bytes of [...rows, encode(null), encode({}), encode('ab'), encode([[]]), Uint8Array.of(0xc1)])
    expect(() => decodeEntries(bytes)).toThrow('a directory is malformed');
});
