import { expect, onTestFinished, test } from 'vitest';
import { type Sandbox, scratch, until } from '../support/index.js';

/** A tmux of the sandbox's own, which is started in the workspace, as a user's is. */
function tmuxIn(box: Sandbox) {
  const tmux = (words: string) =>
    box.sh(`tmux -S "$T/tmux" -f /dev/null ${words}`, { env: { SHELL: '/bin/bash' } });
  onTestFinished(async () => void (await tmux('kill-server')));
  const shown = (name: string, text: string) =>
    until(text, async () => (await tmux(`capture-pane -pJ -t ${name}`)).includes(text));
  const type = async (name: string, line: string, mark: string) => {
    await tmux(`send-keys -t ${name} '${line}; echo ${mark}""-done' Enter`);
    await shown(name, `${mark}-done`);
  };
  const open = async (name: string, directory: string, command = '') =>
    Number(await tmux(`new-session -dP -F '#{pane_pid}' -s ${name} -c "$W/${directory}" ${command}`));
  return { open, type, shown };
}

test('idle shells in tmux do not stop a mount; they are named, and status shows them until `cd .`', async () => {
  const box = scratch();
  await box.sh('mkdir d; echo 1 >d/f');
  const tmux = tmuxIn(box);
  const pids = [await tmux.open('root', '.'), await tmux.open('below', 'd', 'bash --rcfile /dev/null -i')];
  for (const name of ['root', 'below']) await tmux.type(name, ':', 'start');

  const { code, stderr } = await box.epochfs('mount', box.dir);
  const names = pids.map((pid) => `bash (pid ${pid})`).join(', ');
  expect([code, stderr]).toEqual([0, expect.stringContaining(`run \`cd .\` in each: ${names}\n`)]);
  expect((await box.status()).problem).toContain(`bypasses the mount: ${names};`);

  for (const name of ['root', 'below']) await tmux.type(name, `cd .; touch ${name}`, 'entered');
  expect((await box.status()).problem).toBe(null);
  expect(await box.sh('ls root d/below')).toBe('d/below\nroot\n');
});

test.each([
  ['a script at a terminal', `bash -c 'echo ready; read; :'`, 'bash'],
  ['a script from a file', 'bash "$T/script"', 'bash'],
  ["a shell's job", 'bash --rcfile "$T/job"', 'sleep'],
  ["a shell's subshell", 'bash --rcfile "$T/subshell"', 'bash'],
  ['a shell with a file open for writing', 'bash --rcfile "$T/writer"', 'bash'],
])('%s still stops a mount', async (_, command, name) => {
  const box = scratch();
  await box.sh(`cd "$T"; echo 'echo ready; read' >script; echo '(echo ready; read)' >subshell
    echo 'exec 3>log; echo ready' >writer; echo 'sleep 100 & until grep -q sleep /proc/$!/comm; do :; done; echo ready' >job`);
  const tmux = tmuxIn(box);
  await tmux.open('one', '.', command);
  await tmux.shown('one', 'ready');
  const { code, stderr } = await box.epochfs('mount', box.dir);
  expect([code, stderr]).toEqual([1, expect.stringMatching(`in use by ${name} \\(pid \\d+\\)\n`)]);
});

/** Node under an editor's name, which is how the kernel shows a process. */
async function editor(box: Sandbox, name: string, cwd: string, code = '') {
  const script = `process.title = '${name}'; ${code}; console.log('ready'); process.stdin.resume()`;
  const job = box.spawn(['node', '-e', script], { cwd });
  await job.printed('ready');
  return `${name} (pid ${job.pid})`;
}

test('an editor with a window, and whatever watches the directory, is told to reload', async () => {
  const box = scratch();
  const open = [
    await editor(box, 'code', box.dir),
    await editor(box, 'watcher', '/', 'fs.watch(process.env.W)'),
  ];
  await editor(box, 'elsewhere', '/', 'fs.watch(process.env.T)');
  expect((await box.json('mount')).warnings).toEqual([
    expect.stringContaining(`reload them: ${open.join(', ')}`),
  ]);
  expect((await box.status()).problem).toBe(null);
});

test('an editor that would save past the mount must be closed, or after --force reloaded', async () => {
  const box = scratch();
  const vim = await editor(box, 'vim', box.dir);
  expect((await box.tryJson('mount')).error).toMatchObject({
    message: expect.stringContaining(vim),
    hint: expect.stringContaining('close the editor'),
  });
  expect((await box.json('mount', '--force')).warnings).toEqual([
    expect.stringContaining(`reload them: ${vim}`),
  ]);
  expect((await box.status()).problem).toContain(vim);
});

test('status names a write that bypassed the mount at once, and still does after its writer and the server have gone', async () => {
  const box = scratch();
  await box.sh('mkdir d e; echo 1 | tee d/f e/f e/untouched log');
  const writers = [
    box.start('echo ready; read; echo past >top'),
    box.start('cd d; echo ready; read; echo past | tee new f ../e/f'),
    box.start('exec 3>>log; cd /; echo ready; read; echo past >&3'),
  ];
  for (const job of writers) await job.printed('ready');
  await box.mount('--force');
  expect((await box.status()).problem).not.toContain('writes bypassed');
  for (const job of writers) job.send();
  for (const job of writers) await job.output();

  const { problem } = await box.status();
  expect(problem).toMatch(/^writes bypassed the mount, .*: d\/f, d\/new, e\/f, log, top; /);
  await box.json('restart');
  expect((await box.status()).problem).toBe(problem);
  await box.sh(/`(.*)`/.exec(problem)![1], { cwd: '/' });
  expect([(await box.status()).problem, await box.sh('cat top d/new')]).toEqual([null, 'past\npast\n']);
});
