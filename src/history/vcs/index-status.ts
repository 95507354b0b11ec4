/** The status that git's index notes for each file. While a file still has it, git takes the file as unchanged. */
import { createHash } from 'node:crypto';
import type { Time } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { Cursor } from './cursor.js';
import { fixedBytes, hashName, HEADER_BYTES, padded } from './index-file.js';
import { malformed } from './unreadable.js';

export interface FileStatus {
  ctime: Time;
  mtime: Time;
  /** Its low 32 bits are enough. */
  ino: number;
  uid: number;
  gid: number;
  size: number;
}

/** Each is a 32-bit word. Git does not compare the device, and the mode is its own. */
const FIELDS_AT = [0, 4, 8, 12, 20, 28, 32, 36];

function wordsOf({ ctime, mtime, ino, uid, gid, size }: FileStatus): number[] {
  return [...ctime, ...mtime, ino, uid, gid, size].map((value) => value >>> 0);
}

/** An index file whose statuses can be changed. They have a fixed size, so all else stays as it is. */
export class IndexStatuses {
  readonly #body: Buffer;

  constructor(
    content: Buffer,
    private readonly idBytes: number,
  ) {
    this.#body = Buffer.from(content.subarray(0, -idBytes));
    const checksum = content.subarray(-idBytes);
    // With `index.skipHash` it is all zeros.
    if (checksum.some(Boolean) && !checksum.equals(this.#checksum())) throw malformed('the index is damaged');
  }

  /** Each entry's name, and where it starts. */
  *entries(): Generator<[name: ByteString, at: number]> {
    const cursor = new Cursor(this.#body);
    const [signature, version, size] = [cursor.text(4), cursor.number(4), cursor.number(4)];
    if (signature !== 'DIRC' || version < 2 || version > 4)
      throw malformed('the index has an unknown format');
    for (let [n, at, name] = [0, HEADER_BYTES, '']; n < size; n++) {
      cursor.at = at + fixedBytes(this.#body, at, this.idBytes);
      name = (version === 4 ? name.slice(0, name.length - cursor.varint()) : '') + cursor.textUntil(0);
      yield [name, at];
      at = version === 4 ? cursor.at : at + padded(cursor.at - 1 - at);
    }
  }

  has(at: number, status: FileStatus): boolean {
    return wordsOf(status).every((word, n) => this.#body.readUInt32BE(at + FIELDS_AT[n]!) === word);
  }

  set(at: number, status: FileStatus): void {
    wordsOf(status).forEach((word, n) => this.#body.writeUInt32BE(word, at + FIELDS_AT[n]!));
  }

  content(): Buffer {
    return Buffer.concat([this.#body, this.#checksum()]);
  }

  #checksum(): Buffer {
    return createHash(hashName(this.idBytes)).update(this.#body).digest();
  }
}
