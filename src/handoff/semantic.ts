/** Reads the JSON file of `save --semantic`. */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import jsonc from 'jsonc-parser';
import { EpochfsError, messageOf } from '../system/errors.js';
import { faultOf, LIST_FIELDS, SINGLE_FIELDS } from './claims.js';
import type { ClaimOptions } from './types.js';

const MAX_BYTES = 1 << 20;

function inWords(name: string, separator: string): string {
  return name.replace(/\B[A-Z]/g, `${separator}$&`).toLowerCase();
}

const FIELDS = new Map(
  [...SINGLE_FIELDS, ...LIST_FIELDS, 'tests'].map((field) => [inWords(field, '_'), field]),
);
const KEYS = `the keys are ${[...FIELDS.keys()].join(', ')}`;

async function textOf(path: string): Promise<string> {
  const refuse = (cause: string, hint: string): never => {
    throw new EpochfsError('INVALID_ARGUMENT', `the semantic file ${path} ${cause}`, hint);
  };
  const source = fs.createReadStream(path, { end: MAX_BYTES, fd: path === '-' ? 0 : undefined });
  const bytes = await buffer(source).catch((error: unknown) =>
    refuse(`cannot be read: ${messageOf(error)}`, 'check the path'),
  );
  if (bytes.length > MAX_BYTES) refuse(`is larger than the limit of ${MAX_BYTES} bytes`, 'shorten it');
  if (!isUtf8(bytes) || bytes.includes(0)) refuse('is not UTF-8 text', 'save it as UTF-8');
  return new TextDecoder().decode(bytes);
}

class SemanticFile {
  constructor(
    private readonly path: string,
    private readonly text: string,
  ) {}

  claims(): ClaimOptions {
    const claims: Record<string, unknown> = {};
    for (const property of this.#root().children!) {
      const [{ value: key, offset }, node] = property.children as [
        jsonc.Node & { value: string },
        jsonc.Node,
      ];
      const field =
        FIELDS.get(String(key)) ?? this.#refuse(offset, `unknown key '${String(key).slice(0, 80)}'`, KEYS);
      if (field in claims) this.#refuse(offset, `the key '${key}' is there twice`, 'join the two');
      const found = faultOf(field, (claims[field] = jsonc.getNodeValue(node)));
      if (found)
        this.#refuse(
          (node.children?.[found.item ?? -1] ?? node).offset,
          `'${key}' ${found.fault}`,
          'correct it, or leave it out',
        );
    }
    return claims;
  }

  #root(): jsonc.Node {
    const errors: jsonc.ParseError[] = [];
    let root: jsonc.Node | undefined;
    try {
      root = jsonc.parseTree(this.text, errors, { disallowComments: true });
    } catch {
      this.#refuse(0, 'it is nested too deeply', KEYS);
    }
    const [first] = errors;
    if (first) {
      const cause = inWords(jsonc.printParseErrorCode(first.error), ' ');
      this.#refuse(
        first.offset,
        `not JSON (${cause})`,
        'JSON has double quotes, no comments, and no comma after the last item',
      );
    }
    return root?.type === 'object'
      ? root
      : this.#refuse(root?.offset ?? 0, 'it must be one JSON object', KEYS);
  }

  #refuse(offset: number, cause: string, hint: string): never {
    const lines = this.text.slice(0, offset).split(/\r\n?|\n/);
    const place = `line ${lines.length}, column ${[...lines.at(-1)!].length + 1}`;
    throw new EpochfsError('INVALID_ARGUMENT', `${this.path}, ${place}: ${cause}`, hint);
  }
}

/** `-` is standard input. */
export async function readSemantic(path: string): Promise<ClaimOptions> {
  return new SemanticFile(path, await textOf(path)).claims();
}
