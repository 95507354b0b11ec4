import { realpathSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { longTest, isLong, projectRoot, Sandbox, scratch } from '../support/index.js';
import { setting } from '../support/sizes.js';

const TIMEOUT_MS = 300_000;
/** conda-forge has no 20.15 or 20.16, so the first is the oldest there that epochfs supports. */
const NODES = ['20.17.0', '22', '24'];
const ADDONS = ['arm64', 'x64'].map((processor) => `package/native/prebuilt/linux-${processor}.node`);
const INSTALL = 'npm install --prefer-offline --no-audit --no-fund';

/** npm keeps the caller's registry, certificates and cache, but nothing that an outer `npm run` set. */
const npmOptions = {
  env: Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_|EPOCHFS_ADDONS$|GIT_(DIR|WORK_TREE|INDEX_FILE)$)/.test(name),
    ),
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

/** Mounts, wrecks and rolls back `$W` with the program that was installed at `program`. Returns the server's Node.js. */
async function expectMainJob(box: Sandbox, program: string) {
  await box.sh('mkdir src; echo code >src/main.c; ln -s src/main.c link; echo secret >.env');
  const original = await box.tree();
  const epochfs = (args: string) => box.sh(`"${program}" ${args}`, { cwd: box.tmp });

  await epochfs('mount "$W"');
  const [status] = JSON.parse(await epochfs('status --json')).workspaces;
  expect(status).toMatchObject({ mounted: true, driver: 'kernel' });
  expect(await box.sh(`cat /proc/${status.server_pid}/maps`)).not.toContain(` ${projectRoot}/`);
  const node = realpathSync(`/proc/${status.server_pid}/exe`);

  await epochfs('checkpoint -w "$W" whole');
  await box.sh('find . -mindepth 1 -delete');
  await epochfs('rollback -w "$W" whole');
  expect(await box.tree()).toEqual(original);

  await epochfs('unmount "$W"');
  expect(await box.tree()).toEqual(original);
  return node;
}

async function installLocally(source: string, env = {}) {
  const box = scratch();
  Object.assign(box.env, env);
  await box.sh(`echo {} >package.json && ${INSTALL} ${source}`, { ...npmOptions, cwd: box.tmp });
  return box;
}

async function pathsIn(box: Sandbox, tarball: string) {
  return (await box.sh(`tar -tf ${tarball} | sort`)).split('\n');
}

const isBinary = (path: string) => /\.(node|v8)$/.test(path);

