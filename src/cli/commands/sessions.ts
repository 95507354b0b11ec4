import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { CheckpointInfo, SessionInfo } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, report } from '../command.js';
import { checkpointJson } from '../json.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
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
  return [
    plain(name),
    localTime(createdAt),
    turn === null ? '-' : `${turn} ${edge ?? 'during'}`,
    brief(message),
  ];
}

async function sessions(workspace: Workspace, _: Input<'sessions'>, flags: CommonOptions): Promise<void> {
  const all = await workspace.sessions();
  await report(flags, all, () =>
    all.length === 0
      ? ['No sessions yet. `epochfs run -- COMMAND` makes one.']
      : table(['SESSION', 'STARTED', 'TURNS', 'CHECKPOINTS', 'LATEST'], all.map(sessionCells)),
  );
}

async function chain(
  workspace: Workspace,
  { ref, ...options }: Input<'chain'>,
  flags: CommonOptions,
): Promise<void> {
  const checkpoints = await workspace.chain(ref, options);
  const shapes = checkpoints.map((checkpoint) =>
    checkpointJson(workspace, { ...checkpoint, current: false }),
  );
  await report(flags, shapes, async () => [
    `Session ${plain(checkpoints[0]!.session!)}`,
    ...(await table(['CHECKPOINT', 'CREATED', 'TURN', 'MESSAGE'], checkpoints.map(chainCells))),
  ]);
}

export function addSessionCommands(program: Command): void {
  addOperation(program, 'sessions', { examples: ['sessions', 'sessions --json'] }, inOpenWorkspace(sessions));
  const examples = ['chain', 'chain --session A', 'chain after-turn-3'];
  addOperation(program, 'chain', { examples, operands: ['ref'] }, inOpenWorkspace(chain));
}
