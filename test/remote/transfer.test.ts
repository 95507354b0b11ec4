import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { atTerminal, needsRoot, ordinaryUser, transcript, until } from '../support/index.js';
import {
  cloned,
  inBucket,
  inDirectory,
  machine,
  noise,
  origin,
  remote,
  wholeCheckpoints,
} from './machine.js';
import { CHANGES, DETAILS, ODD_TREE } from './odd-tree.js';
import { s3Server } from './servers.js';

describe.each(['directory', 'minio', 'garage'] as const)('a remote in %s', (kind) => {
  const server = kind === 'directory' ? undefined : s3Server(kind);
  const address = () => (server ? inBucket(server) : inDirectory());

  test('gives every checkpoint back once the first machine is gone, and a handoff verifies', async () => {
    const at = address();
    const first = await origin(at, ODD_TREE, 'ck c0 -m "the first one"; epochfs push "$R"');
    const trees = [await first.tree(first.dir, DETAILS)];
    for (const [n, change] of CHANGES.entries()) {
      await first.sh(`${change}; ck c${n + 1}; [ ${n} = 1 ] || epochfs push`);
      trees.push(await first.tree(first.dir, DETAILS));
    }
    await first.sh(`epochfs run --session agent -- sh -c 'echo line >>e'
      epochfs save work --goal 'Bound the cache' --test 'test -f big'; epochfs push`);
    await first.dispose();

    const second = await cloned(at);
    await second.sh('epochfs verify work; epochfs replay work');
    expect(await second.sh('epochfs resume')).toContain('Bound the cache');
    expect(await second.sh('epochfs blame e')).toMatch(/agent.*line/);
    expect(await second.sh('epochfs log')).toContain('the first one');
    for (const [n, tree] of trees.entries())
      expect(await second.tree(`${second.dir}/.epochfs/checkpoints/c${n}`, DETAILS)).toEqual(tree);
    await second.sh('rb c1; epochfs fsck --deep');
    await second.unmount();
    expect(await second.tree(second.dir, ['xattrs', 'links'])).toEqual(
      await await cloned(at, '--from', 'c1').then((third) => third.tree(third.dir, ['xattrs', 'links'])),
    );
  });

  test('keeps both lines of two machines, which can then be merged, and prunes', async () => {
    const at = address();
    const a = await origin(at, `seq 30 >f; ${noise('big', 2000)}`);
    const b = await cloned(at);
    await a.sh('sed -i 1s/1/first/ f; mv big moved; ck two');
    await b.sh('sed -i 30s/30/last/ f; echo new >g; ck two');
    const [pushed] = await Promise.all([a.json('push'), b.json('push')]);
    expect(pushed).toMatchObject({ checkpoints: ['two'] });
    expect(pushed.sent_bytes).toBeLessThan(5000);

    const before = await a.tree();
    const [{ local_name: localName, machine: name }] = (await a.json('pull')).checkpoints;
    expect([localName, await a.tree()]).toEqual([`two@${name}`, before]);
    expect(await a.sh(`epochfs diff one ${localName} --patch | grep ^+++`)).toBe('+++ b/f\n+++ b/g\n');
    expect(await a.sh(`epochfs merge ${localName} >/dev/null; sed -n '1p;30p' f; ls`)).toBe(
      'first\nlast\nf\ng\nmoved\n',
    );
    expect(await a.sh(`epochfs fork "$T/theirs" --from ${localName} >/dev/null; ls "$T/theirs"`)).toBe(
      'big\nf\ng\n',
    );

    await a.sh(`${noise('junk', 1000)}; ck junk; epochfs push`);
    expect((await remote(a, 'prune --delete junk --grace 0s')).freed_bytes).toBeGreaterThan(900_000);
    expect((await a.json('push')).checkpoints).toEqual([]);
    expect((await wholeCheckpoints(b)).filter((one) => !one.includes('merge'))).toEqual([
      'one',
      'two',
      'two',
    ]);
  });
});

