/** All of a stream, or undefined as soon as it has proved longer than `limit`. Then it is read no further. */
export async function readUpTo(
  limit: number,
  stream: AsyncIterable<Uint8Array>,
): Promise<Buffer<ArrayBuffer> | undefined> {
  const blocks: Uint8Array[] = [];
  let size = 0;
  for await (const block of stream) {
    if ((size += block.length) > limit) return undefined;
    blocks.push(block);
  }
  return Buffer.concat(blocks);
}
