import { join } from 'node:path';
import { expect, test } from 'vitest';
import { count, ordinaryUser, projectRoot, scratch, sharedServer } from '../support/index.js';
import { EVERYTHING, RANDOM_EDITS } from './support.js';

const server = sharedServer();

const { Workspace } = await import(join(projectRoot, 'dist/index.js'));

test('random edits on both sides survive every mount and unmount, and so does the history', async () => {
  const box = scratch();
  const workspace = await Workspace.create(box.dir, { home: box.home });
  const history = [];
  for (let round = 0; round < count('REMOUNTS', 8, 300); round++) {
    await box.python(RANDOM_EDITS, { env: { SEED: String(round) } });
    const tree = await box.tree(box.dir, EVERYTHING);
    const result = await (round % 2 ? workspace.unmount() : workspace.mount());
    expect(result, `round ${round}`).toMatchObject({ bypassed: [], warnings: [] });
    expect(await box.tree(box.dir, EVERYTHING), `round ${round}`).toEqual(tree);
    if (round % 4 === 0) history.push([(await workspace.checkpoint()).name, tree]);
  }
  await workspace.mount();
  for (const [name, tree] of history)
    expect(await box.tree(`${box.dir}/.epochfs/checkpoints/${name}`, EVERYTHING)).toEqual(tree);
  await workspace.close();
}, 600_000);

test('a tree deeper than PATH_MAX, holes and ACLs come through in both directions', async () => {
  const deep = (top: string, action: string) =>
    `(for _ in {1..25}; do mkdir -p ${top}$(printf %0200d 0); cd -P ${top}0*; done; ${action})`;
  const make = (name: string) => `${deep(name, `echo ${name} >f`)}
    truncate -s 1T ${name}.img; echo ${name} | dd of=${name}.img bs=1M seek=500000 conv=notrunc status=none
    mkdir ${name}.acl; touch ${name}.acl/before; setfacl -m u:77:r,d:u:77:rw ${name}.acl`;
  const show = (name: string) => `${deep(name, 'cat f')}
    stat -c %s ${name}.img; test $(stat -c %b ${name}.img) -lt 1000
    dd if=${name}.img bs=1M skip=500000 count=1 status=none | tr -d '\\0'; getfacl -Rn ${name}.acl`;
  const box = await server.scratch();
  const outside = await box.sh(`setfacl -m d:u:55:r .; ${make('x')}; ${show('x')}`);
  await box.mount();
  expect(await box.sh(show('x'))).toBe(outside);
  const both = await box.sh(`setfacl -k .; ${make('y')}; ${show('x')}; ${show('y')}`);
  await box.unmount();
  expect(await box.sh(`${show('x')}; ${show('y')}`)).toBe(both);
});

test('a file with a name outside is never written, and a write through that name is kept', async () => {
  const box = await server.mounted('for f in same edited both; do echo old >$f; ln $f $T/$f; done');
  await box.sh('echo inside | tee edited >both; echo outside >$T/both');
  expect((await box.json('unmount')).bypassed).toEqual([{ path: 'both', kept_as: 'both.bypassed' }]);
  expect(await box.sh('test same -ef $T/same; cat edited $T/edited both both.bypassed')).toBe(
    'inside\nold\ninside\noutside\n',
  );
});

test('whatever a process does underneath the mount, no content is lost', async () => {
  const box = await server.scratch();
  await box.sh('mkdir d gone; echo old | tee d/{disguised,renamed} gone/f >/dev/null');
  const job = box.start(`cd d; echo ready; read -r
    touch -r disguised $T/time; echo new >disguised; touch -r $T/time disguised
    mv renamed other; echo deep >../gone/new; echo up >../../up`);
  await job.printed('ready');
  await box.mount('--force');
  await box.sh('rm -r gone');
  job.send();
  await job.output();
  const kept = (await box.json('unmount')).bypassed.map(({ kept_as }) => kept_as);
  expect(kept.sort()).toEqual(['d/disguised.bypassed', 'd/other', 'gone/new', 'up']);
  expect(await box.sh(`cat ${kept.join(' ')}; ls -A . gone`)).toBe(
    'new\nold\ndeep\nup\n.:\nd\ngone\nup\n\ngone:\nnew\n',
  );
});

test("an ordinary user's read-only and unreadable entries keep their modes, times and xattrs", async () => {
  const box = await ordinaryUser();
  await box.sh('mkdir -p cache/old; echo 1 >cache/old/f; chmod -R a-w cache');
  await box.mount();
  const describe = `find . -maxdepth 2 ! -path './shut/*' -printf '%p %m %T@\\n' 2>/dev/null | sort || true
    getfattr -d cache/new`;
  const before =
    await box.sh(`chmod -R u+w cache; rm -r cache/old; mkdir shut; echo 2 | tee secret shut/f cache/new >/dev/null
    setfacl -m u:77:r cache/new; setfattr -n user.k -v 1 cache/new
    touch -d @5 shut .; chmod -R a-w cache; chmod 0 secret shut; chmod 555 .; ${describe}`);
  expect((await box.json('unmount')).warnings).toEqual([]);
  expect(await box.sh(describe)).toBe(before);
  expect((await box.epochfs('mount', box.dir)).stderr).toContain('you may not read it and write to it');
  expect(await box.sh('chmod 700 secret shut; cat secret shut/f')).toBe('2\n2\n');
});
