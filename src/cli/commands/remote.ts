import type { Command } from 'commander';
import type { RemoteCheck, RemoteCheckpointInfo, RemoteInfo, RemotePruned } from '../../api/results/index.js';
import { openWorkspace, report } from '../command.js';
import { addOperation, type Invocation } from '../operation.js';
import { addPasswordOption, type PasswordFlags, withPassword } from '../password.js';
import { lagInWords } from '../remotes.js';
import { brief, bytes, count, done, localTime, plain, printError, table } from '../terminal.js';

function remoteLines(remotes: RemoteInfo[]): Promise<string[]> | string[] {
  if (remotes.length === 0)
    return ['No remotes yet. `epochfs push s3://BUCKET/PREFIX` or `epochfs push ../DIRECTORY` makes one.'];
  return table(
    ['REMOTE', 'ADDRESS', 'AUTO', 'STATE'],
    remotes.map((one) => [plain(one.name), plain(one.url), one.auto ?? 'off', lagInWords(one)]),
  );
}

function checkpointLines(checkpoints: RemoteCheckpointInfo[]): Promise<string[]> {
  const rows = checkpoints.map(({ name, machine, createdAt, localName, message }) => [
    plain(name),
    plain(machine),
    localTime(createdAt),
    plain(localName === name ? 'yes' : (localName ?? 'no')),
    brief(message),
  ]);
  return table(['CHECKPOINT', 'MACHINE', 'CREATED', 'HERE', 'MESSAGE'], rows);
}

async function list({ flags }: Invocation<'remotes'>): Promise<void> {
  const remotes = await (await openWorkspace(flags)).remotes();
  await report(flags, remotes, () => remoteLines(remotes));
}

async function add({
  flags,
  given: { name, url, ...given },
}: Invocation<'addRemote', PasswordFlags>): Promise<void> {
  const workspace = await openWorkspace(flags);
  const remote = await withPassword(flags, (password) =>
    workspace.addRemote(name, url, { ...given, password }),
  );
  const when =
    remote.auto === null
      ? 'by `epochfs push`'
      : remote.auto === 'turns'
        ? 'after each turn'
        : `at ${remote.auto}`;
  await report(flags, remote, () => [
    done(`${plain(remote.name)} is ${plain(remote.url)}, and is pushed to ${when}`),
  ]);
}

async function remove({ flags, given: { remote, ...given } }: Invocation<'removeRemote'>): Promise<void> {
  const removed = await (await openWorkspace(flags)).removeRemote(remote, given);
  await report(flags, removed, () => [
    done(`Forgot ${plain(removed.name)}; ${plain(removed.url)} keeps what it has`),
  ]);
}

async function show({ flags, given }: Invocation<'listRemote', PasswordFlags>): Promise<void> {
  const workspace = await openWorkspace(flags);
  const checkpoints = await withPassword(flags, (password) =>
    workspace.listRemote(given.remote, { password }),
  );
  await report(flags, checkpoints, () =>
    checkpoints.length > 0 ? checkpointLines(checkpoints) : ['It has no checkpoints.'],
  );
}

function checkLines({ ok, remote, checkpoints, bytes: size, incomplete }: RemoteCheck): string[] {
  if (ok)
    return [
      done(`No problems found on ${plain(remote)} (${count(checkpoints, 'checkpoint')}, ${bytes(size)})`),
    ];
  return [
    ...(incomplete.length > 0 ? [`These cannot be read whole: ${plain(incomplete.join(', '))}`] : []),
    'To mend it, delete each damaged object, then run `epochfs push --afresh` where the checkpoints still are.',
  ];
}

async function check({
  flags,
  given: { remote, ...given },
}: Invocation<'checkRemote', PasswordFlags>): Promise<void> {
  const workspace = await openWorkspace(flags);
  const result = await withPassword(flags, (password) =>
    workspace.checkRemote(remote, { ...given, password }),
  );
  for (const problem of result.problems) printError(problem);
  await report(flags, result, () => checkLines(result));
  if (!result.ok) process.exitCode = 1;
}

async function prunedLines(
  { remote, preview, forgotten, stripped, freedBytes, waitingBytes, claims }: RemotePruned,
  hasPaths: boolean,
): Promise<string[]> {
  const what = `${count(forgotten.length, 'checkpoint')}${stripped.length > 0 ? `, and the paths from ${stripped.length},` : ''} off ${plain(remote)}`;
  const unmatched = hasPaths && stripped.length === 0 ? ['No checkpoint there has those paths.'] : [];
  const held = hasPaths ? ', with those paths,' : '';
  const oldest = new Map(
    claims.toSorted((a, b) => b.since.localeCompare(a.since)).map(({ machine, since }) => [machine, since]),
  );
  if (preview)
    return [
      ...unmatched,
      ...(forgotten.length > 0 ? await checkpointLines(forgotten) : []),
      `This would take ${what}. Nothing has been changed.`,
    ];
  return [
    ...unmatched,
    done(`Took ${what}; freed ${bytes(freedBytes)}`),
    ...(waitingBytes > 0
      ? [`  ${bytes(waitingBytes)} more is too young to go; prune again later, or with --grace 0s.`]
      : []),
    ...[...oldest].map(
      ([machine, since]) =>
        `  What ${plain(machine)} has needed since ${localTime(since)} stays${held} until that clone is complete, or --release lets it go.`,
    ),
  ];
}

async function prune({ flags, inputFor }: Invocation<'pruneRemote', PasswordFlags>): Promise<void> {
  const workspace = await openWorkspace(flags);
  const { remote, ...given } = inputFor(workspace);
  const result = await withPassword(flags, (password) =>
    workspace.pruneRemote(remote, { ...given, password }),
  );
  await report(flags, result, () => prunedLines(result, !!given.paths?.length));
}

const PRUNE = `With no option it forgets no checkpoint. --keep and --older-than spare named and pinned ones, handoffs and each
machine's newest. It is safe beside pushes, clones and other prunes.`;

export function addRemoteCommands(program: Command): void {
  const parent = addOperation(
    program,
    'remotes',
    { name: 'remote', summary: 'List, add, remove, check and prune remotes', examples: ['remote'] },
    list,
  ).enablePositionalOptions();
  addOperation(parent, 'remotes', { name: 'list', examples: ['remote list --json'] }, list);
  const adding = {
    details: 'For an address that is known, it changes the name or --auto.',
    examples: [
      'remote add backup s3://bucket/app --auto turns',
      'remote add disk /mnt/backup/app --auto "0 * * * *"',
    ],
  };
  addPasswordOption(
    addOperation(parent, 'addRemote', { name: 'add', ...adding, operands: ['name', 'url'] }, add),
  );
  addOperation(
    parent,
    'removeRemote',
    { name: 'remove', examples: ['remote remove backup'], operands: ['remote'] },
    remove,
  );
  addPasswordOption(
    addOperation(
      parent,
      'listRemote',
      { name: 'show', examples: ['remote show'], operands: ['remote'] },
      show,
    ),
  );
  const checking = {
    details: 'The exit code is 1 if it finds a problem.',
    examples: ['remote check', 'remote check backup --deep'],
  };
  addPasswordOption(
    addOperation(parent, 'checkRemote', { name: 'check', ...checking, operands: ['remote'] }, check),
  );
  const pruning = {
    details: PRUNE,
    examples: ['remote prune --keep 100 --older-than 30d', 'remote prune backup --path .env'],
  };
  addPasswordOption(
    addOperation(parent, 'pruneRemote', { name: 'prune', ...pruning, operands: ['remote'] }, prune),
  );
}
