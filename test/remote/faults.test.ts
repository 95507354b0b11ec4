/** Whatever the network, a kill or another machine does, each checkpoint that a remote lists is whole. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { announce, count, NO_TIME_LIMIT, Random, type Sandbox, seed } from '../support/index.js';
import { cloned, inBucket, killServer, noise, origin, remote, wholeCheckpoints } from './machine.js';
import { type Fault, Proxy } from './proxy.js';
import { s3Server } from './servers.js';

const server = s3Server('minio');
const FAULTS: Fault[] = ['drop', 'lose answer', 'cut request', 'cut answer', 'throttle'];

/** A remote with the checkpoint `one`, whose maker reaches it through a proxy, and a clone that reaches it directly. */
async function setUp() {
  const [direct, proxy] = [inBucket(server), await Proxy.before(server)];
  const proxied = { ...direct, port: proxy.port };
  const box = await origin(proxied, `mkdir d; seq 9 >d/f; ${noise('a', 300)}`);
  return { proxy, proxied, direct, box, observer: await cloned(direct) };
}

/** The observer pulls, and then has the same tree as `box` has now. */
async function expectArrives(box: Sandbox, observer: Sandbox, name: string) {
  await observer.sh(`epochfs pull; rb ${name} --force`);
  expect(await observer.tree()).toEqual(await box.tree());
}

test('requests that are dropped, delayed, cut short and throttled', NO_TIME_LIMIT, async () => {
  const [{ proxy, proxied, box, observer }, random] = [await setUp(), new Random(seed)];
  announce('faults of the network');
  let sent = 0;
  proxy.meddle = async () => {
    await sleep(random.below(20));
    return random.below(4) === 0 ? FAULTS[sent++ % FAULTS.length] : undefined;
  };
  for (let round = 0; round < count('REMOTE_ROUNDS', 2, 30); round++) {
    await box.sh(`${noise('a', 300)}; echo ${round} >>d/f; ck r${round}; epochfs push`);
    if (round > 0) await remote(box, `prune --delete r${round - 1} --grace 0s`);
    expect(await wholeCheckpoints(observer)).toEqual(['one', `r${round}`]);
  }
  expect(await (await cloned(proxied, '--lazy')).tree()).toEqual(await box.tree());
  expect(sent).toBeGreaterThan(FAULTS.length);
});

/** Runs a command and kills its server at its nth request that `counts`. Says whether it came that far. */
async function killedAt(proxy: Proxy, box: Sandbox, command: string, counts: RegExp, n: number) {
  let [left, isKilled] = [n, false];
  proxy.meddle = async ({ what }) => {
    if (!counts.test(what) || left-- !== 0) return;
    isKilled = true;
    await killServer(box);
  };
  const { code, stderr } = await box.trySh(command, { cwd: box.tmp });
  proxy.meddle = () => {};
  if (!isKilled) expect(code, stderr).toBe(0);
  return isKilled;
}

test('a push that is killed at each of its writes goes on, and sends no data twice', async () => {
  const { proxy, box, observer } = await setUp();
  let n = 0;
  for (let isKilled = true; isKilled; n++) {
    await box.sh(`${noise('a', 300)}; ck k${n}`);
    isKilled = await killedAt(proxy, box, 'epochfs push -w "$W"', /PUT|DELETE/, n);
    expect(await remote(observer, 'check --deep')).toMatchObject({ ok: true });
    const { sent_bytes: sentBytes } = await box.json('push');
    if (n >= 2) expect(sentBytes).toBeLessThan(5000);
  }
  expect(n).toBeGreaterThan(5);
  await expectArrives(box, observer, `k${n - 1}`);
});

test(
  'a prune that is killed at any of its writes loses nothing, and the next one finishes',
  NO_TIME_LIMIT,
  async () => {
    const { proxy, box, observer } = await setUp();
    let n = 0;
    for (let isKilled = true; isKilled; n += count('REMOTE_KILL_STEP', 3, 1)) {
      await box.sh(`${noise('a', 300)}; ${noise('b', 50)}; ck gone${n}; rm a; ck k${n}; epochfs push`);
      const command = `epochfs remote prune -w "$W" --delete gone${n} --grace 0s`;
      isKilled = await killedAt(proxy, box, command, /PUT|DELETE/, n);
      expect(await wholeCheckpoints(observer)).toEqual(expect.arrayContaining(['one', `k${n}`]));
    }
    expect(n).toBeGreaterThan(8);
    const left = (await wholeCheckpoints(observer)).filter((name) => name.startsWith('gone'));
    await remote(box, `prune --grace 0s ${left.map((name) => `--delete ${name}`).join(' ')}`);
    expect((await remote(box, 'check')).bytes).toBeLessThan(400_000 + 70_000 * n);
    await expectArrives(box, observer, (await box.checkpoints()).at(-1)!);
  },
);

