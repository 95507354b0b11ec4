/** What the user has chosen. The address can override it, as a page that frames this one does. */
import { type Signal, signal } from '@preact/signals';
import { address } from './api.js';

/** A frame may have no storage at all. */
function stored<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function setting<T extends string>(name: string, usual: T, isValid: (value: string) => boolean): Signal<T> {
  const given = [address.get(name), stored((storage) => storage.getItem(name))];
  const initial = (given.find((value) => value && isValid(value)) as T | undefined) ?? usual;
  const chosen = signal(initial);
  let last = initial;
  chosen.subscribe((value) => value !== last && stored((storage) => storage.setItem(name, (last = value))));
  return chosen;
}

function choice<const T extends string>(name: string, choices: T[], usual = choices[0]!): Signal<T> {
  return setting(name, usual, (value) => choices.includes(value as T));
}

export const theme = choice('theme', ['system', 'light', 'dark']);
export const language = choice('lang', ['en', 'zh'], navigator.language.startsWith('zh') ? 'zh' : 'en');
export const layout = choice('layout', ['unified', 'split']);
export const span = choice('span', ['session', 'turn']);
export const detail = choice('detail', ['turns', 'all']);
export const railWidth = setting<string>('rail', '340', (value) => /^\d{3}$/.test(value));
