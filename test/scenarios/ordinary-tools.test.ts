import { expect, test } from 'vitest';
import { sharedMount } from '../support/index.js';

const mount = sharedMount();

test('an atomic swap destroys no file, and is rolled back', async () => {
  const box = mount();
  await box.sh('echo A >a; mkdir b; echo B >b/f; ck $a');
  const before = await box.tree();
  const seen = await box.python(`
    report(attempt(renameat2, "a", "b", RENAME_NOREPLACE), attempt(renameat2, "a", "b", RENAME_EXCHANGE))
    report(read("a/f"), read("b"))`);
  expect(seen).toEqual(['EEXIST', 'ok', 'B\n', 'A\n']);
  await box.sh('rb $a');
  expect(await box.tree()).toEqual(before);
});

test('a nameless temporary file enters history when it is linked, with what was written before', async () => {
  const seen = await mount().python(`
    fd = os.open(".", os.O_TMPFILE | os.O_RDWR)
    os.write(fd, b"early, ")
    os.system("epochfs checkpoint $a >&2")
    os.write(fd, b"late")
    link_descriptor(fd, "f")
    os.close(fd)
    os.system("(epochfs checkpoint $b && epochfs rollback $a) >&2")
    report(os.listdir())
    os.system("epochfs rollback $b >&2")
    report(uncached("f"))`);
  expect(seen).toEqual([[], 'early, late']);
});

test('names that are not text stay distinct in a diff and through a rollback', async () => {
  const box = mount();
  await box.sh(
    `for name in $'n\\xfe' $'n\\xff' 'n\\xff' $'a\\nb' 日本; do echo "$name" >"$name"; done; ck $a`,
  );
  const before = await box.tree();
  await box.sh('rm ./*');

  const { changes } = await box.json('diff', box.env.a!);
  const removed = changes.map(({ kind, path, path_bytes }) => {
    const bytes = path_bytes ? Buffer.from(path_bytes, 'base64') : Buffer.from(path);
    return `${kind} ${bytes.toString('latin1')}`;
  });
  const names = ['n\xfe', 'n\xff', 'n\\xff', 'a\nb', Buffer.from('日本').toString('latin1')];
  expect(removed.sort()).toEqual(names.map((name) => `removed ${name}`).sort());

  await box.sh('rb $a');
  expect(await box.tree()).toEqual(before);
});

test.each(['cp -a', 'rsync -aXA', 'rsync -aX'])('%s copies as it does to a plain directory', async (copy) => {
  const box = mount();
  await box.sh(`
    mkdir -p "$T/source/shared" "$T/plain"; cd "$T/source"
    for mode in 400 640 755 4711; do echo $mode >m$mode; setfattr -n user.k -v $mode m$mode; chmod $mode m$mode; done
    echo f >f; setfattr -n user.k -v kept f; setfacl -m u:1234:rw f; ln -s f l
    setfacl -m g:99:rwx,d:g:99:rx shared; chmod g+s shared; touch shared/inherited
    ${copy} . "$T/plain"; ${copy} . "$W/copy"`);
  const expected = await box.tree(`${box.tmp}/plain`, ['xattrs']);
  expect(expected.f).toContain('user.k');
  expect(await box.tree(`${box.dir}/copy`)).toEqual(await box.tree(`${box.tmp}/source`));
  expect(await box.tree(`${box.dir}/copy`, ['xattrs'])).toEqual(expected);

  await box.sh('ck $a; setfattr -x user.k copy/f; setfacl -b copy/f copy/shared; rb $a');
  expect(await box.tree(`${box.dir}/copy`, ['xattrs'])).toEqual(expected);
});
