/** Edits to one table of a TOML file. The rest of the text stays as it is, and a second parse proves that. */
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, TomlError } from 'smol-toml';

type Table = Record<string, unknown>;

/** A table and one of its own, such as `[servers.name]`. Both are bare keys. */
export type TomlPath = [outer: string, inner: string];

function read(text: string): Table {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Error(`${error.message.split('\n')[0]} (${error.line}:${error.column})`, { cause: error });
  }
}

export function getToml(text: string, [outer, inner]: TomlPath): Table | undefined {
  return (read(text)[outer] as Record<string, Table> | undefined)?.[inner];
}

function allBut(text: string, [outer, inner]: TomlPath): Table {
  const all = read(text);
  return { ...all, [outer]: { ...(all[outer] as Table | undefined), [inner]: null } };
}

function verified(before: string, after: string, path: TomlPath, wanted: Table | undefined): string {
  try {
    const intact = isDeepStrictEqual(allBut(before, path), allBut(after, path));
    if (intact && stringify(getToml(after, path) ?? {}) === stringify(wanted ?? {})) return after;
  } catch {
    // The same refusal serves.
  }
  throw new Error(`${path[0]} is not written as plain [${path[0]}.NAME] tables`);
}

/** Removes the table and those below it, each with the blank line before it. Comments that follow one stay. */
export function removeToml(text: string, path: TomlPath): string {
  const name = path.map((key) => `[ \\t]*["']?${key}["']?[ \\t]*`).join('\\.');
  const header = `^[ \\t]*\\[${name}[.\\]].*`;
  const setting = `(?:\\r?\\n[ \\t]*(?:#.*)?)*\\r?\\n[ \\t]*[^\\s#[].*`;
  const rest = text.replace(new RegExp(`(?:\\r?\\n){0,2}${header}(?:${setting})*`, 'gm'), '');
  return verified(text, rest.trim() ? rest : '', path, undefined);
}

/** Sets these keys in the table, and keeps its others. */
export function setToml(text: string, path: TomlPath, keys: Table): string {
  const old = getToml(text, path);
  if (Object.entries(keys).every(([key, value]) => isDeepStrictEqual(old?.[key], value))) return text;
  const table = { ...old, ...keys };
  const lineEnd = text[text.lastIndexOf('\n') - 1] === '\r' ? '\r\n' : '\n';
  const lines = stringify({ [path[0]]: { [path[1]]: table } });
  const block = lines.trim().replaceAll('\n', lineEnd);
  const rest = old ? removeToml(text, path) : text;
  const gap = rest === '' ? '' : lineEnd;
  const after = /[^\n]$/.test(rest) ? rest + gap + gap + block : rest + gap + block + lineEnd;
  return verified(text, after, path, table);
}
