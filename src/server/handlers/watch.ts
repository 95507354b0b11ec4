import { once } from 'node:events';
import type { WatchEvent } from '../../api/results/index.js';
import type { JournalRecord, Naming, Step } from '../../store/records.js';
import { type Epoch, type Ino, isDirectory, type Link } from '../../store/types.js';
import type { View } from '../../store/view.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import type { Call } from './call.js';

type Untimed<E> = E extends unknown ? Omit<E, 'time'> : never;

const GATHER_MS = 50;
const MAX_PATHS = 10_000;

/** Turns one branch's journal records into events. Paths are gathered for a moment, and while the client is behind. */
class Watcher {
  readonly #paths = new Set<ByteString>();
  #truncated = false;
  #timer: NodeJS.Timeout | undefined;
  #behind: Promise<void> | undefined;
  #former: Epoch | undefined;

  constructor(
    private readonly live: Live,
    private readonly emit: Call['emit'],
  ) {}

  send(event: Untimed<WatchEvent>): void {
    this.#sendPaths();
    this.#behind = this.emit({ ...event, time: new Date().toISOString() });
  }

  observe(record: JournalRecord): void {
    const { store, branch } = this.live;
    if (record[0] === 'delete') return this.send({ type: 'delete' });
    if (record[0] === 'session') {
      const { id, turns, open } = record[1];
      return turns > 0
        ? this.send({ type: 'turn', session: id, turn: turns, open: open !== null })
        : undefined;
    }
    if (record[0] === 'handoff') return this.#announceHandoff(record[1]);
    if (record[0] === 'pin' || record[0] === 'purge' || record[1] !== branch.id) return;
    if (record[0] === 'edit') return record[5].forEach((step) => this.#note(step));
    if (record[0] === 'settled')
      return void this.#noteSwitch().catch((err: unknown) =>
        store.log.warn({ err }, 'cannot list the changed paths'),
      );
    if (record[0] !== 'seal' && record[0] !== 'rollback' && record[0] !== 'apply') return;
    if (record[3]) this.#announce(record[3]);
    if (record[0] === 'seal') return;
    this.#former = branch.former;
    const target = record[0] === 'rollback' ? record[4] : record[4].resumes?.epoch;
    const type = record[0] === 'rollback' ? 'rollback' : record[4].merged ? 'merge' : 'revert';
    this.send({ type, target: store.state.checkpoints.at(target ?? 0)?.name ?? null });
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #announce([{ name, kind, session = 0 }]: Naming): void {
    this.send({
      type: 'checkpoint',
      name,
      kind,
      session: this.live.store.state.sessions.numbered(session)?.id ?? null,
    });
  }

  #announceHandoff(epoch: Epoch): void {
    const checkpoint = this.live.store.state.checkpoints.at(epoch);
    if (checkpoint?.branch === this.live.branch.id) this.send({ type: 'handoff', name: checkpoint.name });
  }

  #note(step: Step): void {
    const { head } = this.live;
    if (step[0] === 'link' || step[0] === 'unlink') this.#add(head, [[step[2], step[3]]]);
    else if (step[0] !== 'adopt' && step[0] !== 'release') this.#add(head, head.find(step[1])?.links);
  }

  /** Only once the kernel has been told, so that whoever reads these paths gets the new content. */
  async #noteSwitch(): Promise<void> {
    const { store, branch } = this.live;
    if (this.#former === undefined) return;
    const views = [this.#former, store.state.epochs.parentOf(branch.head)].map((epoch) =>
      store.view(epoch),
    ) as [View, View];
    const isListed = (ino: Ino): boolean =>
      new Set(views.map((view) => String(view.find(ino)?.links))).size > 1;
    await store.reading(async () => {
      for (const ino of await store.changedBetween(views[0].epoch, views[1].epoch)) {
        for (const view of views) {
          const inode = view.find(ino);
          if (inode && (!isDirectory(inode) || isListed(ino))) this.#add(view, inode.links);
        }
        await breathe();
      }
    });
  }

  #add(view: View, links: readonly Link[] = []): void {
    for (const link of links) {
      if (this.#paths.size >= MAX_PATHS) this.#truncated = true;
      else if (view.find(link[0])) this.#paths.add(view.pathOfLink(link));
    }
    this.#timer ??= setTimeout(
      () => void Promise.resolve(this.#behind).then(() => this.#sendPaths()),
      GATHER_MS,
    );
  }

  #sendPaths(): void {
    const event = {
      type: 'change',
      paths: [...this.#paths].sort().map(toText),
      truncated: this.#truncated,
    } as const;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#paths.clear();
    this.#truncated = false;
    if (event.paths.length > 0) this.#behind = this.emit({ ...event, time: new Date().toISOString() });
  }
}

/** Sends events until the client leaves or the mount ends. */
export async function watch({ mount, emit, signal }: Call): Promise<null> {
  const live = mount.served();
  const watcher = new Watcher(live, emit);
  const observe = (record: JournalRecord): void => watcher.observe(record);
  live.store.observers.add(observe);
  watcher.send({ type: 'ready' });
  if (!signal.aborted) await Promise.race([once(signal, 'abort'), mount.driver!.closed]);
  live.store.observers.delete(observe);
  watcher.stop();
  return null;
}
