import { expect, test } from 'vitest';
import { PROTOCOL } from '../../src/api/wire.js';
import { projectRoot, scratch } from '../support/index.js';

/** A copy of the package at `$T/package`, whose server speaks the protocol that `speak` is given. */
const INSTALL = `
  speak() { for f in dist/{api/wire,daemon/server}.js; do sed "s/PROTOCOL *= *${PROTOCOL}/PROTOCOL = $1/" ${projectRoot}/$f >$T/package/$f; done; }
  sdk() { node --input-type=module -e "import { Workspace } from '$T/package/dist/index.js'; $1"; }
  cd /; [ -d $T/package ] || { mkdir $T/package; cp -r ${projectRoot}/{dist,package.json} $T/package; ln -s ${projectRoot}/{node_modules,native} $T/package; }`;

test('the first client after an upgrade replaces the server, and programs in the mount go on', async () => {
  const box = scratch();
  await box.sh(`${INSTALL}; speak ${PROTOCOL - 1}; sdk "await Workspace.mount(process.env.W)"`);
  const writer = box.start('exec 3>f; echo before >&3; echo ready; read; echo after >&3');
  await writer.printed('ready');

  const fromElsewhere = await box.epochfs('checkpoint', '-w', box.dir);
  expect(fromElsewhere.stderr).toMatch(/is of an earlier release.*\n.*upgrade the installation that mounted/);

  await box.sh(
    `${INSTALL}; speak ${PROTOCOL}; node $T/package/dist/bin/epochfs.cjs checkpoint upgraded -w $W`,
  );
  writer.send();
  await writer.output();
  expect(await box.sh('cat f .epochfs/checkpoints/upgraded/f')).toBe('before\nafter\nbefore\n');

  const earlier = await box.trySh(
    `${INSTALL}; speak ${PROTOCOL - 1}; sdk "await (await Workspace.open(process.env.W)).list()"`,
  );
  expect(earlier.stderr).toContain('is of a later release');
});
