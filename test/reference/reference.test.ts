/** `make docs` runs this file with `--update`, which writes the pages. */
import { expect, test } from 'vitest';
import { apiRoutes } from '../../src/web/routes.js';
import { commandsPage } from './commands.js';
import { httpPage, routes } from './http.js';
import { mcpPage } from './mcp.js';
import { sdkPage } from './sdk.js';
import { typesPage, valueRows } from './types.js';

const surfaces = { commands: commandsPage(), sdk: sdkPage(), http: httpPage(), mcp: mcpPage() };
const pages = { ...surfaces, types: typesPage(surfaces) };

test.each(Object.keys(pages))('docs/reference/%s.md is current; `make docs` writes it', async (name) => {
  await expect(pages[name]).toMatchFileSnapshot(`../../docs/reference/${name}.md`);
});

test('the reference has every route that is served, and no other', () => {
  const served = apiRoutes({}).routes.map(({ method, path }) => `${method} ${path}`);
  expect(routes.map(({ route }) => route).sort()).toEqual(
    served.filter((route) => !route.endsWith('*')).sort(),
  );
});

test('every error code has its cause', () => {
  const rows = [...valueRows('ErrorCode'), ...valueRows('HttpCode')];
  expect(rows.filter(([, cause]) => !cause)).toEqual([]);
});