test('the tarball holds both addons and the types, and no sources, tests or compiled JavaScript', async () => {
  const paths = await pathsIn(origin, tarball);
  expect(paths.filter(isBinary)).toEqual(ADDONS);
  expect(paths).toContain('package/dist/index.d.ts');
  expect(paths.filter((path) => /^package\/(src|test|bench|docker)\//.test(path))).toEqual([]);
});

test.each([
  ['x64', 'X86-64', 4 << 10],
  ['arm64', 'AArch64', 64 << 10],
])(
  'the %s addon needs no more than glibc 2.28, and fits the largest page',
  async (processor, machine, page) => {
    const path = `package/native/prebuilt/linux-${processor}.node`;
    const elf = await origin.sh(`tar -xf "${tarball}" ${path}; readelf -W -h -l -d -V ${path}`, {
      cwd: origin.tmp,
    });
    const all = (pattern: RegExp) => [...elf.matchAll(pattern)].map((match) => match[1]);
    expect(elf).toMatch(new RegExp(`Machine:.*${machine}`));
    expect(all(/Shared library: \[(?!ld-linux)(.*)\]/g)).toEqual(['libc.so.6']);
    const minors = all(/Name: GLIBC_(\S+)/g).map((version) => Number(version.split('.')[1]));
    expect(Math.max(...minors)).toSatisfy((minor: number) => minor > 0 && minor <= 28);
    expect(new Set(all(/^ +LOAD .* (\S+)$/gm).map((alignment) => Number(alignment) % page))).toEqual(
      new Set([0]),
    );
  },
);

test('without a cross compiler npm pack makes nothing, and says what to install', async () => {
  const { code, stderr } = await origin.trySh('CC_X64=absent CC_ARM64=absent npm pack', npmOptions);
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/apt-get install gcc-\S+ libc6-dev-\w+-cross\n.*EPOCHFS_ADDONS=host npm pack/);
  expect(await origin.sh('find . -maxdepth 1 -name "*.tgz"')).toBe('');
});

test('an addon that would need a newer glibc is not packed', async () => {
  const box = scratch();
  await box.sh(`cp -r "${projectRoot}/native" .; rm -r native/prebuilt
    printf '%s\\n' '#include "addon.h"' 'int thread(void) { return gettid(); }' >native/new.c`);
  const { code, stderr } = await box.trySh('EPOCHFS_ADDONS=all sh native/build.sh');
  expect([code, stderr]).toEqual([1, expect.stringContaining('would not load on glibc 2.28')]);
  expect(await box.sh('ls -A native/prebuilt')).toBe('');
});

longTest(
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

test.for(NODES)(
  'the tarball works under Node.js %s',
  { timeout: 2 * TIMEOUT_MS },
  async (version, { skip }) => {
    skip(!setting('EPOCHFS_TEST_NODES', 0), 'needs micromamba; run `make test-nodes`');
    const prefix = `${origin.tmp}/node-${version}`;
    await origin.sh(`micromamba create -y -q -p "${prefix}" -c conda-forge nodejs=${version}`, npmOptions);
    const box = await installLocally(`"${tarball}"`);
    const program = '$T/node_modules/.bin/epochfs';
    // The first round leaves code that the Node.js of the tests has compiled. The last uses that of the second.
    box.env.XDG_CACHE_HOME = box.env.HOME;
    await expectMainJob(box, program);
    box.env.PATH = `${prefix}/bin:${box.env.PATH}`;
    for (let round = 0; round < 2; round++) {
      await box.sh(`"${program}" unmount --forget "$W"; find "$W" -mindepth 1 -delete`, {
        cwd: box.tmp,
      });
      expect(await expectMainJob(box, program)).toBe(realpathSync(`${prefix}/bin/node`));
    }
  },
);

describe('from git', { timeout: TIMEOUT_MS }, () => {
  const url = `"git+file://${origin.dir}"`;
  beforeEach(({ skip }) => skip(!isLong, 'installs the development packages again; run `make test-long`'));

  test('npm pack works in a fresh clone, for this machine alone with no cross compiler', async () => {
    const box = scratch();
    await box.sh(`git clone -q ${url.replace('git+', '')} .`);
    await box.sh('CC_X64=absent CC_ARM64=absent EPOCHFS_ADDONS=host npm pack', npmOptions);
    const own = ADDONS.filter((path) => path.includes(process.arch));
    expect((await pathsIn(box, 'epochfs-*.tgz')).filter(isBinary)).toEqual(own);
  });

  test('a URL builds and installs in a project, with no cross compiler', async () => {
    const box = await installLocally(url, { CC_X64: 'absent', CC_ARM64: 'absent' });
    await expectMainJob(box, '$T/node_modules/.bin/epochfs');
  });

  // Given the URL itself, a global install prepares its clone in global mode too, and has no compiler.
  test('a URL installs globally by way of npm pack, which gives both addons', async () => {
    const box = scratch();
    const install = `npm pack --prefer-offline ${url} && ${INSTALL} --global --prefix prefix ./epochfs-*.tgz`;
    await box.sh(install, { ...npmOptions, cwd: box.tmp });
    expect((await pathsIn(box, '"$T"/epochfs-*.tgz')).filter(isBinary)).toEqual(ADDONS);
    await expectMainJob(box, '$T/prefix/bin/epochfs');
  });
});
