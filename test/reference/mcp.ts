/** mcp.md, from the tools that the MCP server offers. */
import { TOOLS } from '../../src/agents/tools/mcp.js';
import type { Tool } from '../../src/agents/tools/tool.js';
import { blocks, page, schemaRows, table } from './markdown.js';
import { linked } from './types.js';

const MARKS = { reads: 'It is marked read-only.', adds: '', destroys: 'It is marked destructive.' };

function section({ name, description, effect, runsCommands, input, output }: Tool): string {
  const { workspace, ...shape } = input.shape;
  return blocks(
    `## ${name}`,
    `> ${description}`,
    [MARKS[effect], runsCommands && 'It runs commands, and so is marked open-world.']
      .filter(Boolean)
      .join(' '),
    table(['Argument', 'Type', 'Meaning'], schemaRows(shape)),
    table(['Result', 'Type', 'Meaning'], schemaRows(output.shape, 'output')),
  );
}

export function mcpPage(): string {
  return page(
    'MCP tools',
    `\`epochfs mcp\` offers these tools, each with the description that the model reads. [Work with an agent](../agents.md#mcp)
says how to set it up. Every tool also takes \`workspace\`, an absolute path or an id, and refuses an unknown argument.`,
    `A result comes as structured content and as JSON text. Its main list is cut at 20 kB and each other list at 2 kB, while
the totals stay exact, and a text that was cut ends with \`…\`. A call that fails gives
\`{ "error": { "code", "message", "hint" } }\`, with an ${linked('ErrorCode')}.`,
    TOOLS.map(section),
  );
}
