/** A clone whose data is still on the remote. */
import { expect, test } from 'vitest';
import { needsLongRun, until } from '../support/index.js';
import {
  cloned,
  inBucket,
  inDirectory,
  killServer,
  noise,
  origin,
  remote,
  wholeCheckpoints,
} from './machine.js';
import { Proxy } from './proxy.js';
import { s3Server } from './servers.js';

const server = s3Server('minio');
/** Each push makes a pack of its own, so that reading one file fetches no other. */
const apart = (...scripts: string[]) =>
  scripts.map((script, n) => `${script}; ck c${n}; epochfs push "$R"`).join('; ');

async function setUp() {
  const [direct, proxy] = [inBucket(server), await Proxy.before(server)];
  const first = await origin(direct, ':', apart(noise('a', 300), noise('b', 300), 'seq 9999 >c'));
  return { proxy, first, box: await cloned({ ...direct, port: proxy.port }, '--lazy') };
}

test('a read that waits holds up no other request, and one that cannot be served gives EIO', async () => {
  const { proxy, first, box } = await setUp();
  const [held, reader] = [proxy.hold('GET packs'), box.start(`cmp a "${first.dir}/a"`)];
  const goOn = await held;
  expect(await box.sh(`echo 1 >new; ck during >/dev/null; cmp b "${first.dir}/b"; cat new; ls`)).toBe(
    '1\na\nb\nc\nnew\n',
  );
  goOn();
  await reader.output();

  proxy.meddle = () => 'drop';
  expect((await box.trySh('cat c')).stderr).toContain('Input/output error');
  expect(
    await box.sh(`cmp a "${first.dir}/a"; echo 2 >>new; mv c d; rb during --force >/dev/null; cat new`),
  ).toBe('1\n');
  expect((await box.epochfs('unmount', box.dir)).stderr).toContain('cannot reach');

  proxy.meddle = () => {};
  await box.unmount();
  expect(await box.tree()).toMatchObject(await first.tree());
});

test('a remote that never answers gives EIO after a bounded wait', async (context) => {
  needsLongRun(context);
  const { proxy, box } = await setUp();
  proxy.meddle = () => new Promise(() => {});
  expect((await box.trySh('cat c')).stderr).toContain('Input/output error');
});

test('a prune keeps what a lazy clone lacks, until that is complete', async () => {
  const { first, box } = await setUp();
  const tree = await first.tree();
  await first.sh('rm a b c; ck empty; epochfs push');
  const pruned = await remote(first, 'prune --delete c0 --delete c1 --delete c2 --grace 0s');
  expect(pruned.claims).toHaveLength(1);
  await killServer(box);
  await box.sh('epochfs gc');
  expect(await box.tree()).toEqual(tree);
  await box.sh('epochfs pull --data; epochfs fsck --deep');
  const later = await remote(first, 'prune --grace 0s');
  expect([later.claims, later.freed_bytes > 600_000]).toEqual([[], true]);
  expect(await wholeCheckpoints(first)).toEqual(['empty']);
});

test('a clone completes itself, and then needs no remote', async () => {
  const at = inDirectory();
  const first = await origin(at, ':', apart(noise('a', 300), noise('a', 300)));
  const box = await cloned(at);
  await until('its claim to go', async () => (await box.sh('ls "$R/claims"')) === '');
  await box.sh(`rm -r "$R"; cmp a "${first.dir}/a"; epochfs fsck --deep; rb c0`);
  await first.sh(`rb c0; cmp a "${box.dir}/a"`);
});

test('each command fetches what it needs', async () => {
  const at = inDirectory();
  const files = ['cat', 'diff', 'blame', 'merge', 'undo', 'write', 'append', 'cut', 'map', 'copy', 'export'];
  const first = await origin(
    at,
    ':',
    apart(...files.map((name) => `seq -f '${name} %g' 5000 >${name}`), "sed -i '1s/.*/new/' diff merge"),
  );
  const box = await cloned(at, '--lazy', '--from', 'c10');
  const lines = async (script: string) => (await box.sh(script)).trim().split('\n');
  await box.sh('epochfs fsck --deep; epochfs gc --exhaustive; epochfs du; epochfs log');
  expect((await lines('epochfs cat c0 cat')).at(-1)).toBe('cat 5000');
  expect(await lines('epochfs diff c10 c11 --patch -- diff')).toContain('-diff 1');
  expect((await lines('epochfs blame blame')).at(-1)).toContain('blame 5000');
  expect(await lines("echo end >>merge; epochfs merge c11 >/dev/null; sed -n '1p;$p' merge")).toEqual([
    'new',
    'end',
  ]);
  expect(
    await lines(`epochfs run --session s -- sh -c 'echo agent >>undo' >/dev/null 2>&1; echo own >>undo
      printf X | dd of=undo conv=notrunc status=none; epochfs undo --force >/dev/null; grep -c agent undo || true`),
  ).toEqual(['0']);
  await box.sh(
    'printf X | dd of=write bs=1 seek=9 conv=notrunc; echo end >>append; truncate -s 20 cut; cp copy copied',
  );
  await first.sh(
    'printf X | dd of=write bs=1 seek=9 conv=notrunc; echo end >>append; truncate -s 20 cut; cp copy copied',
  );
  await box.sh(`ck mine; epochfs push; epochfs push "$T/second"; epochfs export c10 "$T/out"
    for name in write append cut copied; do cmp $name "${first.dir}/$name"; done; cmp "$T/out/export" "${first.dir}/export"
    epochfs save work --goal g; epochfs verify; epochfs fsck --deep; epochfs remote check --deep`);
});

