import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isLong, projectRoot, Sandbox, scratch } from '../support/index.js';

const TIMEOUT_MS = 300_000;
const INSTALL = 'npm install --prefer-offline --no-audit --no-fund';

/** npm keeps the caller's registry, certificates and cache, but nothing that an outer `npm run` set. */
const npmOptions = {
  env: Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|GIT_(DIR|WORK_TREE|INDEX_FILE)$)/.test(name)),
  ),
  timeout: TIMEOUT_MS,
};

// Packing builds, so it is done in a copy: other tests are running the checkout's dist/.
const origin = new Sandbox();
const tarball = `${origin.tmp}/epochfs.tgz`;
afterAll(() => origin.dispose());

beforeAll(async () => {
  await origin.sh(`
    tar -C "${projectRoot}" -c --anchored --exclude={./.git,./node_modules,./dist,./native/prebuilt} . | tar -x
    git init -q && git add -A && git commit -qm source
    ln -s "${projectRoot}/node_modules" node_modules`);
  await origin.sh(`npm pack && mv epochfs-*.tgz "${tarball}"`, npmOptions);
}, TIMEOUT_MS);

/** Mounts, wrecks and rolls back `$W` with the program that was installed at `program`. */
async function expectMainJob(box: Sandbox, program: string) {
  await box.sh('mkdir src; echo code >src/main.c; ln -s src/main.c link; echo secret >.env');
  const original = await box.tree();
  const epochfs = (args: string) => box.sh(`"${program}" ${args}`, { cwd: box.tmp });

  await epochfs('mount "$W"');
  const [status] = JSON.parse(await epochfs('status --json')).workspaces;
  expect(status).toMatchObject({ mounted: true, driver: 'kernel' });
  expect(await box.sh(`cat /proc/${status.server_pid}/maps`)).not.toContain(` ${projectRoot}/`);

  await epochfs('checkpoint -w "$W" whole');
  await box.sh('find . -mindepth 1 -delete');
  await epochfs('rollback -w "$W" whole');
  expect(await box.tree()).toEqual(original);

  await epochfs('unmount "$W"');
  expect(await box.tree()).toEqual(original);
}

async function installLocally(source: string) {
  const box = scratch();
  await box.sh(`echo {} >package.json && ${INSTALL} ${source}`, { ...npmOptions, cwd: box.tmp });
  return box;
}

test('the tarball holds the addon and the types, and no sources or tests', async () => {
  const paths = (await origin.sh(`tar -tf "${tarball}"`)).split('\n');
  expect(paths).toContain(`package/native/prebuilt/linux-${process.arch}.node`);
  expect(paths).toContain('package/dist/index.d.ts');
  expect(paths.filter((path) => /^package\/(src|test|bench|docker)\//.test(path))).toEqual([]);
});

test(
  'the tarball gives a project the program and the SDK, with no install script',
  { timeout: TIMEOUT_MS },
  async () => {
    const box = await installLocally(`--ignore-scripts "${tarball}"`);
    await expectMainJob(box, '$T/node_modules/.bin/epochfs');

    const program = `
    import { readFileSync, writeFileSync } from 'node:fs';
    import { Workspace } from 'epochfs';
    const workspace = await Workspace.mount(process.env.W);
    writeFileSync(process.env.W + '/.env', 'wrecked');
    await workspace.rollback('whole');
    process.stdout.write(readFileSync(process.env.W + '/.env'));
    await workspace.unmount();
    await workspace.close();`;
    expect(await box.spawn(['node', '--input-type=module', '-e', program]).output()).toBe('secret\n');
  },
);

test('the tarball installs globally', { timeout: TIMEOUT_MS }, async () => {
  const box = scratch();
  await box.sh(`${INSTALL} --global --prefix "$T/prefix" "${tarball}"`, { ...npmOptions, cwd: box.tmp });
  await expectMainJob(box, '$T/prefix/bin/epochfs');
});

// npm installs the development packages and builds twice, which takes too long for every run.
describe.runIf(isLong)('a git URL (make test-long)', { timeout: TIMEOUT_MS }, () => {
  const url = `"git+file://${origin.dir}"`;

  test('builds and installs in a project', async () => {
    await expectMainJob(await installLocally(url), '$T/node_modules/.bin/epochfs');
  });

  // Given the URL itself, a global install prepares its clone in global mode too, and has no compiler.
  test('installs globally by way of npm pack', async () => {
    const box = scratch();
    const install = `npm pack --prefer-offline ${url} && ${INSTALL} --global --prefix prefix ./epochfs-*.tgz`;
    await box.sh(install, { ...npmOptions, cwd: box.tmp });
    await expectMainJob(box, '$T/prefix/bin/epochfs');
  });
});