test('a remote shows no content, name or message, and a purged path can be taken off it', async () => {
  const at = inDirectory();
  const box = await origin(
    at,
    'echo TOKEN=hunter2 >secret-name; echo kept >f',
    'ck tell-tale -m "private words"; epochfs push "$R"',
  );
  expect(await box.sh('grep -rlaE "hunter2|secret-name|tell-tale|private words" "$R" || true')).toBe('');
  expect(await box.sh('grep -rla pässword "$EPOCHFS_HOME" "$R" || true')).toBe('');
  expect(await box.sh('rm secret-name; epochfs purge secret-name --force 2>&1')).toMatch(
    /origin.*remote prune/s,
  );
  await remote(box, 'prune --path secret-name');
  const other = await cloned(at);
  expect(await other.sh('find . .epochfs/checkpoints/* -type f -printf "%f\\n" | sort -u')).toBe('f\n');
});

test('mistakes get a message that names the cause, and leave nothing behind', async () => {
  const at = inDirectory();
  const box = await origin(at, 'echo 1 >f');
  const lines = `EPOCHFS_PASSWORD=wrong epochfs clone "$R" "$T/c"
    EPOCHFS_PASSWORD= epochfs clone "$R" "$T/c"
    epochfs clone "$T/nowhere" "$T/c"
    epochfs clone "$R" "$T/c/d" --from two
    ls "$T"
    epochfs clone "$R" "$W"
    epochfs push ./inside
    epochfs push "$HOME"
    epochfs push https://example.invalid/bucket
    epochfs push s3://
    epochfs pull other
    epochfs run --session agent -- epochfs push "$T/elsewhere"
    epochfs run --session agent -- epochfs remote prune --delete one
    epochfs remote prune --delete two`;
  const text = await transcript(box, lines);
  expect(text.replaceAll(at.url, '$R').replaceAll(box.env.HOME!, '$HOME')).toMatchInlineSnapshot(`
    "
    $ EPOCHFS_PASSWORD=wrong epochfs clone "$R" "$T/c"
    error: the password does not open $R
    hint: give the one that it was first pushed with
    [exit 1]
    $ EPOCHFS_PASSWORD= epochfs clone "$R" "$T/c"
    error: $R needs its password
    hint: set EPOCHFS_PASSWORD, or give --password-file
    [exit 1]
    $ epochfs clone "$T/nowhere" "$T/c"
    error: there is no remote at $T/nowhere
    hint: check the address; \`epochfs push\` makes one
    [exit 1]
    $ epochfs clone "$R" "$T/c/d" --from two
    error: checkpoint not found: two
    hint: \`epochfs list\` shows the checkpoints
    [exit 1]
    $ ls "$T"
    $ epochfs clone "$R" "$W"
    error: cannot clone into $W: it is not empty
    hint: name a new directory, or run \`epochfs pull\` in a workspace
    [exit 1]
    $ epochfs push ./inside
    error: $W/inside cannot be a remote: it lies inside $W
    hint: give s3://BUCKET/PREFIX, or a directory outside the workspaces
    [exit 1]
    $ epochfs push "$HOME"
    error: $HOME cannot be a remote: it holds other files
    hint: name a new or empty directory
    [exit 1]
    $ epochfs push https://example.invalid/bucket
    error: https://example.invalid/bucket cannot be a remote: https:// is not known
    hint: give s3://BUCKET/PREFIX, with the server in AWS_ENDPOINT_URL
    [exit 1]
    $ epochfs push s3://
    error: s3:// cannot be a remote: it names no bucket
    hint: give s3://BUCKET/PREFIX, or a directory outside the workspaces
    [exit 1]
    $ epochfs pull other
    error: this workspace has no remote 'other'
    hint: it has origin
    [exit 1]
    $ epochfs run --session agent -- epochfs push "$T/elsewhere"
    error: an agent's session may not add a remote
    hint: the user can do that, from a terminal of their own
    [exit 1]
    $ epochfs run --session agent -- epochfs remote prune --delete one
    error: an agent's session may not prune a remote
    hint: the user can do that, from a terminal of their own
    [exit 1]
    $ epochfs remote prune --delete two
    error: the remote has no checkpoint 'two'
    hint: \`epochfs remote show\` lists them
    [exit 1]
    "
  `);
});

test('the password may come from a file as an editor saves it, or from the terminal', async () => {
  const at = inDirectory();
  await origin(at, 'echo 1 >f');
  const box = machine(at);
  delete box.env.EPOCHFS_PASSWORD;
  await box.sh(`printf '\\xef\\xbb\\xbfpa\\xcc\\x88ssword\\r\\n' >"$T/password"
    epochfs clone "$R" "$T/a" --password-file "$T/password"; cd "$T/a"; epochfs pull`);
  const typing = box.start('script -qec \'epochfs clone "$R" "$T/b"\' /dev/null');
  await typing.printed('password: ');
  typing.send('pässword');
  await typing.printed('Cloned');
  expect(await typing.output()).not.toContain('pässword');
  expect(await atTerminal(box, 'cat a/f b/f')).toBe('1\r\n1\r\n');
});

