/** Removes the files that collection has made unneeded, once a manifest that does without them is on the disk. */
import fs from 'node:fs';
import { dirname } from 'node:path';
import { syncPath } from '../../system/durable.js';
import { isOutOfSpace } from '../../system/errors.js';
import type { Job } from './job.js';

export const LOW_SPACE_BYTES = 256 << 20;
/** In the background, files stay this long, so that a program that has listed the store can still copy all of it. */
export const GRACE_MS = 60_000;
/** No more than this waits, for a manifest or for that time. */
const WAITING_BYTES = 256 << 20;

function sizeOf(paths: string[]): number {
  return paths.reduce((sum, path) => sum + (fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
}

export class Leftovers {
  /** The journal segments that no stream uses. */
  readonly segments = new Set<number>();
  /** When a manifest first did without each file, oldest first. */
  #since = new Map<string, number>();

  get isEmpty(): boolean {
    return this.#since.size === 0;
  }

  /** For the middle of a collection, where a manifest is worth writing only to make room. */
  async removeIfPressing(job: Job): Promise<void> {
    const bytes = sizeOf(await this.#unneeded(job));
    if (bytes > WAITING_BYTES || (bytes > 0 && job.engine.space.available < LOW_SPACE_BYTES))
      await this.remove(job);
  }

  /** An exhaustive collection also leaves no manifest that has a record which the index has not. */
  async remove(job: Job, afresh = false): Promise<void> {
    const { manifests, isDescribed } = job.engine;
    const files = await this.#unneeded(job);
    const isDue = afresh || files.some((path) => !this.#since.has(path)) || !isDescribed;
    if (!isDue || (await this.#describe(job, afresh))) return this.#removeDue(job, files);
    // There is no room for a manifest, so the index alone describes the store until these have made some.
    manifests.latest = undefined;
    this.#removeDue({ ...job, effort: 'complete' }, files);
    if (!(await this.#describe(job, true)))
      job.warnings.add('the disk is too full for a manifest, so the index is the only record of the history');
  }

  async #unneeded({ engine: { journal }, state }: Job): Promise<string[]> {
    return [
      ...[...this.segments].map((segment) => journal.pathOf(segment)),
      ...(await state.chunks.unnamedFiles()),
    ];
  }

  /** Says whether there was room. */
  async #describe(job: Job, afresh: boolean): Promise<boolean> {
    await job.engine.flusher.flush();
    try {
      const start = performance.now();
      const { layers } = await job.engine.manifests.write(() => job.pace(), afresh);
      job.engine.log.info(
        { records: layers.at(-1)!.records, ms: performance.now() - start },
        'wrote a manifest',
      );
      return true;
    } catch (error) {
      if (isOutOfSpace(error)) return false;
      throw error;
    }
  }

  /** The earlier manifests go before what they need. */
  #removeDue({ engine: { manifests, journal, space }, state, effort }: Job, files: string[]): void {
    const now = performance.now();
    const all = [...manifests.unneeded(), ...files].map(
      (path) => [path, this.#since.get(path) ?? now] as const,
    );
    this.#since = new Map(all.sort((a, b) => a[1] - b[1]));
    const allowed = effort === 'background' && space.available >= LOW_SPACE_BYTES ? WAITING_BYTES / 2 : -1;
    const emptied = new Set<string>();
    let waiting = sizeOf([...this.#since.keys()]);
    for (const [path, since] of this.#since) {
      if (waiting <= allowed && now - since < GRACE_MS) break;
      waiting -= sizeOf([path]);
      fs.rmSync(path, { force: true });
      // Or a power cut could bring back a manifest without what it needs, or bytes that were purged.
      if (path.endsWith('.json')) syncPath(dirname(path));
      emptied.add(dirname(path));
      this.#since.delete(path);
    }
    for (const segment of this.segments)
      if (!this.#since.has(journal.pathOf(segment))) this.segments.delete(segment);
    for (const directory of emptied) syncPath(directory);
    if (emptied.size > 0) for (const { files } of [journal, state.chunks]) files.closeAll();
  }
}