test('data that the remote has altered is never served', async () => {
  const at = inDirectory();
  const first = await origin(at, ':', apart(noise('a', 300), 'echo fine >b'));
  const box = await cloned(at, '--lazy');
  await box.sh('printf XXXX | dd of="$(ls -S "$R"/packs/* | head -1)" bs=1 seek=200000 conv=notrunc');
  expect(await box.trySh('cat b; cat a >/dev/null')).toMatchObject({
    stdout: 'fine\n',
    stderr: expect.stringContaining('Input/output error'),
  });
  const check = await first.trySh('epochfs remote check --deep');
  expect(check).toMatchObject({ code: 1, stdout: expect.stringContaining('c0, c1') });

  await first.sh('rm "$(ls -S "$R"/packs/* | head -1)"; epochfs push --afresh');
  expect(await wholeCheckpoints(first)).toEqual(['c0', 'c1']);
  await box.sh(`cmp a "${first.dir}/a"`);
});

test("a rollback ends although git's index is still on the remote", async () => {
  const at = inDirectory();
  const version = (n: number) => `echo ${n} | tee f out/o >out/yarn.lock; git add f`;
  await origin(at, 'git init -q --template=; echo out >.gitignore; mkdir out', apart(version(0), version(1)));
  const box = await cloned(at, '--lazy');
  await box.sh('epochfs exclude cache; rb c0');
  expect(await box.sh('cat f out/o; [ f -nt out/o ]')).toBe('0\n0\n');
});

test('a pull that fails half way leaves no checkpoint without its ignore files and refs', async () => {
  const at = inDirectory();
  const first = await origin(at, 'git init -q --template=; git commit -qm one --allow-empty; echo 1 >f');
  const box = await cloned(at, '--lazy');
  await first.sh('git commit -qm two --allow-empty; ck two; epochfs push');
  const incoming = '"$(echo "$EPOCHFS_HOME"/workspaces/*/store)/incoming"';
  await box.sh(`rm -rf ${incoming}; touch ${incoming}; ! epochfs pull; rm ${incoming}; epochfs pull`);
  expect(await box.sh('mv "$R" "$T/away"; rb two >/dev/null; cat .git/refs/heads/*')).toBe(
    await first.sh('git rev-parse HEAD'),
  );
});

test('a lazy clone that has become complete pulls data too, which its originals need', async () => {
  const at = inDirectory();
  const first = await origin(at, 'echo 1 >f');
  const box = await cloned(at, '--lazy');
  await box.sh('cat f');
  await until('its claim to go', async () => (await box.sh('ls "$R/claims"')) === '');
  await first.sh('echo 2 >f; ck two; epochfs push');
  expect(await box.sh('epochfs pull >&2; mv "$R" "$T/away"; rb two >&2; cat f')).toBe('2\n');
});

test('a remote that is gone for good does not keep a clone mounted', async () => {
  const at = inDirectory();
  await origin(at, ':', apart('echo 1 >a', 'echo 2 >a', 'echo 3 >b'));
  const box = await cloned(at, '--lazy');
  await box.sh('cat a; echo mine >c; rm -r "$R"');
  expect((await box.epochfs('unmount', box.dir, '--force')).stderr).toContain('delete the files');
  await box.sh('rm b');
  expect((await box.epochfs('unmount', box.dir)).stderr).toContain('only checkpoints need');
  await box.spawn(['epochfs', 'unmount', box.dir, '--force']).output();
  expect(await box.sh('ls -A; cat a c')).toBe('a\nc\n2\nmine\n');
});

test('a clone says that it has no originals, and that its remote has gone', async () => {
  const at = inDirectory();
  await origin(at, noise('a', 300));
  const box = await cloned(at, '--lazy');
  expect(await box.sh('epochfs status')).toContain('there are no originals yet');
  await box.sh('mv "$R" "$R.away"');
  expect((await box.epochfs('unmount', box.dir)).stderr).toContain('is not there now');
});
