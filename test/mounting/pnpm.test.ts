import { expect, test } from 'vitest';
import { longTest, projectRoot, scratch } from '../support/index.js';

/** A project that was installed while it was plain. The packages are local, so pnpm asks no registry. */
async function project(installFlags = '') {
  const box = scratch();
  Object.assign(box.env, {
    XDG_CACHE_HOME: undefined,
    npm_config_offline: 'true',
    pnpm_config_offline: 'true',
  });
  await box.sh(`
    ln -s '${process.env.EPOCHFS_TEST_PNPM ?? `${projectRoot}/node_modules/pnpm/bin/pnpm.cjs`}' "$T/../bin/pnpm"
    for name in a b; do (cd "$T"; mkdir -p package; echo '{"name":"'$name'","version":"1.0.0"}' >package/package.json; tar czf $name.tgz package); done
    echo '{}' >package.json; pnpm add "$T/a.tgz" ${installFlags}`);
  return box;
}

const NO_STORE = 'test -z "$(find . -name .pnpm-store)"';

test('pnpm goes on using the store in its home, with or without run, and puts none in the project', async () => {
  const box = await project();
  const store = await box.sh('pnpm store path');
  const { warnings, notes } = await box.json('mount');
  expect([warnings, notes[1]]).toEqual([[], expect.stringContaining('pnpm config set store-dir')]);
  await box.sh(`pnpm add "$T/b.tgz"; test -e node_modules/b; epochfs run -- pnpm remove a; ${NO_STORE}`);
  expect(await box.sh('mkdir sub; cd sub; echo {} >package.json; pnpm store path')).toBe(store);
});

longTest(
  'with a store elsewhere it works under run, and mount and doctor give a fix that works',
  async () => {
    const box = await project(`--store-dir "$T/other disk: it's #1"`);
    const { warnings } = await box.json('mount');
    expect((await box.trySh('pnpm add "$T/b.tgz" 2>&1')).stdout).toContain('ERR_PNPM_UNEXPECTED_STORE');
    await box.sh(`epochfs run -- pnpm add "$T/b.tgz"; ${NO_STORE}`);

    const doctor = async () =>
      JSON.parse((await box.epochfs('doctor', '--json')).stdout).checks.filter(({ name }) =>
        /^pnpm/.test(name),
      );
    const [{ status, detail, fix }] = await doctor();
    expect([status, warnings]).toEqual(['warning', [`${detail}; ${fix}`]]);
    await box.sh(
      `export PNPM_HOME="$T/pnpm"; PATH=$PNPM_HOME:$PNPM_HOME/bin:$PATH; ${/`(.*)`/.exec(fix)![1]}`,
    );
    await box.sh('pnpm remove a');
    expect(await doctor()).toEqual([]);
    expect(await box.sh('epochfs run -- env')).not.toContain('store_dir');
  },
);

test('only the link with which pnpm probes a filesystem is refused', async () => {
  const box = scratch();
  await box.mount();
  const seen = await box.python(`
    write("_tmp_1_0123abcd"); write("_tmp_2_0123abcd", b"data"); write("empty")
    for name in "_tmp_1_0123abcd", "_tmp_2_0123abcd", "empty": report(attempt(os.link, name, f"_tmp_{len(os.listdir())}_ffffffff"))
    report(attempt(os.link, "_tmp_1_0123abcd", "other"))`);
  expect(seen.map((outcome) => outcome === 'EXDEV')).toEqual([true, false, false, false]);
});
