/** The settings files: one in the state directory, and one in each workspace's folder. People edit them by hand. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Rule } from '../api/cleanup-rule.js';
import type { Config, Settings } from '../api/results/index.js';
import { replaceFile } from '../system/durable.js';
import { EpochfsError, messageOf, tolerating } from '../system/errors.js';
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

type Json = Record<string, unknown>;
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
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined),
};

const FIELDS: Record<keyof Settings, Field> = {
  autoCleanup: { key: 'auto_cleanup', ...BOOLEAN },
  autoCleanupKeep: { key: 'auto_cleanup_keep', wanted: quantities.A_KEEP, parse: quantities.parseKeep },
  autoCleanupIntervalSecs: {
    key: 'auto_cleanup_interval_secs',
    wanted: 'a whole number of seconds',
    parse: quantities.parseCount,
  },
  coversNamed: { key: 'covers_named', ...BOOLEAN },
  maxSize: {
    key: 'max_size',
    wanted: quantities.A_SIZE_LIMIT,
    parse: (text) => (quantities.parseSizeLimit(text) === undefined ? undefined : text.trim()),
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
  if (Array.isArray(value) && value.length <= MAX_SCHEDULES) return [...new Set(value.map(checkedCron))];
  throw invalid(`schedules must be a list of at most ${MAX_SCHEDULES}`, 'write it like ["0 12 * * *"]');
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
    return this.#validated(this.#json());
  }

  /** Null unsets a field. A bad value in the file is no obstacle if this replaces it. */
  change(changes: Partial<Settings>): void {
    checkKeys(changes, Object.keys(FIELDS));
    const json = this.#json();
    for (const [name, field] of Object.entries(FIELDS)) {
      const value = changes[name as keyof Settings];
      if (value !== undefined) json[field.key] = parsed(name, field, value) ?? undefined;
    }
    this.#write(json);
  }

  setSchedules(schedules: string[]): void {
    this.#write({ ...this.#json(), schedules: parsedSchedules(schedules) });
  }

  #write(json: Json): void {
    this.#validated(json);
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    replaceFile(canonical(this.path), `${JSON.stringify(json, null, 2)}\n`);
  }

  /** An empty file is an error: an editor may be halfway through saving one that turns cleanup off. */
  #json(): Json {
    return this.#blamed(() => {
      const bytes = tolerating(['ENOENT'], () => fs.readFileSync(this.path));
      const json: unknown = bytes ? JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)) : {};
      if (typeof json === 'object' && json !== null && !Array.isArray(json)) return json as Json;
      throw new Error('it is not a JSON object');
    });
  }

  #validated(json: Json): Stored {
    return this.#blamed(() => {
      const keys = Object.values(FIELDS).map(({ key }) => key);
      checkKeys(json, this.scope === 'global' ? keys : [...keys, 'schedules']);
      const settings = Object.entries(FIELDS).map(([name, field]) => [
        name,
        parsed(field.key, field, json[field.key]),
      ]);
      return {
        settings: Object.fromEntries(settings) as Settings,
        schedules: parsedSchedules(json.schedules ?? []),
      };
    });
  }

  #blamed<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      const hint = error instanceof EpochfsError ? error.hint : 'mend the file (JSON, in UTF-8) or delete it';
      throw new EpochfsError('INVALID_CONFIG', `${this.path}: ${messageOf(error)}`, hint);
    }
  }
}

export function effectiveOf(global: Settings, local: Settings | null): Effective {
  const given = [global, local ?? {}].flatMap(Object.entries).filter(([, value]) => value !== null);
  return { ...DEFAULTS, ...(Object.fromEntries(given) as Partial<Effective>) };
}

export function ruleOf({ autoCleanup, autoCleanupKeep: keep, coversNamed }: Effective): Rule | null {
  const amount = typeof keep === 'number' ? keep : quantities.parseDuration(keep)!;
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
