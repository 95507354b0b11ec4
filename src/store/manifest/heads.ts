/** The small file that heads each manifest, and names its packs. docs/store-format.md has the layout. */
import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../../system/durable.js';
import { tolerating } from '../../system/errors.js';
import { hex } from '../encoding.js';

/** Records of the index, which replace those of the layers before. */
export interface Layer {
  records: number;
  packs: string[];
}

/** Describes the index as one of its batches left it. */
export interface Manifest {
  batch: number;
  /** The journal goes on from here. */
  position: number;
  /** The packs from this number on were written later. */
  nextPack: number;
  salt: number;
  /** Oldest first. The first holds every record that the index then had. */
  layers: Layer[];
}

export function manifestsIn(store: string): string {
  return join(store, 'manifests');
}

export function headName({ batch }: Manifest): string {
  return `${hex(batch)}.json`;
}

export function packsOf({ layers }: Manifest): string[] {
  return layers.flatMap(({ packs }) => packs);
}

function textOf(manifest: Manifest): string {
  return `${JSON.stringify({ checksum: crc32(JSON.stringify(manifest)), manifest })}\n`;
}

export function writeHead(directory: string, manifest: Manifest): void {
  replaceFile(join(directory, headName(manifest)), textOf(manifest));
}

export function readHead(path: string): Manifest | undefined {
  try {
    const text = fs.readFileSync(path, 'utf8');
    const { manifest } = JSON.parse(text) as { manifest: Manifest };
    return textOf(manifest) === text ? manifest : undefined;
  } catch {
    return undefined;
  }
}

/** Those that can be read, the latest first. */
export function readHeads(directory: string): Manifest[] {
  const names = (tolerating(['ENOENT'], () => fs.readdirSync(directory)) ?? []).filter((name) =>
    name.endsWith('.json'),
  );
  return names.flatMap((name) => readHead(join(directory, name)) ?? []).sort((a, b) => b.batch - a.batch);
}
