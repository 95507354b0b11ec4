import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';

/** A harness's log, one record a line, which says when a turn has stopped that no hook reports. */
export class Transcript {
  /** `offset` is where the turn's records begin. The record that ends it holds all of `texts`, and one of `oneOf`. */
  constructor(
    private readonly path: string,
    private offset: number,
    private readonly texts: string[],
    private readonly oneOf = [''],
  ) {}

  /** Reads only the whole lines that are new. It must not block, since the file may lie in one of our mounts. */
  async showsEnd(): Promise<boolean> {
    // A harness may make the file late.
    const added = await buffer(createReadStream(this.path, { start: this.offset })).catch(() =>
      Buffer.alloc(0),
    );
    const whole = added.subarray(0, added.lastIndexOf('\n') + 1);
    this.offset += whole.length;
    const lines = whole.toString().split('\n');
    return lines.some(
      (line) =>
        this.texts.every((text) => line.includes(text)) && this.oneOf.some((text) => line.includes(text)),
    );
  }
}
