/** Reads declarations and their comments from the source. It only parses, since checking types would be slow. */
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

const src = join(import.meta.dirname, '../../src');

export function statementsOf(file: string): ts.Statement[] {
  const text = readFileSync(join(src, file), 'utf8');
  return [...ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true).statements];
}

export function hasModifier(node: ts.Declaration, flag: keyof typeof ts.ModifierFlags): boolean {
  return (ts.getCombinedModifierFlags(node) & ts.ModifierFlags[flag]) !== 0;
}

export const nameOf = (node) => node.name.text as string;

/** The declarations that a file exports, with those that it passes on from others. */
export function exportsOf(file: string): ts.DeclarationStatement[] {
  return statementsOf(file).flatMap((node) => {
    if (!ts.isExportDeclaration(node)) return node.name && hasModifier(node, 'Export') ? [node] : [];
    const all = exportsOf(join(dirname(file), node.moduleSpecifier.text.replace(/js$/, 'ts')));
    const named = node.exportClause?.elements.map(nameOf);
    return all.filter((one) => !named || named.includes(nameOf(one)));
  });
}

/** The last doc comment in a text, on one line but for the items of a list. */
export function commentIn(text: string): string {
  const [, body = ''] = [...text.matchAll(/\/\*\*(.*?)\*\/\n(?!\n)/gs)].at(-1) ?? [];
  return body.replace(/\n *\*? ?(-?)/g, (_, dash) => (dash ? '\n-' : ' ')).trim();
}

export function docOf(node: ts.Node): string {
  return commentIn(node.getFullText().slice(0, node.getLeadingTriviaWidth()));
}

/** A node's text on one line, without comments and the names of imported modules. */
export function textOf(node: ts.Node): string {
  const text = node.getText().replace(/\/\*\*.*?\*\/|\b(Results|Given)\./gs, '');
  return text.replace(/\s+/g, ' ').replace(/; }/g, ' }');
}

/** The outermost nodes below this one that pass the test. */
export function find<T extends ts.Node>(node: ts.Node, test: (node: ts.Node) => boolean): T[] {
  return test(node) ? [node as T] : node.getChildren().flatMap((child) => find<T>(child, test));
}

/** The comment and the `returns<T>()` of each operation and each shaped route, by its name. */
export const declared = new Map(
  [
    ...readdirSync(join(src, 'api/operations')).map((file) => `api/operations/${file}`),
    'web/shaped-routes.ts',
  ]
    .flatMap(statementsOf)
    .flatMap((node) => find(node, (one) => ts.isPropertyAssignment(one) && nameOf(one) === 'summary'))
    .map(({ parent: entry }) => {
      const [call] = find<ts.CallExpression>(entry, (one) => one.expression?.text === 'returns');
      return [
        nameOf(entry.parent),
        { doc: docOf(entry.parent), result: call && textOf(call.typeArguments[0]) },
      ];
    }),
);
