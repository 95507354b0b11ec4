/** Counts and sizes as people type them, and quantities in words. Each parser gives undefined for anything else. */

const UNIT_NAMES = { day: 86_400, hour: 3600, minute: 60, second: 1 };
/** A smaller limit is a forgotten unit, and would delete every automatic checkpoint. */
const SMALLEST_LIMIT = 1e6;

export const A_COUNT = 'a whole number, 0 or more';
export const A_SIZE_LIMIT = 'a size of at least 1M, such as 500M, 20G or 1.5GiB, or 0 for no limit';
export const A_BUDGET = 'auto, off, or a size of at least 1M, such as 500M';

export function parseCount(text: string): number | undefined {
  return /^\d{1,12}$/.test(text.trim()) ? Number(text) : undefined;
}

/** In bytes. `G` and `GB` are powers of 1000, as sizes are printed; `GiB` is a power of 1024. */
export function parseSizeLimit(text: string): number | undefined {
  if (/^(off|none|never)$/i.test(text.trim())) return 0;
  const [, amount, unit, binary] = /^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(text.trim()) ?? [];
  const power = unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0;
  const size = Math.round(Number(amount) * (binary ? 1024 : 1000) ** power);
  return Number(amount) === 0 || size >= SMALLEST_LIMIT ? size : undefined;
}

/** `auto`, `off`, or a size as it was given. */
export function parseBudget(given: string): string | undefined {
  const text = given.trim();
  if (/^(auto|on|true|yes)$/i.test(text)) return 'auto';
  if (/^(false|no)$/i.test(text) || parseSizeLimit(text) === 0) return 'off';
  return parseSizeLimit(text) === undefined ? undefined : text;
}

export function durationInWords(seconds: number): string {
  if (seconds === Infinity) return 'forever';
  const [name, length] = Object.entries(UNIT_NAMES).find(
    ([, length]) => length === 1 || seconds % length === 0,
  )!;
  return `${seconds / length} ${name}${seconds === length ? '' : 's'}`;
}

export function sizeInWords(n: number): string {
  const unit = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${(n / 1000 ** unit).toFixed(unit === 0 ? 0 : 1)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}
