/** Words, numbers and times in the chosen language. */
import { computed } from '@preact/signals';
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

const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;

/** Making a format takes far longer than using one, and a scrolling list uses many. */
const formats = computed(() => ({
  full: new Intl.DateTimeFormat(language.value, {
    dateStyle: 'medium',
    timeStyle: 'medium',
    hourCycle: 'h23',
  }),
  second: new Intl.DateTimeFormat(language.value, { ...CLOCK, second: '2-digit' }),
  today: new Intl.DateTimeFormat(language.value, CLOCK),
  earlier: new Intl.DateTimeFormat(language.value, { ...CLOCK, month: 'short', day: 'numeric' }),
}));

export function fullTime(time: string): string {
  return formats.value.full.format(new Date(time));
}

function isToday(time: string): boolean {
  return new Date(time).toDateString() === new Date().toDateString();
}

export function exactTime(time: string): string {
  return formats.value[isToday(time) ? 'second' : 'full'].format(new Date(time));
}

export function shortTime(time: string): string {
  return formats.value[isToday(time) ? 'today' : 'earlier'].format(new Date(time));
}
