import blake3 from 'blake3-wasm';
import { serveCalls } from '../../system/worker.js';

const functions = {
  hash: (blocks: Uint8Array[]): string[] =>
    blocks.map((block) => (blake3.hash(block) as Buffer).toString('hex')),
};
export type DigestFunctions = typeof functions;

serveCalls(functions);
