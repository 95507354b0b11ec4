/** types.md, and the links to it. */
import ts from 'typescript';
import { spelled } from '../../src/api/operation.js';
import { blocks, code, fenced, page, type Row, table } from './markdown.js';
import { commentIn, docOf, exportsOf, find, nameOf, textOf } from './source.js';

const FILES = ['index.ts', 'agents/index.ts', 'cli/json.ts', 'web/shapes.ts', 'web/failures.ts'];

export const types = new Map(
  FILES.flatMap(exportsOf)
    .filter((node) => ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node))
    .map((node) => [nameOf(node), node]),
);

const href = (name: string) => `types.md#${name.toLowerCase()}`;

function typesIn(text: string): string[] {
  return [...new Set(text.match(/\b[A-Z]\w+/g))].filter((name) => types.has(name));
}

/** The types that a page links to, and those that these name in turn. */
function reachedFrom(text: string): Set<string> {
  const names = new Set([...types.keys()].filter((name) => text.includes(`(${href(name)})`)));
  for (const name of names) for (const next of typesIn(textOf(types.get(name)))) names.add(next);
  return names;
}

const links = (names: string[]) => names.map((name) => `[${code(name)}](${href(name)})`).join(', ');

export function linked(type: string): string {
  const names = typesIn(type);
  if (names.length === 1) return `[${code(type)}](${href(names[0])})`;
  return code(type) + (names.length > 0 ? ` (see ${links(names)})` : '');
}

/** The fields of an object inside a field follow it, as `outer.inner`. */
export function fieldRows(members: readonly ts.TypeElement[], prefix = ''): Row[] {
  return members.flatMap((member: ts.PropertySignature) => {
    const path = prefix + nameOf(member);
    const [inner] = find<ts.TypeLiteralNode>(member.type, ts.isTypeLiteralNode);
    const type = inner ? textOf(member.type).replace(textOf(inner), 'object') : textOf(member.type);
    const row = [code(path + (member.questionToken ? '?' : '')), linked(type), docOf(member)];
    return [row, ...(inner ? fieldRows(inner.members, `${path}.`) : [])];
  });
}

/** `isPrinted` says that a command prints it, and so in snake case. */
function interfaceText(node: ts.InterfaceDeclaration, isPrinted: boolean): string {
  const bases = node.heritageClauses?.[0].types.map((base) => linked(textOf(base)));
  const rows = fieldRows(node.members).map(([name, ...rest]) => {
    const printed = spelled(name, '_');
    if (nameOf(node).endsWith('Json')) return [printed, ...rest];
    return [isPrinted && printed !== name ? `${name}\n${printed}` : name, ...rest];
  });
  return blocks(
    bases && `It has the fields of ${bases.join(' and ')}.`,
    table(['Field', 'Type', 'Meaning'], rows),
  );
}

/** Each member of a union, with the comment before it. */
export function valueRows(name: string): Row[] {
  const { type } = types.get(name);
  return (ts.isUnionTypeNode(type) ? type.types : []).map((member, at, all) => [
    code(textOf(member).replaceAll("'", '')),
    commentIn(type.getSourceFile().text.slice(all[at - 1]?.end ?? type.pos, member.pos)),
  ]);
}

function aliasText(node: ts.TypeAliasDeclaration): string {
  const rows = valueRows(nameOf(node));
  if (rows.some(([, meaning]) => meaning)) return table(['Value', 'Meaning'], rows);
  if (!node.type.getText().includes('\n')) return linked(textOf(node.type));
  const names = typesIn(textOf(node.type));
  return blocks(fenced('ts', node.getText()), names.length > 0 && `See ${links(names)}.`);
}

export function typesPage(pages: { commands: string }): string {
  const printed = reachedFrom(pages.commands);
  const sections = [...reachedFrom(Object.values(pages).join())].sort().map((name) => {
    const node = types.get(name);
    const text = ts.isInterfaceDeclaration(node) ? interfaceText(node, printed.has(name)) : aliasText(node);
    return blocks(`## ${name}`, docOf(node), text);
  });
  return page(
    'Types and error codes',
    `These are the results of the [commands](commands.md), the [SDK](sdk.md) and the [HTTP API](http.md). The SDK and the
HTTP API spell a field in camel case, and a command's JSON spells it in snake case; where the two differ, both are shown.
A \`?\` marks a field that may be left out. The error codes are under ${linked('ErrorCode')}.`,
    sections,
  );
}
