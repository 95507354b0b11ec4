/** Words, numbers and times in the chosen language. */
import { en, type Words } from './locales/en.js';
import { zh } from './locales/zh.js';
import { language } from './settings.js';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function t(): Words {
  return language.value === 'zh' ? zh : en;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${UNITS[power]}`;
}

export function fullTime(time: string): string {
  return new Date(time).toLocaleString(language.value, { dateStyle: 'medium', timeStyle: 'medium' });
}

export function shortTime(time: string): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString(language.value, {
    ...day,
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
  });
}
