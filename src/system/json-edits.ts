/**
 * Edits to JSON as people keep it, with comments or as JSON5. Only the text of what is added or removed
 * changes, so removing what was added gives the same bytes back.
 */
import { isDeepStrictEqual } from 'node:util';
import * as momoa from '@humanwhocodes/momoa';
import { messageOf } from './errors.js';

export type JsonPath = (string | number)[];

export const EMPTY_JSON = '{}\n';

type Container = momoa.ObjectNode | momoa.ArrayNode;
type Child = momoa.MemberNode | momoa.ElementNode;

/** One install looks at the same text many times, and Claude Code's can have megabytes. */
let latest: { text: string; document: momoa.DocumentNode } | undefined;

function parse(text: string): momoa.DocumentNode {
  if (latest?.text === text) return latest.document;
  const document = momoa.parse(text, { mode: 'json5', tokens: true });
  if (document.body.type !== 'Object') throw new Error('it does not hold a JSON object');
  latest = { text, document };
  return document;
}

const start = ({ loc }: Pick<momoa.Node, 'loc'>): number => loc.start.offset;
const end = ({ loc }: Pick<momoa.Node, 'loc'>): number => loc.end.offset;

function childrenOf(node: Container): Child[] {
  return node.type === 'Object' ? node.members : node.elements;
}

/** Of two members with one name, the last counts. */
function childOf(node: momoa.ValueNode | undefined, key: string | number): Child | undefined {
  if (typeof key === 'number') return node?.type === 'Array' ? node.elements[key] : undefined;
  if (node?.type !== 'Object') return undefined;
  return node.members.findLast(({ name }) => (name.type === 'String' ? name.value : name.name) === key);
}

function find({ body }: momoa.DocumentNode, path: JsonPath): momoa.ValueNode | undefined {
  return path.reduce<momoa.ValueNode | undefined>((node, key) => childOf(node, key)?.value, body);
}

function splice(text: string, from: number, to: number, inserted = ''): string {
  return text.slice(0, from) + inserted + text.slice(to);
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1, offset))![0];
}

function lineEndOf(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n';
}

function indentUnitOf(text: string): string {
  return /^[ \t]+(?=["'\w])/m.exec(text)?.[0] ?? '  ';
}

function format(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnitOf(text)).replaceAll('\n', lineEndOf(text) + indent);
}

function commaAfter({ tokens }: momoa.DocumentNode, child: Child): momoa.Token | undefined {
  const next = tokens!.find((token) => start(token) >= end(child) && !token.type.endsWith('Comment'));
  return next?.type === 'Comma' ? next : undefined;
}

/** Adds a last child, after any comments, in the container's own manner. */
function insert(
  text: string,
  document: momoa.DocumentNode,
  node: Container,
  label: string,
  value: unknown,
): string {
  const last = childrenOf(node).at(-1);
  const trailing = last && commaAfter(document, last) ? ',' : '';
  const at = text.slice(0, end(node) - 1).trimEnd().length;
  const endsOwnLine = text.slice(at, end(node)).includes('\n');
  const outer = indentAt(text, start(node));
  const indent =
    last && last.loc.start.line > node.loc.start.line
      ? indentAt(text, start(last))
      : outer + indentUnitOf(text);
  const closing = endsOwnLine ? '' : lineEndOf(text) + outer;
  const added =
    last && !endsOwnLine
      ? ` ${label}${JSON.stringify(value)}${trailing}`
      : `${lineEndOf(text)}${indent}${label}${format(text, value, indent)}${trailing}${closing}`;
  const result = splice(text, at, at, added);
  return last && !trailing ? splice(result, end(last), end(last), ',') : result;
}

/** A file that is absent or blank counts as an empty object. */
function orEmpty(text: string | undefined): string {
  return text?.trim() ? text : EMPTY_JSON;
}

/** Why a reader that takes only JSON, or JSON with comments, would refuse this text. */
export function strictProblem(text: string, mode: 'json' | 'jsonc'): string | undefined {
  try {
    momoa.parse(text, { mode });
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function getJson(text: string | undefined, path: JsonPath): unknown {
  const node = find(parse(orEmpty(text)), path);
  return node && momoa.evaluate(node);
}

/** Sets a value, and makes what leads to it, also in place of a null. An index past an array's end appends. */
export function setJson(given: string | undefined, path: JsonPath, value: unknown): string {
  const text = orEmpty(given);
  const document = parse(text);
  const node = find(document, path);
  if (node && isDeepStrictEqual(momoa.evaluate(node), value)) return text;
  if (node) return splice(text, start(node), end(node), format(text, value, indentAt(text, start(node))));
  const [above, key] = [path.slice(0, -1), path.at(-1)!];
  const parent = find(document, above);
  if (!parent || parent.type === 'Null')
    return setJson(text, above, typeof key === 'number' ? [value] : { [key]: value });
  if (parent.type === 'Array' && typeof key === 'number') return insert(text, document, parent, '', value);
  if (parent.type === 'Object' && typeof key === 'string')
    return insert(text, document, parent, `${JSON.stringify(key)}: `, value);
  throw new Error(`"${above.join('.')}" is not an ${typeof key === 'number' ? 'array' : 'object'}`);
}

/** Appends to an array, unless it has the value. */
export function appendJson(text: string | undefined, path: JsonPath, value: unknown): string {
  const list = getJson(text, path);
  if (Array.isArray(list) && list.some((other) => isDeepStrictEqual(other, value))) return text!;
  return setJson(text, [...path, Array.isArray(list) ? list.length : 0], value);
}

/** Removes a child with the space before it, unless that space ends a line comment and more follows on the line. */
function cut(text: string, document: momoa.DocumentNode, parent: Container, child: Child): string {
  const comma = commaAfter(document, child);
  const rest = splice(text, start(child), end(child));
  const shift = end(child) - start(child);
  const bare = comma ? splice(rest, start(comma) - shift, end(comma) - shift) : rest;
  const before = document.tokens!.findLast((token) => end(token) <= start(child))!;
  const keepsLine = before.type === 'LineComment' && !/^[ \t]*\r?\n/.test(bare.slice(start(child)));
  const result = keepsLine ? bare : splice(bare, text.slice(0, start(child)).trimEnd().length, start(child));
  const previous = childrenOf(parent)[childrenOf(parent).indexOf(child) - 1];
  const spare = !comma && previous ? commaAfter(document, previous) : undefined;
  return spare ? splice(result, start(spare), end(spare)) : result;
}

/** Removes a value, and each object or array that this leaves with nothing in it, not even a comment. */
export function removeJson(text: string, path: JsonPath): string {
  if (!text.trim()) return text;
  const document = parse(text);
  const above = path.slice(0, -1);
  const parent = find(document, above);
  const child = childOf(parent, path.at(-1)!);
  if (!child) return text;
  const result = cut(text, document, parent as Container, child);
  const [from, to] = [start(parent!) + 1, end(parent!) - 1 - (text.length - result.length)];
  if (result.slice(from, to).trim() !== '') return result;
  return above.length > 0 ? removeJson(result, above) : splice(result, from, to);
}

/** Removes the elements of an array that `isOurs` picks. */
export function removeJsonElements(
  text: string,
  path: JsonPath,
  isOurs: (element: unknown) => boolean,
): string {
  const list = getJson(text, path);
  const index = Array.isArray(list) ? list.findLastIndex(isOurs) : -1;
  return index < 0 ? text : removeJsonElements(removeJson(text, [...path, index]), path, isOurs);
}
