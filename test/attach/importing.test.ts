import { expect, test } from 'vitest';
import { scratch } from '../support/index.js';
import { EVERYTHING } from './support.js';

/** More names than a batch has, more bytes than it has room for, and among them all that is not read ahead. */
const MIXED = `
  for top in ['.', 'a', 'a/inner', 'b', 'c', 'd\\udcff']:
    os.makedirs(top + '/empty')
    for n in range(140):
      with open('%s/f%d\\udcfe' % (top, n), 'wb') as f: f.write(os.urandom(n))
    os.setxattr(top + '/f1\\udcfe', 'user.k', b'short')
    os.setxattr(top + '/f0\\udcfe', 'user.' + 'k' * 50, b'long')
    os.link('f2\\udcfe', top + '/twin')
    os.symlink('f3', top + '/link')
    os.mkfifo(top + '/fifo')
    with open(top + '/hole', 'wb') as f: f.seek(100000); f.write(b'end')
  os.mkdir('halving')
  for n in range(60):
    with open('halving/%d' % n, 'wb') as f: f.write(os.urandom(2 ** (n % 21)))`;

test('files that are read ahead of their turn are imported like all others, and known at the next mount', async () => {
  const box = scratch();
  await box.python(MIXED);
  const tree = await box.tree(box.dir, EVERYTHING);
  await box.mount();
  expect(await box.tree(box.dir, EVERYTHING)).toEqual(tree);
  expect(Number(await box.sh('stat -c %b b/hole'))).toBeLessThan(100);
  expect(await box.json('unmount')).toMatchObject({ updated: 0, bypassed: [] });
  expect(await box.json('mount')).toMatchObject({ checkpoint: null });
});
