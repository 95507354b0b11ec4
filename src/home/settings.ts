/** The settings files: one in the state directory, and one in each workspace's folder. People edit them by hand. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Rule } from '../api/cleanup-rule.js';
import type { Config, Settings } from '../api/results/index.js';
import { replaceFile } from '../system/durable.js';
import * as durations from '../system/durations.js';
import { EpochfsError, messageOf, tolerating } from '../system/errors.js';
import { EMPTY_JSON, removeJson, setJson } from '../system/json-edits.js';
import { decoded, JsonFault, type Member, membersOf } from '../system/json-file.js';
import * as quantities from '../system/quantities.js';
import { checkedCron } from './cron.js';
import { canonical } from './paths.js';

const MAX_SCHEDULES = 100;
const DEFAULTS: Effective = {
  autoCleanup: true,
  autoCleanupKeep: '30d',
  autoCleanupIntervalSecs: 86_400,
  coversNamed: false,
  maxSize: 0,
  moments: 'auto',
};

type Effective = Config['effective'];

export interface Stored {
  settings: Settings;
  schedules: string[];
}

interface Field {
  key: string;
  wanted: string;
  parse: (text: string) => unknown;
}

const BOOLEAN: Omit<Field, 'key'> = {
  wanted: 'true or false',
  parse: (text) =>
    /^\s*(true|yes|on|1|false|no|off|0)\s*$/i.test(text) ? /true|yes|on|1/i.test(text) : undefined,
};

const FIELDS: Record<keyof Settings, Field> = {
  autoCleanup: { key: 'auto_cleanup', ...BOOLEAN },
  autoCleanupKeep: { key: 'auto_cleanup_keep', wanted: durations.A_KEEP, parse: durations.parseKeep },
  autoCleanupIntervalSecs: {
    key: 'auto_cleanup_interval_secs',
    wanted: durations.AN_INTERVAL,
    parse: durations.parseInterval,
  },
  coversNamed: { key: 'covers_named', ...BOOLEAN },
  maxSize: {
    key: 'max_size',
    wanted: quantities.A_SIZE_LIMIT,
    parse: (text) => quantities.parseSizeLimit(text) && text.trim(),
  },
  moments: { key: 'moments', wanted: quantities.A_BUDGET, parse: quantities.parseBudget },
};

function invalid(message: string, hint: string): EpochfsError {
  return new EpochfsError('INVALID_ARGUMENT', message, hint);
}

function parsed(name: string, { wanted, parse }: Field, value: unknown): unknown {
  if (value === null || value === undefined) return null;
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  const result = isScalar ? parse(String(value)) : undefined;
  if (result === undefined)
    throw invalid(`${name} cannot be ${JSON.stringify(value)?.slice(0, 80)}`, `give ${wanted}`);
  return typeof value === 'number' && result === String(value) ? value : result;
}

function checkKeys(given: object, known: string[]): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined)
    throw invalid(`there is no setting '${unknown.slice(0, 80)}'`, `the settings are ${known.join(', ')}`);
}

function parsedSchedules(value: unknown): string[] {
  const list = typeof value === 'string' ? [value] : (value ?? []);
  if (Array.isArray(list) && list.length <= MAX_SCHEDULES) return [...new Set(list.map(checkedCron))];
  throw invalid(`schedules must be a list of at most ${MAX_SCHEDULES}`, 'write it like ["0 12 * * *"]');
}

/** Adds the line to what `parse` finds wrong with a member's value. */
function located<T>(member: Member | undefined, parse: (value: unknown) => T): T {
  try {
    return parse(member?.value);
  } catch (error) {
    throw member && error instanceof EpochfsError
      ? new JsonFault(member.at(), error.message, error.hint!)
      : error;
  }
}

export class SettingsFile {
  readonly path: string;

  constructor(
    directory: string,
    private readonly scope: 'global' | 'workspace',
  ) {
    this.path = join(directory, 'config.json');
  }

  read(): Stored {
    return this.#validated(this.#text());
  }

  /** Null unsets a field. A bad value in the file is no obstacle if this replaces it. */
  change(changes: Partial<Settings>): void {
    checkKeys(changes, Object.keys(FIELDS));
    const given = Object.entries(FIELDS).filter(([name]) => changes[name as keyof Settings] !== undefined);
    this.#write(
      given.map(([name, field]) => [field.key, parsed(name, field, changes[name as keyof Settings])]),
    );
  }

  setSchedules(schedules: string[]): void {
    this.#write([['schedules', parsedSchedules(schedules)]]);
  }

  /** The rest of the file stays as it is, with its comments. */
  #write(values: [key: string, value: unknown][]): void {
    let text = this.#text();
    const members = this.#members(text);
    for (const [key, value] of values) {
      const path = [members.get(key)?.written ?? key];
      text = value === null ? removeJson(text, path) : setJson(text, path, value);
    }
    this.#validated(text);
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    replaceFile(canonical(this.path), text);
  }

  #text(): string {
    return this.#blamed(() => {
      const bytes = tolerating(['ENOENT'], () => fs.readFileSync(this.path));
      const text = bytes ? decoded(bytes) : EMPTY_JSON;
      if (text === undefined) throw new Error('it is not UTF-8 text');
      return text;
    });
  }

  /** An empty file is an error: an editor may be halfway through saving one that turns cleanup off. */
  #members(text: string): Map<string, Member> {
    const keys = Object.values(FIELDS).map(({ key }) => key);
    return this.#blamed(() =>
      membersOf(text, this.scope === 'global' ? keys : [...keys, 'schedules'], 'setting'),
    );
  }

  #validated(text: string): Stored {
    const members = this.#members(text);
    return this.#blamed(() => {
      const settings = Object.entries(FIELDS).map(([name, field]) => [
        name,
        located(members.get(field.key), (value) => parsed(field.key, field, value)),
      ]);
      return {
        settings: Object.fromEntries(settings) as Settings,
        schedules: located(members.get('schedules'), parsedSchedules),
      };
    });
  }

  #blamed<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (error instanceof JsonFault)
        throw new EpochfsError('INVALID_CONFIG', `${this.path}, ${error.message}`, error.hint);
      const hint = 'mend the file (JSON, in UTF-8) or delete it';
      throw new EpochfsError('INVALID_CONFIG', `${this.path}: ${messageOf(error)}`, hint);
    }
  }
}

export function effectiveOf(global: Settings, local: Settings | null): Effective {
  const given = [global, local ?? {}].flatMap(Object.entries).filter(([, value]) => value !== null);
  return { ...DEFAULTS, ...(Object.fromEntries(given) as Partial<Effective>) };
}

export function ruleOf({ autoCleanup, autoCleanupKeep: keep, coversNamed }: Effective): Rule | null {
  const amount = typeof keep === 'number' ? keep : durations.parseDuration(keep)!;
  if (!autoCleanup || amount === 0) return null;
  return typeof keep === 'number' ? { keep, coversNamed } : { seconds: amount, coversNamed };
}

/** The disk budget is part of cleanup, so whoever has turned that off loses nothing to it. */
export function cleansUnasked(effective: Effective): boolean {
  return ruleOf(effective) !== null && effective.autoCleanupIntervalSecs > 0;
}

/** In bytes. */
export function sizeLimitOf({ maxSize }: Effective): number {
  return quantities.parseSizeLimit(String(maxSize)) || Infinity;
}
