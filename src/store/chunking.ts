/** The store's door for other threads: how data is cut, named, compressed and packed. It loads nothing of the index. */
export { MAX_CHUNK_BYTES, nextCut } from './data/chunker.js';
export { contentOf, hash, idOf, toStore } from './data/codec.js';
export { type ChunkId, type StoredChunk, writePack, type Written } from './data/pack.js';
