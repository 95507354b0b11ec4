import type { Command } from 'commander';
import type { CheckpointInfo, SessionInfo } from '../../sdk/index.js';
import { addWorkspaceCommand, type CommonOptions, nonBlank, openWorkspace, report } from '../command.js';
import { checkpointShape } from '../shapes.js';
import { brief, color, localTime, plain, table } from '../terminal.js';

function sessionCells({ id, createdAt, turns, turnOpen, checkpointCount, latest }: SessionInfo): string[] {
  return [
    plain(id),
    localTime(createdAt),
    turnOpen ? color.green(`${turns} (open)`) : String(turns),
    String(checkpointCount),
    plain(latest ?? '-'),
  ];
}

function chainCells({ name, createdAt, turn, edge, message }: CheckpointInfo): string[] {
  return [plain(name), localTime(createdAt), turn === null ? '-' : `${turn} ${edge}`, brief(message)];
}

export function addSessionCommands(program: Command): void {
  addWorkspaceCommand(program, 'sessions', 'List the sessions that have worked here', [
    'sessions',
    'sessions --json',
  ]).action(async (flags: CommonOptions) => {
    const sessions = await (await openWorkspace(flags)).sessions();
    await report(flags, sessions, () =>
      sessions.length === 0
        ? ['No sessions yet. `epochfs run -- COMMAND` makes one.']
        : table(['SESSION', 'STARTED', 'TURNS', 'CHECKPOINTS', 'LATEST'], sessions.map(sessionCells)),
    );
  });

  addWorkspaceCommand(program, 'chain', "Walk a session's checkpoints back to its start", [
    'chain',
    'chain --session A',
    'chain after-turn-3',
  ])
    .argument('[ref]', 'where to start (default: the latest that has a session)', nonBlank)
    .option('--session <id>', "start at this session's latest", nonBlank)
    .action(async (ref: string | undefined, flags: CommonOptions & { session?: string }) => {
      const workspace = await openWorkspace(flags);
      const chain = await workspace.chain(ref, flags);
      const shapes = chain.map((checkpoint) => checkpointShape(workspace, { ...checkpoint, current: false }));
      await report(flags, shapes, async () => [
        `Session ${plain(chain[0]!.session!)}`,
        ...(await table(['CHECKPOINT', 'CREATED', 'TURN', 'MESSAGE'], chain.map(chainCells))),
      ]);
    });
}
