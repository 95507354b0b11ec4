/** http.md, from the declarations of the routes. */
import { operations } from '../../src/api/operations/index.js';
import { shapeOf } from '../../src/api/schemas.js';
import { STATUSES } from '../../src/web/failures.js';
import { plainRoutes } from '../../src/web/routes.js';
import { shaped } from '../../src/web/shaped-routes.js';
import { blocks, code, page, schemaRows, sentence, table } from './markdown.js';
import { declared } from './source.js';
import { linked, valueRows } from './types.js';

export const routes = [
  ...Object.entries(shaped).map(([route, { summary, input }]) => ({
    route,
    summary,
    input,
    ...declared.get(route),
  })),
  ...plainRoutes().map(({ method, path, name }) => ({
    route: `${method} ${path}`,
    summary: operations[name].summary,
    input: shapeOf(name, 'http'),
    ...declared.get(name),
  })),
];

function section({ route, summary, doc, input, result }: (typeof routes)[number]): string {
  return blocks(
    `### ${route.replace('/', '/api/')}`,
    `${sentence(summary)} ${doc}`.trim(),
    table([route.startsWith('GET') ? 'Query' : 'Body', 'Type', 'Meaning'], schemaRows(input)),
    result && `Answer: ${linked(result)}.`,
  );
}

export function httpPage(): string {
  const codesOf = (status: number) => Object.keys(STATUSES).filter((name) => STATUSES[name] === status);
  const statuses = [...new Set(Object.values(STATUSES))].map((one) => [
    `${one}`,
    codesOf(one).map(code).join(', '),
  ]);
  return page(
    'HTTP API',
    `\`epochfs ui\` serves this API for one workspace or fork. [The review page](../review-page.md#the-http-api) has an example
and the rules of access. Every request needs \`Authorization: Bearer TOKEN\`. A \`GET\` changes no file or checkpoint, and
a \`POST\` takes a JSON body of at most 1 MiB. An unknown field is refused.`,
    `A REF may also be a checkpoint's \`id\`, such as \`epoch/12\`. Paths are relative to the workspace, an empty list of
them is an error, and a query repeats \`paths\` for each one. A rollback, rewind, undo, redo or merge is refused while any turn is
open, even with \`force\`, which here only overwrites conflicts.`,
    `Any route but that of the events takes \`?in=DIRECTORY\`, and then works on that fork, or on the workspace itself. A \`POST\` with an
\`Idempotency-Key\` header goes on if its connection is lost, and the same request with the same key gets the first one's answer.`,
    '## Routes',
    routes.map(section),
    '## Errors',
    `An error is \`{ "error": { "code", "message", "hint" } }\`, with an ${linked('ErrorCode')} or one of these codes.`,
    table(['Code', 'Cause'], valueRows('HttpCode')),
    table(['Status', 'Codes'], [...statuses, ['500', 'Any other']]),
  );
}
