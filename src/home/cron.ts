/** Cron expressions, with five fields or a name such as `@daily`, in local time. */
import { Cron } from 'croner';
import { EpochfsError, messageOf } from '../system/errors.js';

const NAMED = /^@?(hourly|daily|midnight|weekly|monthly|yearly|annually)$/;

export function nextRun(cron: string): Date | null {
  return new Cron(cron, { mode: '5-part' }).nextRun();
}

export function tidied(cron: string): string {
  return cron.trim().replace(/\s+/g, ' ').toLowerCase().replace(NAMED, '@$1');
}

function problemWith(cron: string): string | undefined {
  if (cron.length > 1000) return 'it is longer than 1000 characters';
  if (!NAMED.test(cron) && cron.split(' ').length !== 5) return 'it does not have five fields';
  try {
    return nextRun(cron) ? undefined : 'that day never comes';
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: /, '');
  }
}

/** The expression in its standard spelling. */
export function checkedCron(text: unknown): string {
  const problem = typeof text === 'string' ? problemWith(tidied(text)) : 'it is not text';
  if (!problem) return tidied(text as string);
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `'${String(text).slice(0, 80)}' is not a schedule: ${problem}`,
    'give minute, hour, day, month and weekday in quotes, such as "0 12 * * *"; or @hourly, @daily, @weekly or @monthly',
  );
}
