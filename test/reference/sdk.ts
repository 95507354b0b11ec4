/** sdk.md, from what the package's two entries export. */
import ts from 'typescript';
import { type OperationName, operations } from '../../src/api/operations/index.js';
import { shapeOf } from '../../src/api/schemas.js';
import { blocks, code, fenced, page, type Row, schemaRows, sentence, table } from './markdown.js';
import { docOf, exportsOf, find, hasModifier, nameOf, textOf } from './source.js';
import { fieldRows, linked, types } from './types.js';

const EXAMPLE = `import { Workspace } from 'epochfs';

const workspace = await Workspace.mount('/srv/app');
await workspace.checkpoint({ name: 'before', message: 'tests pass', metadata: { turn: 3 } });
// … work in /srv/app …
for (const { kind, path } of await workspace.diff('before')) console.log(kind, path);
const { previous } = await workspace.rollback('before'); // roll back to \`previous\` to return
await workspace.close();`;

const stringsIn = (node?: ts.Node) =>
  node ? find<ts.StringLiteral>(node, ts.isStringLiteral).map(({ text }) => text) : [];

/** The options of a type that is made of `Options<…>`, interfaces, `&`, `Partial`, `Pick` and `Omit`. */
function optionRows(node): Row[] {
  if (node.members) return fieldRows(node.members);
  if (node.types) return node.types.flatMap(optionRows);
  if (ts.isTypeAliasDeclaration(node)) return optionRows(node.type);
  const [name, [first, second] = []] = [textOf(node.typeName), node.typeArguments];
  const isNamed = ([key]: Row) => stringsIn(second).includes(key.replace(/[`?]/g, ''));
  if (name === 'Partial')
    return optionRows(first).map(([key, ...rest]) => [key.replace(/\??`$/, '?`'), ...rest]);
  if (name === 'Pick') return optionRows(first).filter(isNamed);
  if (name === 'Omit') return optionRows(first).filter((row) => !isNamed(row));
  if (name !== 'Options') return optionRows(types.get(name));
  return schemaRows(shapeOf(stringsIn(first)[0] as OperationName, 'sdk')).filter((row) => !isNamed(row));
}

function section(node: ts.SignatureDeclaration, owner = ''): string {
  const options = node.parameters.find(
    ({ name }) => name.text === 'options' || ts.isObjectBindingPattern(name),
  );
  const others = node.parameters.filter((parameter) => parameter !== options);
  const label = (one: ts.ParameterDeclaration) =>
    one.type
      ? `${nameOf(one)}${one.questionToken || one.initializer ? '?' : ''}: ${textOf(one.type)}`
      : textOf(one);
  const optionsType = options && textOf(options.type);
  const signature = [
    ...others.map(label),
    options && `options?${types.has(optionsType) ? `: ${optionsType}` : ''}`,
  ];
  const typed = others.filter(({ type }) => type && linked(textOf(type)) !== code(textOf(type)));
  return blocks(
    `### ${owner === 'Workspace.' ? `static ${nameOf(node)}` : nameOf(node)}`,
    fenced('ts', `${owner}${nameOf(node)}(${signature.filter(Boolean).join(', ')})`),
    docOf(node) || sentence(operations[nameOf(node)].summary),
    typed.map((one) => `${code(nameOf(one))}: ${linked(textOf(one.type))}.`),
    options && table(['Option', 'Type', 'Meaning'], optionRows(options.type)),
    `Result: ${linked(textOf(node.type))}.`,
  );
}

export function sdkPage(): string {
  const workspace = exportsOf('index.ts').find((node) => nameOf(node) === 'Workspace') as ts.ClassDeclaration;
  const members = workspace.members.filter(
    (member) => member.name && !nameOf(member).startsWith('#') && docOf(member) !== '@internal',
  );
  const functionsOf = (entry: string) =>
    exportsOf(entry)
      .filter(ts.isFunctionDeclaration)
      .map((node) => section(node));
  return page(
    'SDK',
    'The SDK is an ES module with TypeScript types, and does what the [commands](commands.md) do.',
    fenced('js', EXAMPLE),
    `A method rejects with an \`EpochfsError\`, which has an ${linked('ErrorCode')} as its \`code\`, a \`message\` that names the
cause, and usually a \`hint\` that names the next step. An unknown option is refused. Paths are absolute, or relative to the
workspace's root, and an empty list of paths means the whole tree. [Conventions](../conventions.md) has REFs and limits.`,
    '## Workspace',
    docOf(workspace),
    table(['Property', 'Type', 'Meaning'], fieldRows(members.filter(ts.isPropertyDeclaration))),
    members
      .filter(ts.isMethodDeclaration)
      .map((method) => section(method, hasModifier(method, 'Static') ? 'Workspace.' : 'workspace.')),
    '## Functions of `epochfs`',
    functionsOf('index.ts'),
    '## Functions of `epochfs/agents`',
    functionsOf('agents/index.ts'),
  );
}
