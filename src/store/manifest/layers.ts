/** A layer's records, in packs of their own. Each chunk is a list of keys with their values, or with null for a removal. */
import { join } from 'node:path';
import { decode, encode } from '@msgpack/msgpack';
import { breathe } from '../../system/tasks.js';
import { packWorker } from '../data/pack-thread.js';
import type { Entry } from '../index/snapshot.js';
import type { Layer } from './heads.js';

/** Bounds the memory that writing or reading one takes. */
const PACK_BYTES = 8 << 20;

export async function writeLayer(
  directory: string,
  batches: AsyncIterable<Entry[]>,
  pace: () => Promise<void> | undefined,
): Promise<Layer> {
  const layer: Layer = { records: 0, packs: [] };
  let [chunks, bytes] = [[] as Uint8Array[], 0];
  const finishPack = async (): Promise<void> => {
    if (chunks.length > 0) layer.packs.push((await packWorker.call('writeWhole', directory, chunks)).name);
    [chunks, bytes] = [[], 0];
  };
  for await (const entries of batches) {
    chunks.push(encode(entries));
    layer.records += entries.length;
    await ((bytes += chunks.at(-1)!.length) >= PACK_BYTES ? finishPack() : pace());
  }
  await finishPack();
  return layer;
}

export async function* readLayer(directory: string, { packs }: Layer): AsyncGenerator<Entry[]> {
  for (const name of packs) {
    for (const chunk of await packWorker.call('readWhole', join(directory, name))) {
      yield decode(chunk) as Entry[];
      await breathe();
    }
  }
}
