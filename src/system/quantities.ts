/** Counts, durations and sizes as people type them. Each parser gives undefined for anything else. */

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const UNIT_NAMES = { day: 86_400, hour: 3600, minute: 60, second: 1 };
/** A smaller limit is a forgotten unit, and would delete every automatic checkpoint. */
const SMALLEST_LIMIT = 1e6;

export const A_COUNT = 'a whole number, 0 or more';
export const A_DURATION = 'a duration such as 7d (s, m, h, d or w; minutes are a small m)';
export const A_KEEP = `a count such as 20, or ${A_DURATION}`;
export const A_SIZE_LIMIT = 'a size of at least 1M, such as 500M, 20G or 1.5GiB, or 0 for no limit';
export const A_BUDGET = 'auto, off, or a size of at least 1M, such as 500M';

export function parseCount(text: string): number | undefined {
  return /^\d{1,12}$/.test(text.trim()) ? Number(text) : undefined;
}

/** In seconds. `M` is refused, because it may mean months. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit] = /^(\d{1,9}) ?([smhdwSHDW])$/.exec(text.trim()) ?? [];
  return unit ? Number(amount) * SECONDS[unit.toLowerCase()]! : undefined;
}

/** A count, or a duration in its standard spelling. */
export function parseKeep(text: string): number | string | undefined {
  return parseDuration(text) === undefined ? parseCount(text) : text.replace(/\s/g, '').toLowerCase();
}

/** In bytes. `G` and `GB` are powers of 1000, as sizes are printed; `GiB` is a power of 1024. */
export function parseSizeLimit(text: string): number | undefined {
  const [, amount, unit, binary] = /^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(text.trim()) ?? [];
  const power = unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0;
  const size = Math.round(Number(amount) * (binary ? 1024 : 1000) ** power);
  return Number(amount) === 0 || size >= SMALLEST_LIMIT ? size : undefined;
}

/** `auto`, `off`, or a size as it was given. */
export function parseBudget(given: string): string | undefined {
  const text = given.trim();
  if (/^(auto|on|true)$/i.test(text)) return 'auto';
  if (/^(off|false)$/i.test(text) || parseSizeLimit(text) === 0) return 'off';
  return parseSizeLimit(text) === undefined ? undefined : text;
}

export function durationInWords(seconds: number): string {
  const [name, length] = Object.entries(UNIT_NAMES).find(([, length]) => seconds % length === 0)!;
  return `${seconds / length} ${name}${seconds === length ? '' : 's'}`;
}

export function sizeInWords(n: number): string {
  const unit = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${(n / 1000 ** unit).toFixed(unit === 0 ? 0 : 1)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}
