import { release } from 'node:os';
import { beforeEach, expect, test } from 'vitest';
import { isRoot, mounted, scratch } from '../support/index.js';

beforeEach(({ skip }) =>
  skip(release().localeCompare('6.6', 'en', { numeric: true }) < 0, 'needs Linux 6.6'),
);

test("an imported file keeps its host's birth time, and a new one has its own, whatever follows", async () => {
  const box = scratch();
  const births = (names: string) => box.sh(`stat -c %.9W ${names}`);
  const imported = await box.sh('mkdir d; echo 1 >f; ln -s f l; stat -c %.9W . d f l');
  await box.mount();
  const start = Date.now();
  const made = await box.sh(`echo 1 >new; node -p 'fs.statSync("new").birthtimeMs'`);
  expect(Number(made)).toSatisfy((time: number) => time >= start && time <= Date.now());

  const all = imported + (await births('new'));
  await box.sh('ck a; echo 2 | tee -a f new; touch -d @5 new; mv d e; rm l; rb a; epochfs restart');
  expect(await births('. d f l new')).toBe(all);
  expect(await births('.epochfs/checkpoints/a/{.,d,f,l,new}')).toBe(all);
  await box.unmount();
  await box.mount();
  expect(await births('d f l new')).toBe(all.replace(/.*\n/, ''));
});

test('every other field is the same with the birth time as without', async () => {
  const box = await mounted();
  await box.sh(`
    mkdir -p d/sub; seq 5000 >f; ln f twin; chmod 4751 f; touch -d @-5.25 f; touch -ad @7.5 f; truncate -s 5G sparse; mkfifo p
    ${isRoot ? 'mknod c c 4000 1000000; chown 12:34 c' : ''}`);
  const fields = '%n %f %h %u %g %i %s %b %o %t %T %.9X %.9Y %.9Z';
  const asked = await box.sh(`stat --cached=never -c '${fields} %W' * | sed 's/ [0-9]*$//'`);
  expect(asked).toBe(await box.sh(`stat --cached=never -c '${fields}' *`));
});

test('a kernel that cannot ask for it reports none', async () => {
  const box = scratch();
  box.env.EPOCHFS_DISABLE_FEATURES = 'statx';
  await box.mount();
  expect(await box.sh('echo 1 >f; stat -c "%s %w" f')).toBe('2 -\n');
});
