/** The commands of docker/fleet/compose.yaml, with a state directory for each container and a directory for each volume. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { projectRoot, scratch } from '../support/index.js';

const folder = join(projectRoot, 'docker/fleet');
const { services } = parse(readFileSync(join(folder, 'compose.yaml'), 'utf8'), { merge: true });

test('workers clone one checkpoint and push side by side, and their work is merged unless it conflicts', async () => {
  const shared = scratch();
  await shared.sh('mkdir $T/project $T/out; echo "# App" >$T/project/README.md');
  const start = (command: string[]) => {
    const box = scratch();
    const env = {
      PATH: `${folder}:${box.env.PATH}`,
      REMOTE: shared.tmp + services.seed.environment.REMOTE,
      WORKSPACE: box.tmp + services.seed.environment.WORKSPACE,
      EPOCHFS_PASSWORD: 'test',
    };
    const argv = command.map((word) => word.replace(/^\//, `${shared.tmp}/`));
    return box.spawn(argv, { env });
  };

  await start(services.seed.command).output();
  const workers = Object.keys(services.merge.depends_on).map((name) => start(services[name].command));
  const rival = start(['work.sh', 'rival', 'sh', '-c', 'echo Other. >>README.md']);
  await Promise.all([...workers, rival].map((job) => job.output()));
  expect(await start(['work.sh', 'failed', 'sh', '-c', 'exit 3']).result()).toMatchObject({ code: 3 });

  expect(await start(['merge.sh', '/out/conflict.tar', 'note', 'rival']).result()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('README.md'),
  });
  await start(services.merge.command).output();
  expect(await shared.sh('cd $T/out; ls; tar -xf merged.tar; cat COUNT.txt LIST.txt README.md')).toMatch(
    /^merged.tar\n[12]\nLIST.txt\nREADME.md\n# App\nSeen by the fleet.\n$/,
  );

  const env = { EPOCHFS_PASSWORD: 'test' };
  await shared.sh(`epochfs clone $T${services.seed.environment.REMOTE} $W`, { cwd: '/', env });
  expect((await shared.checkpoints()).sort()).toEqual(['base', 'count', 'list', 'merged', 'note', 'rival']);
}, 300_000);