test('it pushes after each turn if asked to, and status says how far behind it is', async () => {
  const at = inDirectory();
  const box = await origin(at, 'echo 1 >f', 'epochfs remote add backup "$R"; ck one');
  expect(await box.sh('epochfs status')).toMatch(/Remote: +backup .* 2 checkpoints behind/);
  await box.sh(
    `epochfs remote add backup "$R" --auto turns; epochfs run --session agent -- sh -c 'echo 2 >f'`,
  );
  await until('the push', async () => (await remote(box, 'list'))[0].behind === 0);
  expect(await (await cloned(at)).sh('cat f')).toBe('2\n');
});

test("another user's clone belongs to that user, and its handoff verifies", async (context) => {
  needsRoot(context);
  const at = inDirectory();
  await origin(
    at,
    'mkdir -m 700 d; echo 1 >d/f',
    'mkdir -m 777 "$R"; epochfs save work --goal g; epochfs push "$R"',
  );
  const user = machine(at, await ordinaryUser());
  const script = `epochfs clone "$R" "$W" >/dev/null; cd "$W"; epochfs verify work >/dev/null
    echo 2 >>d/f; ck two >/dev/null; epochfs push >/dev/null; stat -c %U d d/f; cd ..; epochfs unmount "$W" >/dev/null`;
  expect(await user.sh(script, { cwd: user.tmp })).toBe('nobody\nnobody\n');
});

test('not even the names of excluded files are sent', async () => {
  const script = 'epochfs exclude cache; ck one; epochfs push "$R"';
  const box = await origin(inDirectory(), 'mkdir cache', script);
  await box.sh(
    `epochfs run --session s -- sh -c 'cd cache; head -c 20000 /dev/urandom | base32 -w 200 | xargs touch'`,
  );
  expect((await box.json('push')).sent_bytes).toBeLessThan(8000);
});

test('a remote is mended without the path that a prune took out', async () => {
  const at = inDirectory();
  const box = await origin(at, `echo TOKEN=1 >.env; ${noise('big', 300)}`);
  expect(await box.sh('epochfs remote prune --path nosuch')).toContain('No checkpoint there has those paths');
  await box.sh('epochfs remote prune --path .env; rm "$R"/packs/*-data-*; epochfs push --afresh');
  expect(await wholeCheckpoints(box)).toEqual(['one']);
  expect(await (await cloned(at)).sh(`cmp big "${box.dir}/big"; ls -A`)).toBe('big\n');
});

test('a clone gets the tables of many packs in one request, and does without them if they are damaged', async () => {
  const at = inDirectory();
  const first = await origin(at, `${noise('big', 80_000)}; ${noise('junk', 9000)}`);
  const tables = () => fs.readdirSync(join(at.url, 'packs')).filter((name) => name.endsWith('-tables'));
  const requests = async () => {
    const box = machine(at);
    const { stdout } = await box.epochfs('clone', at.url, box.dir, '--lazy', '--json');
    await box.sh(`cmp -i 79000000 big "${first.dir}/big"`);
    return JSON.parse(stdout).requests;
  };
  const [few, [old]] = [await requests(), tables()];

  const pack = join(
    at.url,
    'packs',
    fs.readdirSync(join(at.url, 'packs')).find((name) => name.includes('-data-'))!,
  );
  const [intact, other] = [fs.readFileSync(pack), await cloned(at, '--lazy')];
  fs.truncateSync(pack, intact.length - 1);
  expect((await other.epochfs('remote', 'check', '-w', other.dir)).stderr).toContain('cut short');
  expect((await first.trySh('epochfs remote prune --grace 0s')).stderr).toContain('nothing is pruned');
  fs.writeFileSync(pack, intact);
  expect(await remote(other, 'check')).toMatchObject({ ok: true });

  await first.sh('epochfs remote prune --path junk --release 0s');
  expect(tables().map((name) => name === old)).toEqual([false]);
  fs.truncateSync(join(at.url, 'packs', tables()[0]), 100);
  expect(await requests()).toBeGreaterThan(few + 8);
  expect(await wholeCheckpoints(first)).toEqual(['one']);
});
