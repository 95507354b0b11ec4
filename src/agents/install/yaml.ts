/** Edits to YAML as people keep it. Only the text of what is added or removed changes. */
import { isDeepStrictEqual } from 'node:util';
import * as YAML from 'yaml';

type Node = YAML.ParsedNode;
type Pair = YAML.Pair<Node, Node | null>;
type Collection = YAML.YAMLMap.Parsed | YAML.YAMLSeq.Parsed<Node>;
type Child = Pair | Node;

/** dsh's own tag is unknown here, which is only a warning. Of two equal keys the last counts, as in Hermes. */
function parse(text: string): YAML.Document.Parsed {
  if (/\r(?!\n)/.test(text)) throw new Error('a line ends with CR alone; save it with LF or CRLF');
  const document = YAML.parseDocument(text, { merge: true, keepSourceTokens: true, uniqueKeys: false });
  if (document.errors[0]) throw new Error(document.errors[0].message.replace(/:\n[^]*/, ''));
  return document;
}

function nameOf(path: string[]): string {
  return path.length > 0 ? `"${path.join('.')}"` : 'it';
}

function isBlank(node: Node | null | undefined): boolean {
  return !node || (YAML.isScalar(node) && node.value === null);
}

function pairOf(node: Node | null | undefined, key: string): Pair | undefined {
  return YAML.isMap(node)
    ? node.items.findLast((pair) => YAML.isScalar(pair.key) && pair.key.value === key)
    : undefined;
}

function resolved(document: YAML.Document, node: Node | null | undefined): Node | null | undefined {
  return YAML.isAlias(node) ? (node.resolve(document) as Node | undefined) : node;
}

/** The key's value, in the mapping itself or in the first of those that `<<` merges into it. */
function childOf(
  document: YAML.Document,
  node: Node | null | undefined,
  key: string,
): Node | null | undefined {
  const own = pairOf(node, key);
  if (own) return resolved(document, own.value);
  const merge = YAML.isMap(node)
    ? node.items.find((pair) => YAML.isScalar(pair.key) && pair.key.source === '<<')
    : undefined;
  const merged = resolved(document, merge?.value);
  return (YAML.isSeq<Node>(merged) ? merged.items : merged ? [merged] : [])
    .map((source) => childOf(document, resolved(document, source), key))
    .find((child) => child !== undefined);
}

/** An alias is followed, so that an edit is made at its anchor and the alias stays one. */
function find(text: string, path: string[], document = parse(text)): Node | null | undefined {
  return path.reduce<Node | null | undefined>((node, key) => childOf(document, node, key), document.contents);
}

/** Programs that write YAML give unrelated settings one empty list. Each alias of it gets a list of its own. */
function unshared(text: string, path: string[]): string {
  const document = parse(text);
  const [list, aliases] = [find(text, path, document), [] as YAML.Range[]];
  if (!YAML.isSeq(list) || list.items.length > 0) return text;
  YAML.visit(document, {
    Alias: (_, alias) => void (alias.resolve(document) === list && aliases.push(alias.range!)),
  });
  return aliases.reduceRight((text, [from, to]) => splice(text, from, to, '[]'), text);
}

function startOf(child: Child): number {
  return (YAML.isPair(child) ? child.key : child).range[0];
}

/** Comments and blank lines after it are left out. */
function endOf(text: string, child: Child): number {
  if (YAML.isPair(child)) {
    const { key, value } = child;
    return value && value.range[0] < value.range[1]
      ? endOf(text, value)
      : text.indexOf(':', key.range[1]) + 1;
  }
  if (YAML.isCollection(child) && !child.flow) return endOf(text, child.items.at(-1)!);
  return text.slice(0, child.range[1]).trimEnd().length;
}

function startOfLine(text: string, at: number): number {
  return text.slice(0, at).lastIndexOf('\n') + 1;
}

function endOfLine(text: string, at: number): number {
  return at + text.slice(at).search(/\r?\n|$/);
}

function splice(text: string, from: number, to: number, inserted = ''): string {
  return text.slice(0, from) + inserted + text.slice(to);
}

/** Each line of `value`, after a line break. */
function lines(text: string, value: object, indent: number): string {
  const lineBreak = (text.includes('\r\n') ? '\r\n' : '\n') + ' '.repeat(indent);
  const block = YAML.stringify(value, { lineWidth: 0, version: '1.1' }).trimEnd();
  return lineBreak + block.replaceAll('\n', lineBreak);
}

