/** The MCP library ends the connection at a line that is too long. Here such a line gets an error, and the next is served. */
import { Readable } from 'node:stream';

export const MAX_LINE_BYTES = 10 << 20;
const NEWLINE = 0x0a;
/** Clients put a request's id before its parameters or after them, so this much of each end is searched. */
const END_BYTES = 1024;
const ID = /"id"\s*:\s*(-?\d{1,15}|"[\w .:/-]*")/.source;
const [LEADING_ID, TRAILING_ID] = [
  new RegExp(`^\\s*\\{[^{[]*?${ID}\\s*,`),
  new RegExp(`${ID}[^{}[\\]]*\\}\\s*$`),
];

export type RequestId = string | number;

function idIn(text: Buffer, pattern: RegExp): RequestId | undefined {
  const [, id] = pattern.exec(text.toString()) ?? [];
  return id?.startsWith('"') ? id.slice(1, -1) : id === undefined ? undefined : Number(id);
}

/** Cuts chunks after each newline. */
async function* piecesOf(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of input) {
    for (let at = 0, end; at < chunk.length; at = end) {
      end = chunk.indexOf(NEWLINE, at) + 1 || chunk.length;
      yield chunk.subarray(at, end);
    }
  }
}

async function* linesOf(
  input: AsyncIterable<Buffer>,
  refuse: (id?: RequestId) => void,
): AsyncGenerator<Buffer> {
  let [pieces, size, isAnswered] = [[] as Buffer[], 0, false];
  for await (const piece of piecesOf(input)) {
    const wasWithin = size <= MAX_LINE_BYTES;
    pieces.push(piece);
    if ((size += piece.length) > MAX_LINE_BYTES) {
      const id = wasWithin ? idIn(Buffer.concat(pieces, END_BYTES), LEADING_ID) : undefined;
      if (id !== undefined) refuse(id);
      [pieces, isAnswered] = [[Buffer.concat(pieces).subarray(-END_BYTES)], isAnswered || id !== undefined];
    }
    if (piece.at(-1) !== NEWLINE) continue;
    if (size <= MAX_LINE_BYTES) yield Buffer.concat(pieces);
    else if (!isAnswered) refuse(idIn(pieces[0]!, TRAILING_ID));
    [pieces, size, isAnswered] = [[], 0, false];
  }
}

/** The lines of `input` that are within the limit. `refuse` is called once for each other, with its id if that can be found. */
export function withoutLongLines(input: AsyncIterable<Buffer>, refuse: (id?: RequestId) => void): Readable {
  return Readable.from(linesOf(input, refuse), { highWaterMark: 1 });
}
