import fs from 'node:fs';

const LIMIT = 64;

/** Reads from numbered files, keeping the most recently used ones open. */
export class OpenFiles {
  readonly #descriptors = new Map<number, number>();

  constructor(private readonly pathOf: (id: number) => string) {}

  /** Fills `target`, and says whether the file held that much. */
  read(id: number, offset: number, target: Buffer): boolean {
    return fs.readSync(this.#open(id), target, 0, target.length, offset) === target.length;
  }

  close(id: number): void {
    const fd = this.#descriptors.get(id);
    if (fd !== undefined) fs.closeSync(fd);
    this.#descriptors.delete(id);
  }

  closeAll(): void {
    for (const id of this.#descriptors.keys()) this.close(id);
  }

  #open(id: number): number {
    const fd = this.#descriptors.get(id) ?? fs.openSync(this.pathOf(id), 'r');
    this.#descriptors.delete(id);
    this.#descriptors.set(id, fd);
    if (this.#descriptors.size > LIMIT) this.close(this.#descriptors.keys().next().value!);
    return fd;
  }
}