/** `addition` is a collection of the same kind, with the one new child. */
function insert(text: string, node: Collection, addition: object): string {
  const last = node.items.at(-1);
  if (node.flow) {
    const at = last ? endOf(text, last) : node.range[0] + 1;
    return splice(text, at, at, (last ? ', ' : '') + JSON.stringify(addition).slice(1, -1));
  }
  const at = endOfLine(text, endOf(text, last!));
  return splice(text, at, at, lines(text, addition, node.range[0] - startOfLine(text, node.range[0])));
}

/** Another parser reads the result, so an edit that came out otherwise than meant must not be saved. */
function verified(text: string, path: string[], value: unknown): string {
  if (isDeepStrictEqual(getYaml(text, path), value)) return text;
  throw new Error(`${nameOf(path)} is written in a way that epochfs cannot change`);
}

export function getYaml(text: string | undefined, path: string[]): unknown {
  const step = (value: unknown, key: string): unknown => (value as Record<string, unknown> | null)?.[key];
  return path.reduce(step, parse(text ?? '').toJS()) ?? undefined;
}

function set(text: string, path: string[], value: unknown): string {
  if (path.length === 0) {
    const at = text.trimEnd().length;
    return at === 0
      ? `${lines('', value as object, 0).slice(1)}\n`
      : splice(text, at, at, lines(text, value as object, 0));
  }
  const [above, key] = [path.slice(0, -1), path.at(-1)!];
  const parent = find(text, above);
  const pair = pairOf(parent, key);
  if (pair) return splice(text, pair.key.range[1], endOf(text, pair), `: ${JSON.stringify(value)}`);
  if (isBlank(parent)) return set(text, above, { [key]: value });
  if (YAML.isMap(parent)) return insert(text, parent, { [key]: value });
  throw new Error(`${nameOf(above)} is not a mapping`);
}

/** Sets a value, and makes what leads to it. */
export function setYaml(text: string | undefined, path: string[], value: unknown): string {
  return verified(set(text ?? '', path, value), path, value);
}

/** Appends to a list, unless it has the value. */
export function appendYaml(given: string | undefined = '', path: string[], value: unknown): string {
  const list = getYaml(given, path) ?? [];
  if (!Array.isArray(list)) throw new Error(`${nameOf(path)} is not a list`);
  if (list.some((other) => isDeepStrictEqual(other, value))) return given;
  const text = unshared(given, path);
  const [node, wanted] = [find(text, path), [...(list as unknown[]), value]];
  return verified(YAML.isSeq(node) ? insert(text, node, [value]) : set(text, path, wanted), path, wanted);
}

/** A block cannot be empty, so one that loses its last child goes too. */
function cut(text: string, path: string[], index: number): string {
  const node = find(text, path) as Collection;
  const [before, child, after] = [node.items[index - 1], node.items[index]!, node.items[index + 1]];
  const end = endOf(text, child);
  if (node.flow && before) return splice(text, endOf(text, before), end);
  if (node.flow) return splice(text, startOf(child), after ? startOf(after) : node.range[1] - 1);
  if (!before && !after && path.length > 0) {
    const parent = find(text, path.slice(0, -1)) as YAML.YAMLMap.Parsed;
    const pair = pairOf(parent, path.at(-1)!);
    if (pair && !node.anchor && !text.slice(startOf(pair), end).includes('#'))
      return cut(text, path.slice(0, -1), parent.items.indexOf(pair));
  }
  const from = startOfLine(
    text,
    YAML.isPair(child) ? startOf(child) : text.lastIndexOf('-', startOf(child) - 1),
  );
  const to = endOfLine(text, end);
  if (from === 0) return text.slice(to).replace(/^\r?\n/, '');
  return text.slice(0, from).replace(/\r?\n$/, '') + text.slice(to);
}

/** Removes a value from a list. A file that this leaves empty is deleted. */
export function removeYamlElement(text: string, path: string[], value: unknown): string | undefined {
  const [list, node] = [getYaml(text, path), find(text, path)];
  const index = Array.isArray(list) ? list.findIndex((other) => isDeepStrictEqual(other, value)) : -1;
  if (index < 0 || !YAML.isSeq(node)) return text;
  const result = cut(text, path, index);
  return result === '' ? undefined : removeYamlElement(result, path, value);
}
