/** The pieces of Markdown that the pages of the reference share. */
import { z } from 'zod';

export type Row = string[];

export const code = (text: string) => `\`${text}\``;
export const fenced = (language: string, text: string) => `\`\`\`${language}\n${text}\n\`\`\``;
export const blocks = (...parts: unknown[]) => parts.flat(Infinity).filter(Boolean).join('\n\n');

/** A help text as a sentence. */
export function sentence(text = ''): string {
  return text && text[0].toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');
}

/** A column that no row fills is left out, and so is a table without rows. */
export function table(heading: Row, rows: Row[]): string {
  const used = (row: Row) => row.filter((_, at) => rows.some((other) => other[at]));
  const cell = (text: string) => text.replaceAll('|', '\\|').replaceAll('\n', '<br>');
  const lines = [heading, heading.map(() => '---'), ...rows].map((row) => used(row).map(cell).join(' | '));
  return rows.length > 0 ? lines.map((line) => `| ${line} |`).join('\n') : '';
}

export function page(title: string, ...parts: unknown[]): string {
  return `${blocks('<!-- `make docs` writes this page from the source. Change it there. -->', `# ${title}`, parts)}\n`;
}

function typeOf(schema): string {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' | ');
  if (schema.enum) return schema.enum.map((value) => `'${value}'`).join(' | ');
  if (schema.items) return `${typeOf(schema.items)}[]`;
  if (schema.properties) return `{ ${Object.keys(schema.properties).join(', ')} }`;
  return [schema.type ?? 'unknown'].flat().join(' | ');
}

/** Each field's name, type and meaning. As in TypeScript, `?` marks one that may be left out. */
export function schemaRows(shape: z.ZodRawShape, io: 'input' | 'output' = 'input'): Row[] {
  const { properties = {}, required = [] } = z.toJSONSchema(z.object(shape), { io });
  return Object.entries<z.core.JSONSchema.JSONSchema>(properties).map(([name, schema]) => {
    const notes = [
      sentence(schema.description),
      schema.default !== undefined && `The default is ${code(JSON.stringify(schema.default))}.`,
      schema.maximum < Number.MAX_SAFE_INTEGER && `The most is ${schema.maximum}.`,
    ];
    return [
      code(required.includes(name) ? name : `${name}?`),
      code(typeOf(schema)),
      notes.filter(Boolean).join(' '),
    ];
  });
}
