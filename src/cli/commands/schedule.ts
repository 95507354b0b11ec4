import type { Command } from 'commander';
import type { Schedule } from '../../api/results/index.js';
import { addWorkspaceCommand, type CommonOptions, openWorkspace, report } from '../command.js';
import { done, localTime, plain, table } from '../terminal.js';
import { nonBlank } from '../values.js';

const ADD = 'schedule add "0 12 * * *"';
const LIST = 'schedule list';
const REMOVE = 'schedule remove "0 12 * * *"';

async function lines(schedules: Schedule[]): Promise<string[]> {
  if (schedules.length === 0) return [`No schedules yet. Add one with \`epochfs ${ADD}\`.`];
  const rows = schedules.map(({ id, cron, nextRun }) => [id, plain(cron), localTime(nextRun)]);
  return table(['ID', 'SCHEDULE', 'NEXT'], rows);
}

export function addScheduleCommands(program: Command): void {
  const schedule = program
    .command('schedule')
    .description('Take checkpoints at set times, if anything has changed')
    .addHelpText('after', `\nExamples:${[ADD, LIST, REMOVE].map((line) => `\n  epochfs ${line}`).join('')}`);

  addWorkspaceCommand(schedule, 'add', 'Add a schedule', [
    ADD,
    'schedule add @hourly',
    'schedule add "*/15 9-17 * * mon-fri"',
  ])
    .argument(
      '<cron>',
      'minute, hour, day, month and weekday, in local time and in quotes; or a name such as @daily',
      nonBlank,
    )
    .action(async (cron: string, flags: CommonOptions) => {
      const added = await (await openWorkspace(flags)).addSchedule(cron);
      await report(flags, added, () => [
        done(`Scheduled: ${plain(added.cron)} (${added.id}), next at ${localTime(added.nextRun)}`),
      ]);
    });

  addWorkspaceCommand(schedule, 'list', 'List the schedules', [LIST]).action(async (flags: CommonOptions) => {
    const schedules = await (await openWorkspace(flags)).schedules();
    await report(flags, schedules, () => lines(schedules));
  });

  addWorkspaceCommand(schedule, 'remove', 'Remove a schedule; its checkpoints stay', [REMOVE])
    .argument('<id|cron>', 'its id, or its expression', nonBlank)
    .action(async (idOrCron: string, flags: CommonOptions) => {
      const removed = await (await openWorkspace(flags)).removeSchedule(idOrCron);
      await report(flags, removed, () => [done(`Removed: ${plain(removed.cron)} (${removed.id})`)]);
    });
}