test(
  'a pull that is killed at any of its reads leaves a sound store, and goes on',
  NO_TIME_LIMIT,
  async () => {
    const { proxy, box, observer } = await setUp();
    let n = 0;
    for (let isKilled = true; isKilled; n++) {
      await observer.sh(`${noise('a', 300)}; mv d e; mkdir d; mv e d/; ck k${n}; epochfs push`);
      isKilled = await killedAt(proxy, box, 'epochfs pull -w "$W"', /GET/, n);
      await expectArrives(observer, box, `k${n}`);
    }
    expect(n).toBeGreaterThan(3);
    await box.sh('epochfs fsck --deep');
  },
);

test('a push that is paused across a prune of all that it builds on still arrives whole', async () => {
  const { proxy, box, observer } = await setUp();
  let base = 'one';
  for (const [n, step] of ['PUT packs', 'PUT claims', 'PUT records', 'DELETE claims'].entries()) {
    await box.sh(`${noise(`b${n}`, 100)}; ck p${n}`);
    const [held, push] = [proxy.hold(step), box.start('epochfs push')];
    const goOn = await held;
    await remote(observer, `prune --delete ${base} --grace 0s`);
    goOn();
    await push.output();
    expect(await wholeCheckpoints(observer)).toEqual([(base = `p${n}`)]);
  }
  expect(await (await cloned({ url: box.env.R!, port: server.port })).tree()).toEqual(await box.tree());
});

test('a prune that is paused across a push of what it has condemned deletes nothing that is listed', async () => {
  const { proxy, box, observer } = await setUp();
  for (const [n, step] of ['PUT condemned', 'DELETE packs'].entries()) {
    await box.sh(`${noise('"$T/same"', 300)}; cp "$T/same" b; ck gone${n}; epochfs push; rm b`);
    const [held, prune] = [proxy.hold(step), box.start(`epochfs remote prune --delete gone${n} --grace 0s`)];
    const goOn = await held;
    await observer.sh(`cp "${box.tmp}/same" c; ck again${n}; epochfs push`);
    goOn();
    await prune.output();
    expect(await wholeCheckpoints(observer)).toContain(`again${n}`);
  }
});

test('eight machines begin a remote and push at once, beside prunes', async () => {
  const at = inBucket(server);
  const boxes = await Promise.all(
    Array.from({ length: 8 }, (_, n) => origin(at, `seq 50000 >same; echo ${n} >own`, `ck m${n}`)),
  );
  await Promise.all(boxes.map((box) => box.sh('epochfs push "$R"')));
  await Promise.all([
    ...boxes.map((box, n) => box.sh(`${noise('more', 100)}; ck n${n}; epochfs push`)),
    boxes[0].sh('for n in 1 2; do epochfs remote prune --delete m$n --grace 0s; done'),
  ]);
  expect(await wholeCheckpoints(boxes[7])).toHaveLength(14);
  const last = await cloned(at);
  for (const [n, box] of boxes.entries())
    expect(await last.tree(`${last.dir}/.epochfs/checkpoints/n${n}`)).toEqual(await box.tree());
});

test('a skewed clock is corrected, and refused credentials are named', async () => {
  const [{ proxy, box }, ahead] = [await setUp(), [] as number[]];
  proxy.meddle = ({ headers }) => {
    const signed = String(headers['x-amz-date']).replace(/(....)(..)(..T..)(..)(..Z)/, '$1-$2-$3:$4:$5');
    return ahead.push(Math.round((Date.parse(signed) - Date.now()) / 3_600_000) || 0) === 1
      ? 'skew'
      : undefined;
  };
  await box.sh('echo 2 >f; ck two; epochfs push');
  expect(ahead.slice(0, 3)).toEqual([0, 2, 0]);
  const { stderr } = await box.trySh('AWS_SECRET_ACCESS_KEY=wrong epochfs push');
  expect(stderr).toMatch(/signature.*AWS_SECRET_ACCESS_KEY/s);
  expect((await box.trySh('epochfs push s3://absent/app')).stderr).toContain('there is no bucket absent');
});

test('a listing of several pages is read to its end', async () => {
  const { proxy, direct, box } = await setUp();
  await box.sh(
    `node --input-type=module -e "
      const backend = await (await import('$DIST/remote/s3.js')).S3Backend.open(process.env.R);
      for (let n = 0; n < 1000; n += 50)
        await Promise.all(Array.from({ length: 50 }, (_, k) => backend.put('records/-' + (n + k), Buffer.from('x'))))"`,
    {
      env: { DIST: `${import.meta.dirname}/../../dist`, AWS_ENDPOINT_URL: `http://127.0.0.1:${direct.port}` },
    },
  );
  proxy.seen.length = 0;
  expect((await remote(box, 'show')).at(-1)).toMatchObject({ name: 'one' });
  expect(proxy.seen.filter((what) => what === 'LIST records')).toHaveLength(2);
});
